"""Saliency by part of speech."""

import numpy as np

from gazelens.features.parts_of_speech.compute import saliency_by_tag
from gazelens.ragged import Rows


def test_saliency_by_tag():
    rows = Rows(np.array([2, 4, 2]))  # the last text has no saliency at all
    values, tags = np.array([3, 1, 2, 2, 4, 0, 0, 0.0]), np.array([0, 1, 0, 1, 1, 1, 0, 1])
    nouns, others, unused = saliency_by_tag(rows, values, tags, 3)
    assert (nouns.share.mean, others.share.mean, unused.share.mean) == (0.5, 0.5, 0)
    assert (nouns.per_word.mean, others.per_word.mean) == ((1.5 + 1) / 2, (0.5 + 1 + 2 + 0) / 4)
    assert nouns.share.texts == 2
    assert not unused.per_word.defined
