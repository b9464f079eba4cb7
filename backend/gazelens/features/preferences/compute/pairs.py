"""From verdicts on texts to pairs of a chosen and a rejected one.

Texts are given by their indices, which are the columns of a `Ranking`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.preferences.compute.criteria import POLARITIES, Ranking
from gazelens.text.words import Text


class Pair(NamedTuple):
    """Under the tag of `polarity`, one text is preferred to another."""

    polarity: int
    chosen: int
    rejected: int
    reader: str | None = None  # whose verdicts these are

    @property
    def mirrored(self) -> "Pair":
        """The opposite preference, under the opposite tag."""
        return Pair(-self.polarity, self.rejected, self.chosen, self.reader)


def tag(polarity: int) -> str:
    """What a prompt begins with to ask for this polarity: [positive] or [negative]."""
    return f"[{POLARITIES[polarity]}]"


def normalised_content(text: Text) -> str:
    """With one space for every run of white space, so that a model learns no typing habits."""
    return " ".join(text.content.split())


def duplicate_groups(texts: Sequence[Text]) -> Ints:
    """(texts,): one number for all that have the same letters and digits, whatever their case.

    No split may separate such a group.
    """
    numbers: dict[str, int] = {}
    groups = []
    for text in texts:
        letters = "".join(filter(str.isalnum, text.content.casefold()))
        groups.append(numbers.setdefault(letters, len(numbers)))
    return np.array(groups, dtype=int)


def hold_out(texts: Ints, groups: Ints, seed: int) -> tuple[Ints, Ints]:
    """Splits `texts` into nine tenths of their groups to train on, and a tenth to choose the best
    weights by. `groups` has the group of every text, also of those that are not in `texts`."""
    shuffled = np.random.default_rng([seed, 1]).permutation(np.unique(groups[texts]))
    is_held_out = np.isin(groups[texts], shuffled[: max(1, len(shuffled) // 10)])
    return texts[~is_held_out], texts[is_held_out]


def pair_across_texts(ranking: Ranking, texts: Ints, rejected: int, seed: int) -> list[Pair]:
    """Each of `texts` is chosen under the tag of its verdict, over up to `rejected` others that
    have the opposite verdict.

    Where readers rank, they take turns, and both verdicts of a pair are the same reader's.
    """
    rng = np.random.default_rng([seed, 2])
    # For each row of the ranking that gives both verdicts, its texts by verdict.
    texts_by_verdict: dict[int, dict[int, Ints]] = {}
    for row, verdicts in enumerate(ranking.verdicts):
        sides = {polarity: texts[verdicts[texts] == polarity] for polarity in POLARITIES}
        if all(len(side) for side in sides.values()):
            texts_by_verdict[row] = sides
    pairs = []
    for chosen in texts.tolist():
        rows = rng.permutation([row for row in texts_by_verdict if ranking.verdicts[row, chosen]])
        for turn, row in enumerate(rows.tolist()):
            polarity, reader = int(ranking.verdicts[row, chosen]), ranking.readers[row]
            candidates = texts_by_verdict[row][-polarity]
            quota = len(range(turn, rejected, len(rows)))  # this row's share of `rejected`
            drawn = rng.choice(candidates, min(quota, len(candidates)), replace=False)
            pairs += [Pair(polarity, chosen, text, reader) for text in drawn.tolist()]
    return pairs


def pair_within_prefixes(ranking: Ranking, texts: Ints, prefixes: Ints) -> list[Pair]:
    """Among the `texts` that continue one prefix, the highest score against the lowest, under
    either tag. `prefixes` has the number of every text's prefix."""
    scores = ranking.scores[0]
    pairs = []
    for prefix in np.unique(prefixes[texts]):
        candidates = texts[prefixes[texts] == prefix]
        highest = int(candidates[scores[candidates].argmax()])
        lowest = int(candidates[scores[candidates].argmin()])
        if scores[highest] > scores[lowest]:
            pairs += [Pair(1, highest, lowest), Pair(-1, lowest, highest)]
    return pairs
