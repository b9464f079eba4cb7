"""Collect a design's trials part by part, and test them: F1, F2 and min F' (Clark 1973)."""

from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
from typing_extensions import TypedDict

from gazelens.features.experiments.view.design import Design
from gazelens.features.experiments.view.factors import factors
from gazelens.features.experiments.view.region_values import TargetRegion
from gazelens.features.experiments.view.trial_rows import is_filler, trial_rows
from gazelens.saliency.maps import Maps
from gazelens.stats.contrast import Contrast, contrast, min_f
from gazelens.stats.corrections import holm
from gazelens.tables import AnyRow, Statistic


class ContrastRow(TypedDict):
    """A `Contrast` of the two chosen levels, by readers (F1) or by items (F2)."""

    by: Literal["readers", "items"]
    first: str
    second: str
    test: Literal["paired", "Welch"]
    n_first: int
    n_second: int
    left_out: int
    mean_first: Statistic
    mean_second: Statistic
    difference: Statistic
    low: Statistic
    high: Statistic
    t: Statistic
    df: Statistic
    p: Statistic
    undefined_because: str
    p_holm: Statistic  # over all pairs of the factor's levels


class MinFRow(TypedDict):
    """The test by readers and by items at once."""

    first: str
    second: str
    f: Statistic
    df: Statistic  # of the denominator
    p: Statistic
    p_holm: Statistic
    pairs_of_levels: int


class ContrastTests(NamedTuple):
    """The three tests of the two chosen levels."""

    by_readers: ContrastRow
    by_items: ContrastRow
    min_f: MinFRow


class Samples:
    """What one pass over the corpus gathers for a design: its two samples, and counts of trials."""

    def __init__(self, maps: Maps, design: Design) -> None:
        self._maps, self._design = maps, design
        all_levels = factors(maps)[design.factor].levels if design.factor else ()
        self._levels = list(dict.fromkeys([*design.levels, *all_levels]))  # the chosen two first
        self._by_readers = _Sample("reader", self._levels)
        self._by_items = _Sample("item_unit", self._levels)
        self.selected = 0  # the trials that pass the filters, at any level
        # The others count only at the two chosen levels.
        self.with_value = 0
        self.left_out: Counter[str] = Counter()  # trials without a value, by reason
        self.without_item_unit = 0  # trials with a value
        self.short_spillovers = 0  # items whose text ends before the spillover does

    def add(self, part: Maps) -> None:
        """Take in the trials of one part of the corpus."""
        rows = trial_rows(self._maps, part, self._design)
        self.selected += len(rows)
        in_design = [row for row in rows if row["level"] in self._levels and not is_filler(row)]
        self._by_readers.add(in_design)
        self._by_items.add(in_design)
        compared = [row for row in rows if row["level"] in self._design.levels]
        for row in compared:
            if row["missing_because"]:
                self.left_out[row["missing_because"]] += 1
                continue
            self.with_value += 1
            if row["item_unit"] is None:
                self.without_item_unit += 1
        self.short_spillovers += _short_spillovers(part, self._design.target, compared)

    def tests(self) -> ContrastTests:
        """For a design with a factor. Any two levels could have been chosen, so all pairs of
        levels are one family for Holm's correction."""
        first, second = self._design.levels
        by_readers, by_items = self._by_readers.contrasts(), self._by_items.contrasts()
        min_f_family = [min_f(*pair) for pair in zip(by_readers, by_items, strict=True)]
        f, df, p = min_f_family[0]
        return ContrastTests(
            _contrast_row("readers", first, second, by_readers),
            _contrast_row("items", first, second, by_items),
            {
                "first": first,
                "second": second,
                "f": f,
                "df": df,
                "p": p,
                "p_holm": _first_corrected([p_value for _, _, p_value in min_f_family]),
                "pairs_of_levels": len(min_f_family),
            },
        )


class _Sample:
    """The unit, level and value of each trial of one test, in arrays that take little memory."""

    def __init__(self, unit_column: str, levels: Sequence[str]) -> None:
        self._unit_column, self._levels = unit_column, levels
        self._unit_numbers: dict[str, int] = {}
        self._unit, self._level, self._value = array("i"), array("b"), array("d")

    def add(self, rows: Sequence[AnyRow]) -> None:
        for row in rows:
            unit = row[self._unit_column]
            if unit is not None:
                self._unit.append(self._unit_numbers.setdefault(unit, len(self._unit_numbers)))
                self._level.append(self._levels.index(row["level"]))
                self._value.append(row["value"])

    def contrasts(self) -> list[Contrast]:
        """Of every pair of levels, beginning with the first two."""
        # Units are numbered anew by name, so that the order of the trials does not decide theirs.
        rank_by_name = np.argsort(np.argsort(np.array(list(self._unit_numbers), dtype=object)))
        unit = rank_by_name[np.asarray(self._unit)]
        level, value = np.asarray(self._level), np.asarray(self._value)
        contrasts = []
        for first, second in combinations(range(len(self._levels)), 2):
            in_pair = (level == first) | (level == second)
            is_second = (level[in_pair] == second).astype(int)
            contrasts.append(contrast(unit[in_pair], is_second, value[in_pair]))
        return contrasts


def _contrast_row(
    by: Literal["readers", "items"], first: str, second: str, family: Sequence[Contrast]
) -> ContrastRow:
    chosen = family[0]
    return {
        "by": by,
        "first": first,
        "second": second,
        "test": chosen.test,
        "n_first": chosen.n_first,
        "n_second": chosen.n_second,
        "left_out": chosen.left_out,
        "mean_first": chosen.mean_first,
        "mean_second": chosen.mean_second,
        "difference": chosen.difference,
        "low": chosen.low,
        "high": chosen.high,
        "t": chosen.t,
        "df": chosen.df,
        "p": chosen.p,
        "undefined_because": chosen.undefined_because,
        "p_holm": _first_corrected([pair.p for pair in family]),
    }


def _first_corrected(p_values: Sequence[float]) -> float:
    return float(holm(np.array(p_values, dtype=float))[0])


def _short_spillovers(part: Maps, target: TargetRegion | None, rows: Sequence[AnyRow]) -> int:
    if not target or not target.spillover:
        return 0
    texts = {row["text_id"] for row in rows}
    regions = [target.within(item) for item in part.items if item.text.key in texts]
    return sum(last - first + 1 < target.spillover for first, last in filter(None, regions))
