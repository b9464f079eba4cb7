"""Models of scanpaths that never see a word. Like Eyettention, they rule out impossible moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.scanpaths.compute.examples import ReadText
from gazelens.features.scanpaths.compute.moves import Moves

_PRIOR_MOVES = 30  # how far a rare situation is drawn towards all situations together
_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class _Steps:
    text: Ints
    words: Ints
    at: Ints
    move: Ints
    situation: Ints  # the last saccade, from -2 to 3 words, and the words left, up to 4

    @classmethod
    def of(cls, texts: Sequence[ReadText], moves: Moves) -> "_Steps":
        columns = []
        for number, each in enumerate(texts):
            for path in each.paths:
                at, words = np.append(-1, path), np.full(len(path) + 1, len(each.text))
                last = np.clip(np.diff(at, prepend=-1), -2, 3) + 2
                situation = np.where(at < 0, -1, 5 * last + np.minimum(words - 1 - at, 4))
                columns.append([np.full(len(at), number), words, at, moves.of(path), situation])
        return cls(*np.concatenate(columns, axis=1))

    def places(self, moves: Moves) -> tuple[Ints, Ints]:
        """The targets of each distinct place in a text, and each step's number among those."""
        pairs, place = np.unique([self.at, self.words], axis=1, return_inverse=True)
        return moves.targets(*pairs), place


def _fitted(possible: Floats, visits: Floats, made: Floats) -> Floats:
    """The most likely weight of each move, given which were possible: Luce's choice model."""
    weights: Floats = made / made.sum()
    for _ in range(_ROUNDS):
        weights = made / np.maximum((visits / (possible @ weights)) @ possible, 1e-9)
        weights /= weights.sum()
    return weights


def baseline_bits(
    train: Sequence[ReadText], scored: Sequence[ReadText], moves: Moves
) -> dict[str, Floats]:
    """Each scored text's summed log2 probability of its moves.

    `lengths` knows how common each saccade length and the stop are. `habits` knows that for each
    last saccade and each distance to the text's end.
    """
    seen, asked = _Steps.of(train, moves), _Steps.of(scored, moves)
    targets, place = seen.places(moves)
    # One more place allows every move. The prior's moves are made there.
    possible = np.vstack([targets > 0, np.ones(len(moves))])

    def fit(steps: Ints, prior: Floats) -> Floats:
        visits = np.append(np.bincount(place[steps], minlength=len(targets)), prior.sum())
        return _fitted(possible, visits, np.bincount(seen.move[steps], None, len(moves)) + prior)

    overall = fit(np.arange(len(place)), np.full(len(moves), 0.1))
    own_targets, own_place = asked.places(moves)

    def bits(weights: Floats, steps: Ints) -> Floats:
        where, move = own_place[steps], asked.move[steps]
        chance = weights[move] / ((own_targets > 0) @ weights)[where] / own_targets[where, move]
        return np.bincount(asked.text[steps], np.log2(chance), len(scored)).astype(float)

    habits = [
        bits(
            fit(np.flatnonzero(seen.situation == situation), _PRIOR_MOVES * overall),
            np.flatnonzero(asked.situation == situation),
        )
        for situation in np.unique(asked.situation)
    ]
    return {"lengths": bits(overall, np.arange(len(own_place))), "habits": np.sum(habits, axis=0)}
