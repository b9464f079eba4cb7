"""Corrections to a table's columns hold for the next export, which may have more columns."""

import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.corrections import signature
from gazelens.formats.reading import REMEMBERED, GivenFile, ImportSettings, read_files

COLUMNS = {
    "session": ["a", "a"],
    "item": ["s1", "s1"],
    "word": ["Two", "words"],
    "TRT": ["1", "2"],
    "Lesezeit": ["210", "340"],
    "Liste": ["x", "x"],
}
CORRECTED = {signature(list(COLUMNS)): Hints(columns={"total_time": "Lesezeit", "reader": None})}


def read(tmp_path, columns, remembered=None, **settings):
    path = tmp_path / "words.csv"
    path.write_text("\n".join(map(",".join, [columns, *zip(*columns.values(), strict=True)])))
    given = [GivenFile(name=path.name, path=path)]
    (file,) = read_files(given, ImportSettings(**settings), remembered or {}, tmp_path)
    return file


def widened(place, *names):
    pairs = list(COLUMNS.items())
    pairs[place:place] = [(name, ["p", "p"]) for name in names]
    return dict(pairs)


@pytest.mark.parametrize("place", [0, 3, 6])
@pytest.mark.parametrize("names", [["Notiz"], ["Notiz", "Datum", "Raum"]])
def test_added_columns_do_not_undo_a_correction(tmp_path, place, names):
    file = read(tmp_path, widened(place, *names), CORRECTED)
    assert file.contents.recordings[0].measures["total_time"].tolist() == [210, 340]
    assert REMEMBERED in file.contents.warnings


def test_a_file_that_is_replaced_in_the_preview_keeps_its_corrections(tmp_path):
    columns = widened(6, "Notiz")
    tables = {**CORRECTED, signature(list(columns)): Hints(columns={"condition": "Liste"})}
    guessed = read(tmp_path, columns, tables=tables).guess.columns
    assert (guessed["total_time"], guessed["condition"]) == ("Lesezeit", "Liste")


def test_a_new_column_may_take_a_role_that_had_none(tmp_path):
    guessed = read(tmp_path, widened(0, "participant"), CORRECTED).guess.columns
    assert (guessed["reader"], guessed["total_time"]) == ("participant", "Lesezeit")


def test_a_mostly_different_header_is_guessed_afresh(tmp_path):
    file = read(tmp_path, widened(6, "Notiz", "Datum", "Raum", "Leiter"), CORRECTED)
    assert file.guess.columns["total_time"] == "TRT"


def test_a_column_that_cannot_be_read_can_still_be_corrected(tmp_path):
    wrong = {signature(list(COLUMNS)): Hints(columns={"total_time": "Liste"})}
    file = read(tmp_path, COLUMNS, tables=wrong)
    assert "is not a number" in str(file.error) and file.guess.columns["total_time"] == "Liste"
    file = read(tmp_path, COLUMNS | {"TRT": ["lang", "kurz"]}, CORRECTED)
    assert file.contents.recordings[0].measures["total_time"].tolist() == [210, 340]
