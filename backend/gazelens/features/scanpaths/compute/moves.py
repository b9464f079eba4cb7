"""A scanpath as a series of moves, on a text of any length.

A reader starts before the first word, at -1. A move is a jump of up to `longest` words, a farther
jump back or ahead, or the stop. A far jump lands on any of the words beyond with equal chance, so
that every scanpath has a probability, and models with different limits can be compared.
"""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints


@dataclass(frozen=True)
class Moves:
    """Numbered from the far jump back, over the jumps in order, to the far jump ahead and stop."""

    longest: int

    def __len__(self) -> int:
        return 2 * self.longest + 4

    @property
    def stop(self) -> int:
        return len(self) - 1

    def of(self, path: Ints) -> Ints:
        """One more than the fixations, since the last move is the stop."""
        far = self.longest + 1
        return np.append(np.clip(np.diff(path, prepend=-1), -far, far) + far, self.stop)

    def targets(self, at: Ints, words: Ints) -> Ints:
        """(steps, moves): on how many words each move could end. 0 marks an impossible one."""
        landing = at[:, None] + np.arange(-self.longest, self.longest + 1)
        near = (landing >= 0) & (landing < words[:, None])
        back, ahead = at - self.longest, words - 1 - at - self.longest
        counts: Ints = np.maximum(np.column_stack([back, near, ahead, at >= 0]), 0)
        return counts

    def landing(self, at: Ints, move: Ints, words: Ints, lot: Floats) -> Ints:
        """Where each move ends. `lot`, from 0 to 1, picks among the words of a far jump."""
        beyond = (lot * self.targets(at, words)[np.arange(len(at)), move]).astype(int)
        jump = move - self.longest - 1
        landed: Ints = at + jump + np.sign(jump) * beyond
        return landed
