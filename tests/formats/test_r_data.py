"""Files that R itself wrote, by r/make.R."""

from pathlib import Path

import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.reading import read_file
from gazelens.formats.tables.files.r_data import read_r_data
from tests.formats.exports import real

FOLDER = Path(__file__).with_name("r")


@pytest.fixture
def read(tmp_path):
    return lambda name, **hints: read_file(real(FOLDER / name, tmp_path), Hints(**hints))


@pytest.mark.parametrize("name", ["gzip.rda", "bzip2.rda", "xz.rds", "ascii.rds"])
def test_a_data_frame_is_a_table(read, name):
    contents = read(name)
    (recording,) = contents.recordings
    assert (recording.reader, recording.condition, contents.questions) == ("p1", "easy", {})
    assert recording.stimulus.areas.labels == ["Søren", "NA", "går"]
    assert recording.variables == {"trial": 1, "practice": False, "age": 0.5}
    assert recording.fixations.duration.tolist() == [210, 1.125, 190]  # never a thousand
    np.testing.assert_equal(recording.fixations.x, [100, np.nan, 260])


def test_classes_keep_their_meaning(tmp_path):
    grid = read_r_data(real(FOLDER / "classes.rds", tmp_path), Hints())
    cells = {name: [column[0], column[1]] for name, column in grid.columns.items()}
    assert float(cells.pop("moment (ms)")[0]) == 1_700_000_000_500
    assert cells == {
        "clock": ["1700000000123456789", ""],
        "pause (ms)": ["15000", ""],
        "day": ["2024-02-29", ""],
        "named": ["1.5", ""],
        "count": ["", "2"],
        "word": ["", "a"],
    }
    assert "left out (nested)" in grid.warnings[0]


def test_of_several_data_frames_one_must_be_named(read):
    assert "experiment$fixations, experiment$people" in read("several.RData").questions["sheet"]
    chosen = read("several.RData", sheet="experiment$fixations")
    assert (len(chosen.recordings[0].fixations), chosen.questions) == (3, {})
    with pytest.raises(BadFile, match=r"no data frame 'count'.*experiment\$people"):
        read("several.RData", sheet="count")


def test_words_of_an_unstated_encoding_need_its_name(read):
    with pytest.raises(BadFile, match="Name its encoding"):
        read("unmarked.rds")
    (recording,) = read("unmarked.rds", encoding="cp1252").recordings
    assert recording.stimulus.areas.labels == ["Søren"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("vector.rds", "R data, but holds no data frame"),
        ("twice.rds", "have the same name"),
        ("long.rds", "more than 20,000,000 rows"),
    ],
)
def test_what_is_no_table_is_refused(read, name, message):
    with pytest.raises(BadFile, match=message):
        read(name)


def test_too_many_strings_are_refused_before_they_are_read(read, monkeypatch):
    monkeypatch.setattr("gazelens.formats.tables.files.r_data.MAX_STRINGS", 10)
    with pytest.raises(BadFile, match="more than 10 cells of text"):
        read("gzip.rda")


def test_a_file_cut_anywhere_is_refused(tmp_path):
    content = real(FOLDER / "gzip.rda", tmp_path).read_all()
    for end in range(20, len(content), 37):
        with pytest.raises(BadFile, match="R data, but damaged"):
            read_file(InputFile.of("cut.rda", content[:end]), Hints())


def test_published_data(real_data, tmp_path):
    """The counts are those of R."""
    grid = read_r_data(real(real_data / "factorial/df_fedorenko06.rda", tmp_path), Hints())
    assert len(grid) == 1440
    assert sum(map(float, grid.columns["RT"].cells(np.arange(1440)))) == 2441257
