import numpy as np
import pytest

from gazelens.catalogue.loaders.word_totals import word_totals
from gazelens.importing.dataset import Dataset
from gazelens.text.locating import place_labels
from gazelens.text.words import Item, Text

TEXT = Text.split("1", "Das Nacht-Boot fährt für uns zur Insel.")


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("das nacht- boot fahrt fiir uns = zur Insel", [0, 1, 1, 2, 3, 4, -1, 5, 6]),
        ("Das fährt für zur Insel.", [0, 2, 3, 5, 6]),
        ("Das Nacht-Boot fährt fürüns zur Insel.", [0, 1, 2, -1, 5, 6]),
        ("Das Nacht-Boot kommt für uns zur Hafeninselkai", [0, 1, -1, 3, 4, 5, -1]),
    ],
)
def test_a_label_needs_more_than_its_position(labels, words):
    assert place_labels(tuple(labels.split()), TEXT).tolist() == words


def test_pieces_add_up_and_missing_is_not_zero():
    dataset, item = Dataset([]), Item("1", TEXT)
    labels = ["Das", "Nacht-", "Boot", "fährt", "=", "für"]
    counts, times = np.array([[0, 1, 2, 1, 5, 0], [0, 100, 250, np.nan, 900, 0]])
    measures = word_totals(dataset, item, labels, counts, times)
    np.testing.assert_equal(measures["fixation_count"], [0, 3, 1, 0, *[np.nan] * 3])
    np.testing.assert_equal(measures["total_time"], [np.nan, 350, *[np.nan] * 5])
    assert dataset.stray_labels == {"1": ["="]}
    assert word_totals(dataset, item, labels, 0 * counts, 0 * counts) is None
