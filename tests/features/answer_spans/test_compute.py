"""The answer span's means, against plain arithmetic."""

import numpy as np

from gazelens.features.answer_spans.compute import inside_and_outside
from gazelens.ragged import Rows


def test_a_text_needs_values_on_both_sides_of_its_span():
    nan = np.nan
    texts = [
        ([1, 5, nan, 2, 2], [0, 1, 1, 0, 0]),
        ([1, 2], [0, 0]),
        ([nan, nan], [1, 0]),
        ([nan, 2], [1, 0]),
        ([1, 2], [1, 1]),
        ([0, 0], [1, 0]),
    ]
    values, marked = (np.concatenate(column) for column in zip(*texts, strict=True))
    rows = Rows(np.array([len(words) for words, _ in texts]))
    inside, outside = inside_and_outside(rows, values, marked.astype(bool))
    np.testing.assert_allclose(inside.values, [0.5, *[nan] * 5])
    np.testing.assert_allclose(outside.values, [0.5 / 3, *[nan] * 5])
    assert len(inside.left_out()) == 5
