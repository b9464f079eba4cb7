"""From verdicts on texts to pairs of a chosen and a rejected one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.preferences.compute.criteria import POLARITIES, Ranking
from gazelens.text.words import Text


class Pair(NamedTuple):
    polarity: int  # that the prompt asks for
    chosen: int
    rejected: int
    reader: str | None = None  # whose verdicts these are

    @property
    def mirrored(self) -> "Pair":
        return Pair(-self.polarity, self.rejected, self.chosen, self.reader)


def tag(polarity: int) -> str:
    return f"[{POLARITIES[polarity]}]"


def spelling(text: Text) -> str:
    """Every run of white space is one space, so that a model learns no typing habits."""
    return " ".join(text.content.split())


def twins(texts: Sequence[Text]) -> Ints:
    """One number for texts with the same letters and digits, which no split may separate."""
    numbers: dict[str, int] = {}
    letters = ("".join(filter(str.isalnum, text.content.casefold())) for text in texts)
    return np.array([numbers.setdefault(own, len(numbers)) for own in letters], dtype=int)


def hold_out(among: Ints, groups: Ints, seed: int) -> tuple[Ints, Ints]:
    """Nine tenths of the groups to learn from, and a tenth to choose the best weights by."""
    own = np.random.default_rng([seed, 1]).permutation(np.unique(groups[among]))
    held = np.isin(groups[among], own[: max(1, len(own) // 10)])
    return among[~held], among[held]


def across_texts(ranking: Ranking, among: Ints, rejected: int, seed: int) -> list[Pair]:
    """Each text is chosen under its own tag, against `rejected` others with the opposite verdict.

    Where readers rank, they take turns, and both verdicts of a pair are the same reader's.
    """
    random, pairs = np.random.default_rng([seed, 2]), []
    sides = [{sign: among[row[among] == sign] for sign in POLARITIES} for row in ranking.verdicts]
    able = [row for row, own in enumerate(sides) if all(map(len, own.values()))]
    for text in among.tolist():
        rows = random.permutation([row for row in able if ranking.verdicts[row, text]])
        for turn, row in enumerate(rows.tolist()):
            sign = int(ranking.verdicts[row, text])
            others, wanted = sides[row][-sign], len(range(turn, rejected, len(rows)))
            drawn = random.choice(others, min(wanted, len(others)), replace=False)
            pairs += [Pair(sign, text, other, ranking.readers[row]) for other in drawn.tolist()]
    return pairs


def within_prefixes(ranking: Ranking, among: Ints, prefixes: Ints) -> list[Pair]:
    """Of the texts that begin alike, the highest and the lowest score, under either tag."""
    scores, pairs = ranking.scores[0], []
    for prefix in np.unique(prefixes[among]):
        own = among[prefixes[among] == prefix]
        best, worst = int(own[scores[own].argmax()]), int(own[scores[own].argmin()])
        if scores[best] > scores[worst]:
            pairs += [Pair(1, best, worst), Pair(-1, worst, best)]
    return pairs
