import gzip
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from gazelens.formats.contents import Hints
from gazelens.formats.eyelink import asc, events, gaze
from gazelens.formats.eyelink import lines as asc_lines
from gazelens.formats.files import MAX_LINE_BYTES, BadFile, InputFile

NAN = np.nan


def read(*lines, **hints):
    return read_bytes(("\n".join(lines) + "\n").encode(), **hints)


def read_bytes(content, **hints):
    return asc.read(InputFile.of("lab/p07.asc", content), Hints(**hints))


def fix(onset, x=100, eye="R", duration=200):
    return f"EFIX {eye}   {onset}\t{onset + duration - 1}\t{duration}\t  {x}\t  50.5\t   900"


def block(start, *lines, eyes="RIGHT", rate=1000):
    settings = f"SAMPLES\tGAZE\t{eyes}\tRATE\t{rate}.00\tTRACKING\tCR\tFILTER\t2"
    opening = f"START\t{start} \t{eyes}\tSAMPLES\tEVENTS"
    return "\n".join([opening, settings, *lines, f"END\t{start + 900} \tSAMPLES\tEVENTS"])


def trial(*messages):
    """One trial with one fixation, and messages that come before its recording."""
    said = [f"MSG\t995 {text}" for text in messages]
    return read("MSG\t990 TRIALID t", *said, block(1000, fix(1010)))


def said(contents, words):
    return any(words in warning for warning in contents.warnings)


def xs(contents):
    return [each.fixations.x.tolist() for each in contents.recordings]


