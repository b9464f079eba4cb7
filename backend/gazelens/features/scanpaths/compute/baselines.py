"""Models of scanpaths that never see a word. Like Eyettention, they rule out impossible moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.scanpaths.compute.examples import TextScanpaths
from gazelens.features.scanpaths.compute.moves import Moves

_SMOOTHING = 0.1  # added to each move's count, over all situations
_PRIOR_MOVES = 30  # how far a rare situation is drawn towards all situations together
_ITERATIONS = 200


@dataclass(frozen=True, eq=False)
class _Steps:
    """Every move of some scanpaths. A place is a position in a text of a certain length."""

    text: Ints  # (steps,): the index of its text
    move: Ints  # (steps,)
    situation: Ints  # (steps,): see `_situations`
    place: Ints  # (steps,): its row in `target_counts`
    target_counts: Ints  # (places, moves)

    @classmethod
    def of(cls, examples: Sequence[TextScanpaths], moves: Moves) -> "_Steps":
        by_path = []
        for index, example in enumerate(examples):
            for path in example.paths:
                positions = np.append(-1, path)
                texts = np.full(len(positions), index)
                word_counts = np.full(len(positions), len(example.text))
                situations = _situations(positions, len(example.text))
                by_path.append([texts, moves.of(path), situations, positions, word_counts])
        text, move, situation, positions, word_counts = np.concatenate(by_path, axis=1)
        places, place = np.unique([positions, word_counts], axis=1, return_inverse=True)
        return cls(text, move, situation, place, moves.target_counts(*places))

    def __len__(self) -> int:
        return len(self.move)


def _situations(positions: Ints, word_count: int) -> Ints:
    """One number for each pair of the last saccade, from -2 to 3 words, and the words left, up to
    4. It is -1 before the first fixation."""
    last_saccade = np.clip(np.diff(positions, prepend=-1), -2, 3)
    words_left = np.minimum(word_count - 1 - positions, 4)
    return np.where(positions < 0, -1, 5 * (last_saccade + 2) + words_left)


def baseline_bits(
    train: Sequence[TextScanpaths], scored: Sequence[TextScanpaths], moves: Moves
) -> dict[str, Floats]:
    """By baseline, (scored texts,): the summed log2 probability of each text's moves.

    `lengths` knows how common each saccade length and the stop are. `habits` knows that for each
    last saccade and each distance to the text's end.
    """
    train_steps, steps = _Steps.of(train, moves), _Steps.of(scored, moves)

    def bits(weights: Floats, selected: Ints) -> Floats:
        place, move = steps.place[selected], steps.move[selected]
        total_weight = ((steps.target_counts > 0) @ weights)[place]
        probability = weights[move] / total_weight / steps.target_counts[place, move]
        return np.bincount(steps.text[selected], np.log2(probability), len(scored)).astype(float)

    overall = _fit_weights(
        train_steps, np.arange(len(train_steps)), np.full(len(moves), _SMOOTHING)
    )
    by_situation = []
    for situation in np.unique(steps.situation):
        alike = np.flatnonzero(train_steps.situation == situation)
        weights = _fit_weights(train_steps, alike, _PRIOR_MOVES * overall)
        by_situation.append(bits(weights, np.flatnonzero(steps.situation == situation)))
    return {"lengths": bits(overall, np.arange(len(steps))), "habits": np.sum(by_situation, axis=0)}


def _fit_weights(steps: _Steps, selected: Ints, prior_counts: Floats) -> Floats:
    """(moves,): the maximum-likelihood weights of Luce's choice model, on the selected steps.

    In that model, a move's probability is its share of the weights of the possible moves.
    """
    place_count, move_count = steps.target_counts.shape
    # One more place allows every move. The prior's moves are made there.
    is_possible = np.vstack([steps.target_counts > 0, np.ones(move_count)])
    visits = np.append(
        np.bincount(steps.place[selected], minlength=place_count), prior_counts.sum()
    )
    counts = np.bincount(steps.move[selected], minlength=move_count) + prior_counts
    weights: Floats = counts / counts.sum()
    for _ in range(_ITERATIONS):
        weights = counts / np.maximum((visits / (is_possible @ weights)) @ is_possible, 1e-9)
        weights /= weights.sum()
    return weights
