"""Do the readers look at the same words? Agreement, reliability, and groups against each other."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.readers.compute.agreement import (
    ALL_PAIRS,
    PANEL,
    Agreement,
    Pairs,
    Tally,
    dealing_order,
    kendall_agreement,
    pairs_within,
    pairwise_by_item,
    reader_totals,
    spearman_brown,
    split_half,
)
from gazelens.saliency.choices import Choices
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.findings.sensitivity import (
    GAZE_CHOICES,
    Conclusion,
    Effect,
    Setting,
    alternatives,
    sensitivity,
)
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.selection import gaze_source, no_trials
from gazelens.saliency.sources import Source
from gazelens.saliency.views import Streamed, View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import Estimate, ratio_estimates
from gazelens.stats.minimum import MIN_UNITS, why_untested
from gazelens.stats.permutation import group_agreement_test, sparse_group_agreement_test
from gazelens.stats.relations import group_difference_test
from gazelens.store.corpora.editing import reader_rows
from gazelens.tables import Json
from gazelens.wording import count, decimal, p_value


def readers_view(maps: Maps, choices: Choices) -> View:
    source = choices.applied(maps, gaze_source(maps, choices))
    setting = Setting(source, (), choices)
    return maps.cached(("readers view", source), lambda: _with_sensitivity(maps, setting))


def _with_sensitivity(maps: Maps, setting: Setting) -> View:
    view = _compute(maps, setting.reference)
    pairwise = view.tables["agreement"][0]
    if math.isnan(pairwise["value"]):
        return view
    others = [each.reference for *_, each in alternatives(maps, setting, GAZE_CHOICES)]
    readers = len(maps.corpus.readers)
    by_part = [
        [pairwise_by_item(part.reader_maps(s), readers) for s in others] for part in maps.parts()
    ]
    rows = {setting.reference: pairwise}
    for source, tallies in zip(others, zip(*by_part, strict=True), strict=True):
        rows[source] = _estimate("pairwise", reduce(Tally.followed_by, tallies), maps.texts)

    def effect(setting: Setting) -> Effect:
        row = rows[setting.reference]
        return Effect.of(Estimate(row["value"], row["low"], row["high"], row["items"]))

    says = {1: "readers agree", 0: "readers do not clearly agree", -1: "readers disagree"}
    conclusion = Conclusion("Mean pairwise tau", effect, says)
    depends = sensitivity(maps, setting, [conclusion], GAZE_CHOICES, reads_trials=True)
    finding = f"{view.finding} {depends.sentences}".strip()
    return replace(view, finding=finding, tables=view.tables | {"sensitivity": depends.rows})


def all_readers(maps: Maps) -> list[Json]:
    """Excluded readers too, so that they can be brought back."""
    rows = reader_rows(maps.session, maps.corpus.id)
    return [{"reader": row.key, "group": row.group, "excluded": row.excluded} for row in rows]


@dataclass(frozen=True, eq=False)
class _Read:
    """What a pass over the selected trials finds."""

    agreement: Agreement
    totals: Tally
    items: Ints  # of each reader
    readers: Ints  # of each item
    groups: set[tuple[str, str]]  # a reader, and the group of a trial of theirs

    @property
    def in_panels(self) -> int:
        """How many items have too many readers for all pairs."""
        return int((self.readers > ALL_PAIRS).sum())

    def followed_by(self, other: "_Read") -> "_Read":
        return _Read(
            self.agreement.followed_by(other.agreement),
            self.totals + other.totals,
            self.items + other.items,
            np.append(self.readers, other.readers),
            self.groups | other.groups,
        )


def _read(part: Maps, source: Source) -> _Read:
    own, readers = part.reader_maps(source), len(part.corpus.readers)
    return _Read(
        kendall_agreement(own, readers),
        reader_totals(own, readers),
        np.bincount(own.reader, minlength=readers),
        np.bincount(own.item, minlength=len(part.rows)),
        {(trial.reader, trial.group or "") for trial in part.selected_trials(source)},
    )


def _compute(maps: Maps, source: Source) -> View:
    read = reduce(_Read.followed_by, (_read(part, source) for part in maps.parts()))
    if not read.groups:
        raise no_trials()
    keys, gaze = maps.corpus.readers, maps.without_items.get(source)
    found, means, per_item = read.agreement, read.totals.mean, read.readers
    halves = split_half(
        (part.reader_maps(source) for part in maps.parts()), np.flatnonzero(read.totals.count)
    )
    pairwise = _estimate("pairwise", found.pairs_by_item, maps.texts)
    one_out = _estimate("leave_one_out", found.one_out_by_item, maps.texts)
    summary = [
        pairwise | _counts(found.pairs.taus, found.compared),
        one_out | _counts(found.one_out, int(per_item[per_item > 1].sum())),
        {"statistic": "split_half", "value": halves},
        {"statistic": "spearman_brown", "value": spearman_brown(halves)},
    ]
    groups, mixed = _groups(keys, read.groups)
    tests = _group_tests(maps, source, groups, read)
    # Groups sit together in the heatmap, where they show as blocks.
    grouped = [number for members in groups.values() for number in members]
    order = np.array(list(dict.fromkeys([*grouped, *np.flatnonzero(read.items)])), dtype=int)
    pair_rows = _PairRows([keys[number] for number in order], found.pairs.among(order))
    tables = {
        "agreement": summary,
        "pairs": Streamed(pair_rows) if len(order) > 1 else [],
        "readers": _reader_rows(maps, found, means, read.items),
        "groups": tests,
    }
    warnings = few_items_warning(summary[0]["items"]) if summary[0]["items"] else []
    if read.in_panels:
        warnings.append(
            f"On {count(read.in_panels, 'item')} with more than {ALL_PAIRS} readers, pairwise tau "
            f"comes from a seeded sample of the pairs: those within random panels of up to {PANEL} "
            "readers. Leave-one-out tau and reliability use all readers."
        )
    if mixed:
        warnings.append(
            f"The tests between groups leave out {count(mixed, 'reader')} whose trials are not "
            "all in one group."
        )
    readers = int((~np.isnan(means)).sum())
    return View(
        _finding(gaze.title, readers, summary) + _group_finding(tests),
        {name: rows for name, rows in tables.items() if rows},
        warnings,
        {
            "measure": gaze.title,
            "unit": gaze.unit,
            "readers": readers,
            "plotted": _plotted(keys, order),
        },
    )


def _estimate(statistic: str, by_item: Tally, texts: Ints) -> Json:
    (estimate,) = ratio_estimates(by_item.total[None], by_item.count[None], texts)
    return {
        "statistic": statistic,
        "value": estimate.mean,
        "low": estimate.low,
        "high": estimate.high,
        "items": estimate.texts,
    }


def _counts(taus: Tally, compared: int) -> Json:
    used = int(taus.count.sum())
    return {"comparisons": used, "left_out": compared - used}


@dataclass(frozen=True, eq=False)
class _PairRows:
    """A dataclass, so that the cache can weigh it. `pairs` numbers the readers as `keys` does."""

    keys: Sequence[str]
    pairs: Pairs

    def __call__(self) -> Iterator[Json]:
        """Every pair of readers; of very many readers, only the pairs that have a tau."""
        first, second, taus = self.pairs.first, self.pairs.second, self.pairs.taus
        if len(self.keys) <= ALL_PAIRS:
            whole = self.pairs.matrix(len(self.keys))
            first, second = np.triu_indices(len(self.keys), 1)
            taus = Tally(whole.total[first, second], whole.count[first, second])
        columns = (each.tolist() for each in (first, second, taus.mean, taus.count.astype(int)))
        for a, b, tau, items in zip(*columns, strict=True):
            yield {"reader": self.keys[a], "other": self.keys[b], "tau": tau, "items": items}


def _plotted(keys: Sequence[str], order: Ints) -> list[str]:
    """The heatmap's readers. Of very many, those dealt first, who share a panel on every item."""
    if len(order) > ALL_PAIRS:
        turns = dealing_order(len(keys))[order]
        order = order[np.sort(np.argsort(turns)[: PANEL // 2])]
    return [keys[number] for number in order]


def _reader_rows(maps: Maps, found: Agreement, means: Floats, items: Ints) -> list[Json]:
    numbers = {key: number for number, key in enumerate(maps.corpus.readers)}
    columns = {
        "mean": means,
        "pairwise": found.pairs_by_reader.mean,
        "leave_one_out": found.one_out.mean,
    }

    def measured(number: int | None) -> Json:
        if number is None:
            return {"items": 0, **dict.fromkeys(columns, math.nan)}
        return {"items": int(items[number])} | {k: float(v[number]) for k, v in columns.items()}

    return [row | measured(numbers.get(row["reader"])) for row in all_readers(maps)]


def _groups(keys: Sequence[str], found: set[tuple[str, str]]) -> tuple[dict[str, list[int]], int]:
    """Each group's readers, and how many readers have trials in more than one group."""
    seen: dict[str, set[str]] = {key: set() for key in keys}
    for reader, group in found:
        seen[reader].add(group)
    names = sorted(set().union(*seen.values()) - {""})
    members = {name: [n for n, key in enumerate(keys) if seen[key] == {name}] for name in names}
    mixed = sum(len(own) > 1 for own in seen.values())
    return {name: own for name, own in members.items() if own}, mixed


def _group_tests(
    maps: Maps, source: Source, groups: dict[str, list[int]], read: _Read
) -> list[Json]:
    compared = list(combinations(groups, 2))
    pairs = dict.fromkeys(compared, read.agreement.pairs)
    # Panels of all readers hold few pairs of small groups, so those are dealt by themselves.
    half = np.count_nonzero(read.items) / 2
    small = [(a, b) for a, b in compared if len(groups[a]) + len(groups[b]) < half]
    if small and read.in_panels:
        everyone = np.arange(len(maps.corpus.readers))
        chosen = {(a, b): np.isin(everyone, groups[a] + groups[b]) for a, b in small}
        pairs |= dict.fromkeys(small, Pairs.merged([]))
        for part in maps.parts():
            for names in small:
                pairs[names] += pairs_within(part.reader_maps(source), chosen[names])
    tests = [_group_test(names, groups, pairs[names], read.totals.mean) for names in compared]
    return with_holm(with_holm(tests, "tau_p"), "mean_p")


def _group_test(
    names: tuple[str, str], groups: dict[str, list[int]], pairs: Pairs, means: Floats
) -> Json:
    first, second = ([n for n in groups[name] if not np.isnan(means[n])] for name in names)
    both = np.array(first + second, dtype=int)
    pairs, in_first = pairs.among(both), np.isin(both, first)
    if len(both) <= ALL_PAIRS:
        within, between, p = group_agreement_test(pairs.matrix(len(both)).mean, in_first)
    else:
        within, between, p = sparse_group_agreement_test(
            pairs.first, pairs.second, pairs.taus.mean, in_first
        )
    level = group_difference_test(means[both], np.isin(both, first), np.arange(len(both)))
    a, b = (float(means[own].mean()) if own else math.nan for own in (first, second))
    return {
        "first": names[0],
        "second": names[1],
        "readers_first": len(first),
        "readers_second": len(second),
        "tau_within": within,
        "tau_between": between,
        "tau_p": p,
        "mean_first": a,
        "mean_second": b,
        "difference": b - a,
        "mean_p": level.p,
    }


def _finding(measure: str, readers: int, summary: Sequence[Json]) -> str:
    pairwise, one_out, _, reliability = (row["value"] for row in summary)
    if readers < 2:
        return f"Agreement is undefined: it needs two readers, and these trials have {readers}."
    if math.isnan(pairwise):
        return (
            f"{measure}: agreement is undefined, because no two readers share an item on which "
            "both have values that differ from word to word."
        )
    finding = (
        f"{measure}: {readers:,} readers rank a text's words alike with a mean pairwise "
        f"Kendall's tau of {decimal(pairwise)}, and one reader agrees with the mean of the others "
        f"at {decimal(one_out)}."
    )
    if math.isnan(reliability):
        return finding
    return (
        f"{finding} The mean over readers has a split-half reliability of {decimal(reliability)}."
    )


def _group_finding(tests: Sequence[Json]) -> str:
    """Only for two groups: to name the best of several tests would be to pick a winner."""
    if len(tests) != 1:
        return ""
    (test,) = tests
    if (fewest := min(test["readers_first"], test["readers_second"])) < MIN_UNITS:
        return f" The groups are not compared: {why_untested(fewest, 'readers in a group')}."
    if math.isnan(test["tau_p"]):
        return ""
    verdict = "agree more" if test["tau_p"] < ALPHA else "do not clearly agree more"
    return (
        f" Readers {verdict} within the groups {test['first']} and {test['second']} than between "
        f"them ({p_value(test['tau_p'])})."
    )