SESSION = "\n".join(
    [
        "** CONVERTED FROM p07.edf",
        "MSG\t10 DISPLAY_COORDS 0 0 799 599",
        "MSG\t990 TRIALID first",
        "MSG\t991 RECCFG CR 1000 2 1 L",
        "MSG\t992 !V IAREA RECTANGLE 1 0 0 90 80 café",
        block(1000, "1000\t 1.0\t 2.0\t 3.0\t...", "MSG\t1005 -7 SHOW", fix(1010), fix(1300, 250)),
        "MSG\t1901 !V TRIAL_VAR Condition easy one",
        "MSG\t1902 TRIAL_RESULT 0",
        "MSG\t1990 TRIALID second",
        block(2000, fix(2010, -12.5)),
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
    assert xs(contents) == [[100, 250], [-12.5]]
    assert first.samples is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end(encoding, newline):
    content = SESSION.replace("\n", newline).encode(encoding)
    assert asc.recognises(InputFile.of("notes.txt", content))
    contents = read_bytes(content)
    assert xs(contents) == [[100, 250], [-12.5]]
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_a_header_in_a_code_page_does_not_spoil_utf8_messages():
    contents = read_bytes(b"** CONVERTED FROM J\xf6rg.edf\n" + SESSION.encode())
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_nul_is_dropped():
    contents = read(SESSION.replace("café", "café\0") + "\0" * 9)
    assert contents.recordings[0].stimulus.areas.labels == ["café"]


def test_decimal_commas():
    assert xs(read(SESSION.replace(".", ","))) == [[100, 250], [-12.5]]


@pytest.mark.parametrize("size", [1, 7, 64])
def test_blocks_may_end_anywhere(monkeypatch, size):
    monkeypatch.setattr(asc_lines, "_BLOCK", size)
    contents = read(SESSION, "EFIX R 5", samples=True)
    assert xs(contents) == [[100, 250], [-12.5]]
    assert contents.recordings[0].samples.x.tolist() == [1]
    line = SESSION.count("\n") + 2
    assert contents.warnings == [f"Damaged fixation lines, left out: 1 (at line {line})."]


@pytest.mark.parametrize("content", [b"", b"\xff\x00", b"time,x\n1,2", b"12\tMSG\t1\t# Message"])
def test_other_files_are_not_recognised(content):
    assert not asc.recognises(InputFile.of("a.asc", content))


BOTH = block(1000, fix(1010, 1, "L"), fix(1010, 2, "R"), fix(1300, 3, "L"), eyes="LEFT\tRIGHT")
VALIDATED = (
    "MSG 5 !CAL VALIDATION HV9 LR LEFT  GOOD ERROR 0.20 avg. 0.5 max\n"
    "MSG 5 !CAL VALIDATION HV9 LR RIGHT GOOD ERROR 0.40 avg. 0.5 max"
)


@pytest.mark.parametrize(
    ("lines", "expected", "reason"),
    [
        ([BOTH], [[2]], "right eye is read, as no validation"),
        ([VALIDATED, BOTH], [[1, 3]], "left eye is read, as its mean validation error"),
        ([BOTH, block(2000, fix(2010, 4, "L"), eyes="LEFT")], [[1, 3], [4]], "more of the"),
    ],
)
def test_one_eye_is_chosen(lines, expected, reason):
    contents = read(*lines)
    assert xs(contents) == expected
    assert said(contents, reason)


def test_a_block_without_the_chosen_eye_uses_its_own():
    contents = read(BOTH, block(2000, fix(2010, 4), rate=500), eye="left")
    assert xs(contents) == [[1, 3], [4]]
    assert [each.eye for each in contents.recordings] == ["left", "right"]
    assert said(contents, "without the left eye") and said(contents, "500 to 1000 Hz")


def test_a_horizontal_calibration_has_no_y_until_the_next_one():
    contents = read(
        ">>>>>>> CALIBRATION (H3,P-CR) FOR RIGHT: <<<<<<<<<",
        block(1000, "1000 1.0 2.0 3.0 ...", fix(1010)),
        "MSG 1950 !CAL CALIBRATION HV9 R RIGHT GOOD",
        block(2000, fix(2010)),
        samples=True,
    )
    first, second = contents.recordings
    assert_array_equal(
        [first.fixations.y, first.samples.y, second.fixations.y], [[NAN], [NAN], [50.5]]
    )
    assert xs(contents) == [[100], [100]]
    assert said(contents, "horizontal only in 1 of 2")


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


def test_trials_without_a_recording_keep_their_place():
    contents = read(
        "MSG 1 TRIALID a", "MSG 2 TRIALID b", block(1000, fix(1010)), "MSG 2000 TRIALID c"
    )
    assert [(each.trial, each.index) for each in contents.recordings] == [("b", 2)]
    assert contents.notes == {"trials without a recording, left out": 2}


def test_one_recording_with_many_trials_gives_a_fixation_to_the_trial_it_began_in():
    lines = [fix(1000, 1), "MSG 2000 TRIALID a", fix(2000, 2), "MSG 2400 TRIALID b", fix(2300, 3)]
    lines += [fix(2600, 4), "MSG 2900 TRIAL_RESULT 0", fix(3000, 5)]
    contents = read("START 1000 RIGHT EVENTS", *lines, "END 4000")
    assert xs(contents) == [[2, 3], [4]]
    assert contents.notes == {"fixations outside TRIALID and TRIAL_RESULT, left out": 2}


def test_a_trial_named_just_after_its_start_has_the_whole_recording():
    blocks = [block(t, f"MSG {t + 100} TRIALID {t}", fix(t + 5, t)) for t in (1000, 2000)]
    assert xs(read(*blocks)) == [[1000], [2000]]


def test_recordings_of_one_trial_are_joined():
    contents = read("MSG 1 TRIALID a", block(1000, fix(1010, 1)), block(2000, fix(2010, 2)))
    assert xs(contents) == [[1, 2]]
    assert said(contents, "joined")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("ahead", [False, True])
def test_variables_on_either_side_of_the_trial(named, ahead):
    lines = []
    for start in (1000, 2000, 3000):
        body = [f"MSG {start} TRIALID x"] * named + [block(start, fix(start))]
        variable = [f"MSG {start} !V TRIAL_VAR item {start}"]
        lines += variable + body if ahead else body + variable
    contents = read(*lines)
    assert [each.variables["item"] for each in contents.recordings] == [1000, 2000, 3000]
    assert said(contents, "the trial that follows") == ahead


def test_an_opening_image_does_not_shift_those_of_an_unfinished_session():
    lines = ["MSG 1 !V IMGLOAD FILL welcome.png"]
    for start in (1000, 2000):
        lines += [f"MSG {start} TRIALID x", f"MSG {start} !V IMGLOAD FILL {start}.png"]
        lines += [block(start, fix(start))]
    recordings = read(*lines, "MSG 3000 TRIALID x").recordings
    assert [each.stimulus.name for each in recordings] == ["1000", "2000"]


def test_variables_that_could_belong_to_either_trial_give_a_warning():
    contents = read("MSG 1 var item 1", block(1000, fix(1010)), "MSG 2000 var item 2")
    assert said(contents, "both before the first trial and after the last")


def test_variables_keep_their_spelling():
    values = {"a": "007", "b": "1.10", "c": "-3", "d": "2.5", "e": '"x y"', "f": "nan"}
    contents = trial(*(f"!V TRIAL_VAR {name} {value}" for name, value in values.items()))
    expected = {"a": "007", "b": "1.10", "c": -3, "d": 2.5, "e": "x y", "f": "nan"}
    assert contents.recordings[0].variables == expected


def test_variables_as_a_row_under_labels():
    contents = trial("TRIAL_VAR_LABELS cond accuracy", "!V TRIAL_VAR_DATA easy 0")
    assert (contents.recordings[0].condition, contents.recordings[0].correct) == ("easy", False)


def test_an_eyetrack_question_scores_its_sentence_only():
    contents = read(
        *("MSG 1 TRIALID E2I8D0", block(1000, fix(1010)), "MSG 1901 TRIAL_RESULT 7"),
        *("MSG 1950 TRIALID E2I9D0", block(2000, fix(2010)), "MSG 2901 TRIAL_RESULT 7"),
        *("MSG 2950 TRIALID E2I9D1", "MSG 2951 QUESTION_ANSWER 7", block(3000, fix(3010))),
        "MSG 3901 TRIAL_RESULT 6",
    )
    found = [(r.condition, r.variables["item"], r.response, r.correct) for r in contents.recordings]
    assert found == [("E2", 8, None, None), ("E2", 9, "6", False), ("E2", 9, "6", False)]


def test_an_eyetrack_question_need_not_be_recorded():
    contents = read(
        *("MSG 1 TRIALID E1I1D0", block(1000, fix(1010))),
        *("MSG 2000 TRIALID E1I1D1", "MSG 2001 QUESTION_ANSWER 7", "MSG 2900 TRIAL_RESULT 7"),
    )
    assert [each.correct for each in contents.recordings] == [True]


def test_what_the_tracker_and_the_experiment_report():
    contents = trial("ERROR MESSAGES LOST 3", "TRIAL ABORTED")
    assert said(contents, "held text or variables: 3 (first at line 2)")
    assert contents.recordings[0].variables == {"aborted": 1}


def test_a_number_alone_is_a_message_and_not_an_offset():
    assert trial("42", "5 42", "DELAY 1 MS").recordings[0].messages[1:] == [
        (990, "42"),
        (995, "42"),
    ]


def test_a_missing_start_or_end():
    contents = read(fix(10, 1), "START 1000 RIGHT", fix(1010, 2), "START 2000 RIGHT", fix(2010, 3))
    assert xs(contents) == [[1], [2], [3]]
    assert said(contents, "without an END") and said(contents, "without a START")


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
    contents = read(block(1000, fix(1010), line))
    assert xs(contents) == [[100]]
    assert contents.warnings == ["Damaged fixation lines, left out: 1 (at line 4)."]


def character(index, letter, column, row=0):
    left, top = column * 10, row * 40
    return f"REGION CHAR {index} 1 {letter} {left} {top} {left + 10} {top + 40}"


def test_characters_spell_the_text():
    cells = [(0, "é", 0), (1, " ", 1), (2, "7", 2), (4, "b", 0, 1)]
    stimulus = trial(*(character(*cell) for cell in cells)).recordings[0].stimulus
    assert (stimulus.name, stimulus.content) == ("", "é 7\nb")
    assert stimulus.areas.spans.tolist() == [[0, 1], [1, 2], [2, 3], [4, 5]]
    assert stimulus.areas.boxes[2:].tolist() == [[20, 0, 30, 40], [0, 40, 10, 80]]


@pytest.mark.parametrize(
    ("cells", "content", "warning"),
    [
        ([(0, "a", 0), (2, "c", 2)], "a\ufffdc", "lost characters"),
        ([(0, "a", 0), (1, "x", 1), (0, "a", 0), (1, "b", 1)], "ab", "replaced within a trial"),
    ],
)
def test_doubtful_characters(cells, content, warning):
    contents = trial(*(character(*cell) for cell in cells))
    assert contents.recordings[0].stimulus.content == content
    assert said(contents, warning)


def test_areas_of_every_shape_come_in_the_order_of_their_ids():
    contents = trial(
        "-3 !V IAREA ELLIPSE 2 50 0 90.5 20 New York",
        "!V IAREA RECTANGLE 1 0 0 50 20 1984",
        "!V IAREA FREEHAND 3 100,5 140, 0 120,20 now",
        "!V IAREA RECTANGLE 1 0 0 50 20 1984",
        "!V IAREA RECTANGLE 4 0 0",
    )
    areas = contents.recordings[0].stimulus.areas
    assert (areas.ids.tolist(), areas.labels) == ([1, 2, 3], ["1984", "New York", "now"])
    assert areas.boxes.tolist() == [[0, 0, 50, 20], [50, 0, 90.5, 20], [100, 0, 140, 20]]
    assert said(contents, "Damaged interest areas")


@pytest.mark.parametrize(
    "message",
    [r"!V IMGLOAD CENTER ..\my pages\page 1.png 512 384", "!V TRIAL_VAR pic a/page 1.PNG"],
)
def test_an_image_names_the_stimulus(message):
    stimulus = trial(message).recordings[0].stimulus
    assert (stimulus.name, stimulus.areas) == ("page 1", None)


def test_each_area_file_starts_a_screen():
    first = [r"MSG 1001 !V IAREA FILE ..\aoi\a.ias", "MSG 1001 !V IMGLOAD FILL a.png", fix(1000, 1)]
    second = ["MSG 1600 !V IAREA FILE aoi/b.ias", "MSG 1600 !V IMGLOAD FILL b.png", fix(1610, 3)]
    contents = read("MSG 1 TRIALID t", block(1000, *first, fix(1300, 2), *second))
    found = [(each.trial, each.area_file, each.stimulus.name) for each in contents.recordings]
    assert found == [("t", "a.ias", "a"), ("t (screen 2)", "b.ias", "b")]
    assert xs(contents) == [[1, 2], [3]]


def test_samples_of_one_eye_where_there_are_no_fixations():
    rows = ["1000 1.0 2.0 3.0 -4.0 5.0 6.0 .....", "1004 1.0 2.0 3.0 . . 0.0 .....", "1008 1.0 2.0"]
    contents = read(block(1000, *rows, eyes="LEFT RIGHT HTARGET", rate=250))
    (recording,) = contents.recordings
    samples = recording.samples
    columns = [samples.time, samples.x, samples.y, samples.pupil]
    assert_array_equal(columns, [[1000, 1004], [-4, NAN], [5, NAN], [6, NAN]])
    assert recording.fixations is None
    assert said(contents, "Damaged sample lines")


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
    fixations = [each.fixations for each in contents.recordings if each.fixations]
    assert sum(map(len, fixations)) <= sum(line.startswith("EFIX") for line in lines)
    assert all((np.diff(each.onset) >= 0).all() for each in fixations)


# File: trials with fixations, left and right fixations, samples.
REAL = {
    "pyemread/1950168.asc.gz": (3, 593, 593, 43_699),
    "sideeye/test.asc.gz": (3, 0, 143, 10_280),
    "eyelinker/mono250.asc.gz": (4, 9, 0, 914),
    "eyelinker/mono500.asc.gz": (4, 12, 0, 1_834),
    "eyelinker/mono2000.asc.gz": (4, 0, 13, 8_976),
    "eyelinker/bino250.asc.gz": (4, 9, 9, 910),
    "eyelinker/bino1000.asc.gz": (4, 12, 12, 3_467),
    "eyelinker/monoRemote500.asc.gz": (4, 300, 0, 41_582),
    "eyelinker/binoRemote250.asc.gz": (4, 4, 4, 5_125),
    "pymovements/eyelink_monocular_2khz_example.asc": (2, 2, 0, 16),
    "pymovements/raccoons.asc": (1, 1, 0, 433),
}


def real(real_data, name):
    content = (real_data / "eyelink-asc" / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


@pytest.mark.parametrize("name", REAL)
def test_real_counts(real_data, name):
    trials, left, right, samples = REAL[name]
    content = real(real_data, name)
    assert asc.recognises(InputFile.of(name, content))
    for eye, expected in (("left", left or right), ("right", right or left)):
        recordings = read_bytes(content, eye=eye).recordings
        assert len(recordings) == trials
        assert sum(len(each.fixations) for each in recordings) == expected
    recordings = read_bytes(content, samples=True).recordings
    assert sum(len(each.samples or ()) for each in recordings) == samples


# pymovements cannot read the files of remote mode.
@pytest.mark.parametrize("name", [name for name in REAL if "Remote" not in name])
def test_real_fixations_equal_those_of_pymovements(real_data, tmp_path, name):
    from pymovements.gaze import from_asc

    path = tmp_path / "session.asc"
    path.write_bytes(real(real_data, name))
    with warnings.catch_warnings(action="ignore"):
        frame = from_asc(path, events=True).events.frame
    for eye in frame["eye"].unique():
        theirs = frame.filter((frame["name"] == "fixation_eyelink") & (frame["eye"] == eye))
        ours = [each.fixations for each in read_bytes(path.read_bytes(), eye=eye).recordings]
        assert_array_equal(np.concatenate([each.onset for each in ours]), theirs["onset"])
        # pymovements leaves out the last sample's time, which the tracker counts.
        extra = np.concatenate([each.duration for each in ours]) - theirs["duration"].to_numpy()
        assert ((extra >= 0) & (extra <= 4)).all()


def test_real_eyetrack_text(real_data):
    recordings = read_bytes(real(real_data, "sideeye/test.asc.gz")).recordings
    assert [len(each.fixations) for each in recordings] == [101, 28, 14]
    assert [each.stimulus.content.count("\n") + 1 for each in recordings] == [10, 1, 2]
    assert all(np.isnan(each.fixations.y).all() for each in recordings)
