"""A scanpath as a series of moves, on a text of any length.

A scanpath starts before the first word, at position -1. A move is a jump of up to `longest` words,
a farther jump back or ahead, or the stop. A far jump lands on any of the words beyond with equal
chance, so that every scanpath has a probability, and models with different limits can be compared.
"""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints


@dataclass(frozen=True)
class Moves:
    """Numbered from the far jump back, over the jumps in order, to the far jump ahead and stop."""

    longest: int  # in words

    def __len__(self) -> int:
        return 2 * self.longest + 4

    @property
    def stop(self) -> int:
        return len(self) - 1

    def of(self, path: Ints) -> Ints:
        """A scanpath's moves: one more than its fixations, since the last move is the stop."""
        far = self.longest + 1
        return np.append(np.clip(np.diff(path, prepend=-1), -far, far) + far, self.stop)

    def target_counts(self, positions: Ints, word_counts: Ints) -> Ints:
        """(steps, moves): on how many words each move could end. 0 marks an impossible one.

        Each step has the fixated word's position, and its text's length. The stop counts 1 once
        there has been a fixation.
        """
        landings = positions[:, None] + np.arange(-self.longest, self.longest + 1)
        near = (landings >= 0) & (landings < word_counts[:, None])
        far_back = positions - self.longest
        far_ahead = word_counts - 1 - positions - self.longest
        counts: Ints = np.maximum(np.column_stack([far_back, near, far_ahead, positions >= 0]), 0)
        return counts

    def landing(self, positions: Ints, moves: Ints, word_counts: Ints, uniform: Floats) -> Ints:
        """Where each step's move ends. `uniform`, in [0, 1), picks among a far jump's words."""
        targets = self.target_counts(positions, word_counts)[np.arange(len(positions)), moves]
        beyond = (uniform * targets).astype(int)
        jumps = moves - self.longest - 1
        landings: Ints = positions + jumps + np.sign(jumps) * beyond
        return landings
