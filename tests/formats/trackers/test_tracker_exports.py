"""What every parser of a tracker's export must do, whatever has happened to the file."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.files import grid
from gazelens.formats.trackers import bids, gazepoint, smi, tobii
from gazelens.formats.translog import translog
from tests.formats import test_translog
from tests.formats.exports import RESAVED, recordings, summary, table
from tests.formats.trackers import test_gazepoint, test_smi, test_tobii

TABLES = {
    "pro lab": (tobii, test_tobii.PRO_LAB),
    "studio": (tobii, test_tobii.STUDIO),
    "studio fixations": (tobii, test_tobii.FIXATION_DATA),
    "smi samples": (smi, test_smi.SAMPLES),
    "smi events": (smi, test_smi.EVENTS),
    "gazepoint": (gazepoint, test_gazepoint.ALL_GAZE),
}
LOG = test_translog.log(test_translog.TYPED + test_translog.fix(0, 90, 105, 60))
EXPORTS = TABLES | {"translog": (translog, LOG)}
PARSERS = (translog, tobii, smi, gazepoint, bids)
HEADER = "FixationIndex|Timestamp|FixationDuration|MappedFixationPointX|MappedFixationPointY\n"
PIECES = [b"", b"\t", b"\n", b'"', b",", b"-", b"nan", b"inf", b"1e308", b"\0", b"\xff", b"9" * 30]


@pytest.mark.parametrize("kind", EXPORTS)
def test_one_parser_recognises_each_export(kind):
    module, text = EXPORTS[kind]
    assert [parser for parser in PARSERS if parser.recognises(table(text))] == [module]


def test_ordinary_tables_are_left_to_the_parser_of_tables():
    file = table("participant|timestamp|fixation_index|fixation_duration|gaze_point_x\n1|2|3|4|5\n")
    assert not any(parser.recognises(file) for parser in PARSERS)


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("way", RESAVED)
def test_saving_it_again_changes_nothing(kind, way):
    module, text = TABLES[kind]
    resaved = InputFile.of("export.tsv", RESAVED[way](table(text).read_all().decode()))
    expected = summary(recordings(module, table(text), samples=True))
    assert summary(recordings(module, resaved, samples=True)) == expected


@pytest.mark.parametrize(
    ("onset", "x"), [("12,345", "0.5"), ("12.345", "0,5"), ("12 345", "0,5"), ("12345", " .5 ")]
)
def test_thousands_are_told_from_fractions(onset, x):
    [recording] = recordings(tobii, table(f"{HEADER}1|{onset}|200|{x}|1\n"))
    assert (recording.fixations.onset[0], recording.fixations.x[0]) == (12_345, 0.5)


def test_a_number_that_reads_two_ways_needs_the_decimal_mark():
    file = table(f"{HEADER}1|0|1,250|1|1\n")
    with pytest.raises(BadFile, match="line 2: 1,250 could be a fraction or thousands"):
        recordings(tobii, file)
    durations = [recordings(tobii, file, decimal=mark)[0].fixations.duration[0] for mark in ".,"]
    assert durations == [1250, 1.25]


@pytest.mark.parametrize(("duration", "x"), [("1.250", "1"), ("1,250", "0,5")])
def test_a_duration_is_never_silently_a_thousandth_of_itself(duration, x):
    with pytest.raises(BadFile, match="could be a fraction or thousands"):
        recordings(tobii, table(f"{HEADER}1|0|{duration}|{x}|1\n"))


def test_a_fixation_whose_index_was_lost_still_counts():
    [recording] = recordings(tobii, table(f"{HEADER}#N/A|0|200|1|1\n|300|100|2|2\n3|500|50|3|3\n"))
    assert recording.fixations.duration.tolist() == [200, 100, 50]


@pytest.mark.parametrize("spelling", ["No\xa0media", "No media\0", " No  media"])
def test_invisible_differences_in_a_name_begin_no_trial(spelling):
    text = test_tobii.STUDIO.replace("a.png", spelling)
    assert len(recordings(tobii, table(text), samples=True)) == 1


def test_a_line_break_in_a_cell_does_not_shift_the_columns():
    with pytest.raises(BadFile, match="line 6: a cell goes on in the next line"):
        recordings(gazepoint, table(test_gazepoint.ALL_GAZE.replace("two", '"t\nwo"')))


def test_a_last_row_that_is_cut_short_is_left_out_with_a_warning():
    contents = tobii.read(table(f"{HEADER}1|0|200|1|1\n2|300|2"), Hints())
    assert contents.recordings[0].fixations.duration.tolist() == [200]
    assert "ends in the middle of line 3" in contents.warnings[0]


def test_fixations_without_a_usable_duration_are_counted_and_left_out():
    contents = tobii.read(table(f"{HEADER}1|0|200|1|1\n2|1|inf|1|1\n3|2|-5|1|1\n"), Hints())
    assert contents.notes == {"fixations without a duration, left out": 2}


def test_a_word_in_place_of_a_number_is_named():
    with pytest.raises(BadFile, match="line 2: 'long' stands where a number belongs"):
        recordings(tobii, table(f"{HEADER}1|0|long|1|1\n"))


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_COLUMNS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(grid, limit, 4)
    with pytest.raises(BadFile, match="more than 4"):
        recordings(tobii, table(test_tobii.PRO_LAB))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", EXPORTS)
@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), st.sampled_from(PIECES))))
def test_damage_gives_a_result_or_a_clear_error(kind, edits):
    module, text = EXPORTS[kind]
    content = bytearray(table(text).read_all())
    for place, length, piece in edits[:3]:
        start = len(content) * place // 1000
        content[start : start + length] = piece
    try:
        trials = module.read(InputFile.of("f", bytes(content)), Hints(samples=True)).recordings
    except BadFile as error:
        assert str(error).startswith("f")
    else:
        assert all(np.isfinite(r.fixations.duration).all() for r in trials if r.fixations)
