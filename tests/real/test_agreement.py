"""Figures that were computed apart from Gazelens, with SciPy."""

from gazelens.features.readers.view import readers_view
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps, open_corpus
from tests.support import add_corpus


def test_zuco_s_readers_agree_as_expected(empty_store, dataset):
    add_corpus(empty_store, "zuco", dataset("zuco-sentiment"))
    with empty_store.read() as session:
        maps = Maps(session, open_corpus(session, "zuco"))
        tables = [
            readers_view(maps, Choices(gaze=f"gaze:{name}", skipped=skipped)).tables["agreement"]
            for name, skipped in [
                ("fixation_count", "zero"),
                ("first_fixation_duration", "zero"),
                ("first_fixation_duration", "omit"),
            ]
        ]
    assert [round(rows[0]["value"], 3) for rows in tables] == [0.331, 0.177, 0.035]
