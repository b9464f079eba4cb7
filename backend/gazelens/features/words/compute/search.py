"""Find the slices on which two maps differ most: picked on half of the texts, tested on the other.

A slice that was picked for its large difference overstates it on the texts that picked it. The
other texts give a fair estimate, and their tests need correcting for the few picked slices alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask, divide
from gazelens.features.words.compute.slicing import NO_SLICE, Slice, Slicing
from gazelens.stats.corrections import ALPHA, holm
from gazelens.stats.intervals import PairedTest, paired_difference_tests
from gazelens.stats.minimum import MIN_UNITS

PICKED = 5  # from each group of slicings, in each direction
_CAUTION = 2  # standard errors that a slice's mean loses before slices are ranked


@dataclass(frozen=True, eq=False)
class Halves:
    """A corpus's independent texts, split in two."""

    texts: Ints  # (words,): the number of each word's text
    is_picking: Mask  # (texts,)

    @classmethod
    def of(cls, texts: Ints) -> "Halves":
        """At random, but always alike for as many texts. An odd text goes to the tests."""
        count = int(texts.max(initial=-1)) + 1
        return cls(texts, np.random.default_rng(0).permutation(count) < count // 2)

    @property
    def held_out(self) -> Mask:
        """(words,): those of the half that picks nothing."""
        words: Mask = ~self.is_picking[self.texts]
        return words


@dataclass(frozen=True)
class Pick:
    """A slice with a large difference in the half that picks."""

    facet: str  # the name of its slicing
    slice: Slice
    mean: float  # of the differences in that half
    score: float  # the size of that mean, less an allowance for chance

    @property
    def sign(self) -> int:
        return 1 if self.mean > 0 else -1


@dataclass(frozen=True)
class Found:
    """A pick with its test on the other half."""

    pick: Pick
    test: PairedTest
    p_holm: float  # among all picks

    @property
    def is_confirmed(self) -> bool:
        return self.p_holm < ALPHA and self.test.difference * self.pick.sign > 0


def independent_texts(versions: Ints, wordings: Ints) -> Ints:
    """For each item, a number that it shares with all items that are linked to it, as versions of
    one item or by having one wording. Both are (items,), and number these from 0."""
    from scipy.sparse import coo_array  # slow to import
    from scipy.sparse.csgraph import connected_components

    first_wording = int(versions.max(initial=0)) + 1
    nodes = first_wording + int(wordings.max(initial=0)) + 1
    links = coo_array(
        (np.ones(len(versions)), (versions, first_wording + wordings)), shape=(nodes, nodes)
    )
    components: Ints = connected_components(links, directed=False)[1]
    return components[versions]


def slice_test(differences: Floats, texts: Ints, members: Mask, alpha: float = ALPHA) -> PairedTest:
    """Whether the mean difference of these words is 0, with texts as the units. All arrays are
    (words,), and NaN is left out."""
    (test,) = paired_difference_tests(differences[None, members], texts[members], alpha)
    return test


def holm_level(other_p: Floats) -> float:
    """The level at which Holm's method judges one more test, in a family with these p-values.

    That test's corrected p is below ALPHA exactly when its interval at this level leaves out 0.
    """
    standing = np.count_nonzero(~np.isnan(other_p)) + 1
    for p in np.sort(other_p):  # NaN sorts last
        if not p < ALPHA / standing:
            break
        standing -= 1
    return ALPHA / int(standing)


def search(
    differences: Floats, halves: Halves, groups: Sequence[Mapping[str, Slicing]]
) -> list[Found]:
    """From each group, the best positive slices and then the best negative ones, with their tests.

    `differences` is (words,), with NaN for a word that is left out. A group has slicings by name,
    whose slices compete with each other. All picks of all groups are one family of tests.
    """
    picks: list[Pick] = []
    tests: list[PairedTest] = []
    held_out = halves.held_out
    for group in groups:
        candidates: list[Pick] = []
        for facet, slicing in group.items():
            candidates += _candidates(differences, halves, facet, slicing)
        # Rounded, so that slices with the same words keep their order on every machine.
        candidates.sort(key=lambda pick: -round(pick.score, 9))
        for sign in (1, -1):
            for pick in [candidate for candidate in candidates if candidate.sign == sign][:PICKED]:
                members = group[pick.facet].words_of(pick.slice.level)
                picks.append(pick)
                tests.append(slice_test(differences, halves.texts, members & held_out))
    adjusted = holm(np.array([test.p for test in tests], dtype=float))
    return list(map(Found, picks, tests, adjusted.tolist()))


def _candidates(differences: Floats, halves: Halves, facet: str, slicing: Slicing) -> list[Pick]:
    """The slices that occur in enough texts of both halves. Of the held-out half, only that count
    is used, and none of its values."""
    n_slices, n_texts = len(slicing.slices), len(halves.is_picking)
    counted = ~np.isnan(differences) & (slicing.codes != NO_SLICE)
    picking = counted & ~halves.held_out
    if not picking.any():
        return []
    # A cell holds the words of one slice in one text.
    word_cells = slicing.codes.astype(np.int64) * n_texts + halves.texts
    test_cells = np.unique(word_cells[counted & ~picking])
    test_texts = np.bincount(test_cells // n_texts, minlength=n_slices)
    cells, cell_of_word = np.unique(word_cells[picking], return_inverse=True)
    cell_slices = cells // n_texts

    def by_slice(cell_values: Floats) -> Floats:
        return np.bincount(cell_slices, cell_values, n_slices).astype(float)

    cell_totals = np.bincount(cell_of_word, differences[picking]).astype(float)
    cell_words = np.bincount(cell_of_word).astype(float)
    words = by_slice(cell_words)
    means = divide(by_slice(cell_totals), words)
    squares = by_slice((cell_totals - means[cell_slices] * cell_words) ** 2)
    # A few texts can agree by chance, so a slice is never taken to vary less than all words do.
    errors = divide(np.sqrt(np.maximum(squares, words * differences[picking].var())), words)
    scores = np.abs(means) - _CAUTION * errors

    picking_texts = np.bincount(cell_slices, minlength=n_slices)
    is_eligible = (np.minimum(picking_texts, test_texts) >= MIN_UNITS) & (np.abs(means) > 1e-6)
    return [
        Pick(facet, slicing.slices[code], float(means[code]), float(scores[code]))
        for code in np.flatnonzero(is_eligible).tolist()
    ]
