"""The lines of an ASC file: encodings, eyes, fixations, samples and damage."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gazelens.formats.eyelink import asc, events, gaze
from gazelens.formats.eyelink import lines as asc_lines
from gazelens.formats.files import MAX_LINE_BYTES, BadFile, InputFile
from tests.formats.eyelink.asc_files import (
    block,
    fixation,
    fixation_xs,
    read,
    read_bytes,
    trial,
    warns,
)

NAN = np.nan


SESSION = "\n".join(
    [
        "** CONVERTED FROM p07.edf",
        "MSG\t10 DISPLAY_COORDS 0 0 799 599",
        "MSG\t990 TRIALID first",
        "MSG\t991 RECCFG CR 1000 2 1 L",
        "MSG\t992 !V IAREA RECTANGLE 1 0 0 90 80 café",
        block(
            1000,
            "1000\t 1.0\t 2.0\t 3.0\t...",
            "MSG\t1005 -7 SHOW",
            fixation(1010),
            fixation(1300, 250),
        ),
        "MSG\t1901 !V TRIAL_VAR Condition easy one",
        "MSG\t1902 TRIAL_RESULT 0",
        "MSG\t1990 TRIALID second",
        block(2000, fixation(2010, -12.5)),
        "MSG\t2901 TRIAL_RESULT 0",
        "MSG\t2902 !V TRIAL_VAR Condition hard",
        "",
    ]
)


def test_a_session():
    contents = read(SESSION)
    first, second = contents.recordings
    assert (contents.format, contents.screen, contents.warnings) == ("eyelink-asc", (800, 600), [])
    assert (first.reader, first.trial, first.index, first.eye) == ("p07", "first", 1, "right")
    assert (first.condition, second.condition) == ("easy one", "hard")
    assert first.variables == {"Condition": "easy one", "trial_result": 0}
    assert first.messages == [(990, "TRIALID first"), (1012, "SHOW"), (1902, "TRIAL_RESULT 0")]
    fixations = first.fixations
    columns = [fixations.onset, fixations.duration, fixations.y, fixations.pupil, fixations.offset]
    assert_array_equal(columns, [[1010, 1300], [200, 200], [50.5, 50.5], [900, 900], [-1, -1]])
    assert fixation_xs(contents) == [[100, 250], [-12.5]]
    assert first.samples is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(encoding, newline):
    content = SESSION.replace("\n", newline).encode(encoding)
    assert asc.recognises(InputFile.of("notes.txt", content))
    contents = read_bytes(content)
    assert fixation_xs(contents) == [[100, 250], [-12.5]]
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_a_header_in_a_code_page_does_not_spoil_utf8_messages():
    contents = read_bytes(b"** CONVERTED FROM J\xf6rg.edf\n" + SESSION.encode())
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_nul_is_dropped():
    contents = read(SESSION.replace("café", "café\0") + "\0" * 9)
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_decimal_commas():
    assert fixation_xs(read(SESSION.replace(".", ","))) == [[100, 250], [-12.5]]


@pytest.mark.parametrize("size", [1, 7, 64])
def test_blocks_may_end_anywhere(monkeypatch, size):
    monkeypatch.setattr(asc_lines, "_BLOCK", size)
    contents = read(SESSION, "EFIX R 5", samples=True)
    assert fixation_xs(contents) == [[100, 250], [-12.5]]
    assert contents.recordings[0].samples.x.tolist() == [1]
    line = SESSION.count("\n") + 2
    assert contents.warnings == [f"Damaged fixation lines, left out: 1 (at line {line})."]


@pytest.mark.parametrize("content", [b"", b"\xff\x00", b"time,x\n1,2", b"12\tMSG\t1\t# Message"])
def test_other_files_are_not_recognised(content):
    assert not asc.recognises(InputFile.of("a.asc", content))


BOTH = block(
    1000, fixation(1010, 1, "L"), fixation(1010, 2, "R"), fixation(1300, 3, "L"), eyes="LEFT\tRIGHT"
)
VALIDATED = (
    "MSG 5 !CAL VALIDATION HV9 LR LEFT  GOOD ERROR 0.20 avg. 0.5 max\n"
    "MSG 5 !CAL VALIDATION HV9 LR RIGHT GOOD ERROR 0.40 avg. 0.5 max"
)


@pytest.mark.parametrize(
    ("lines", "expected", "reason"),
    [
        ([BOTH], [[2]], "right eye is read, as no validation"),
        ([VALIDATED, BOTH], [[1, 3]], "left eye is read, as its mean validation error"),
        ([BOTH, block(2000, fixation(2010, 4, "L"), eyes="LEFT")], [[1, 3], [4]], "more of the"),
    ],
)
def test_one_eye_is_chosen(lines, expected, reason):
    contents = read(*lines)
    assert fixation_xs(contents) == expected
    assert warns(contents, reason)


def test_a_block_without_the_chosen_eye_uses_the_other():
    contents = read(BOTH, block(2000, fixation(2010, 4), rate=500), eye="left")
    assert fixation_xs(contents) == [[1, 3], [4]]
    assert [recording.eye for recording in contents.recordings] == ["left", "right"]
    assert warns(contents, "without the left eye") and warns(contents, "500 to 1000 Hz")


def test_a_horizontal_calibration_has_no_y_until_the_next_one():
    contents = read(
        ">>>>>>> CALIBRATION (H3,P-CR) FOR RIGHT: <<<<<<<<<",
        block(1000, "1000 1.0 2.0 3.0 ...", fixation(1010)),
        "MSG 1950 !CAL CALIBRATION HV9 R RIGHT GOOD",
        block(2000, fixation(2010)),
        samples=True,
    )
    first, second = contents.recordings
    assert_array_equal(
        [first.fixations.y, first.samples.y, second.fixations.y], [[NAN], [NAN], [50.5]]
    )
    assert fixation_xs(contents) == [[100], [100]]
    assert warns(contents, "horizontal only in 1 of 2")


@pytest.mark.parametrize(
    ("messages", "screen"),
    [
        (["DISPLAY COORDS 0 0 1439 899"], (1440, 900)),
        (["DISPLAY_COORDS = 0 0 1920 1080"], (1920, 1080)),
        (["GAZE_COORDS 0.00 0.00 1023.00 767.00"], (1024, 768)),
        (["DISPLAY_COORDS 0 0 inf 1"], None),
        (["DISPLAY_COORDS " + "=" * 900_000], None),  # must not backtrack
    ],
)
def test_the_screen(messages, screen):
    assert trial(*messages).screen == screen


def test_a_missing_start_or_end():
    contents = read(
        fixation(10, 1),
        "START 1000 RIGHT",
        fixation(1010, 2),
        "START 2000 RIGHT",
        fixation(2010, 3),
    )
    assert fixation_xs(contents) == [[1], [2], [3]]
    assert warns(contents, "without an END") and warns(contents, "without a START")


@pytest.mark.parametrize(
    "line",
    [
        "EFIX R 1300 1499 200 100.0 5",
        "EFIX R 1300 1499 inf 1 1 1",
        "EFIX R 1300 1499 nan 1 1 1",
        "EFIX R 1300 1299 0 1 1 1",
        "EFIX R 1300 1499 4294967295 1 1 1",
        "EFIX R -1 1499 1501 1 1 1",
    ],
)
def test_a_damaged_fixation_is_left_out(line):
    contents = read(block(1000, fixation(1010), line))
    assert fixation_xs(contents) == [[100]]
    assert contents.warnings == ["Damaged fixation lines, left out: 1 (at line 4)."]


def test_samples_of_one_eye_where_there_are_no_fixations():
    rows = ["1000 1.0 2.0 3.0 -4.0 5.0 6.0 .....", "1004 1.0 2.0 3.0 . . 0.0 .....", "1008 1.0 2.0"]
    contents = read(block(1000, *rows, eyes="LEFT RIGHT HTARGET", rate=250))
    (recording,) = contents.recordings
    samples = recording.samples
    columns = [samples.time, samples.x, samples.y, samples.pupil]
    assert_array_equal(columns, [[1000, 1004], [-4, NAN], [5, NAN], [6, NAN]])
    assert recording.fixations is None
    assert warns(contents, "Damaged sample lines")


@pytest.mark.parametrize("times", [(1000, 1000, 1001, 1001), (1000, 1000.5, 1001, 1001.5)])
def test_samples_at_2000_hz(times):
    contents = read(block(1000, *(f"{time} 1 2 3 ..." for time in times), rate=2000))
    assert contents.recordings[0].samples.time.tolist() == [1000, 1000.5, 1001, 1001.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("** CONVERTED FROM a.edf", "no trial in it has fixations or samples"),
        ("START 1 LEFT\nEVENTS HREF LEFT", "line 2: its fixations are in head-referenced"),
        ("START 1 LEFT\nSAMPLES HREF LEFT\n1 2 3 4", "line 3: its samples are HREF"),
        ("**\n" + "1" * (MAX_LINE_BYTES + 1), "line 2: a line is longer"),
    ],
    ids=["empty", "href events", "href samples", "long line"],
)
def test_refusals(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


@pytest.mark.parametrize(("module", "what"), [(events, "events"), (gaze, "samples")])
def test_the_limit_on_rows(monkeypatch, module, what):
    monkeypatch.setattr(module, "MAX_ROWS", 2)
    with pytest.raises(BadFile, match=f"more than 2 {what}"):
        read(block(1000, "1000 1 2 3", "1001 1 2 3", "1002 1 2 3"))


@given(st.lists(st.sampled_from(SESSION.splitlines()), max_size=30), st.booleans())
def test_lines_in_any_order_give_sound_fixations_or_a_refusal(lines, samples):
    try:
        contents = read(*lines, samples=samples)
    except BadFile as error:
        assert "no trial in it" in str(error)
        return
    sequences = [recording.fixations for recording in contents.recordings if recording.fixations]
    assert sum(map(len, sequences)) <= sum(line.startswith("EFIX") for line in lines)
    assert all((np.diff(fixations.onset) >= 0).all() for fixations in sequences)
