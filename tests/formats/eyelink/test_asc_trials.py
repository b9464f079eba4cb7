"""What the messages of an ASC file make of it: trials, variables, texts and areas."""

import pytest

from tests.formats.eyelink.asc_files import (
    block,
    fixation,
    fixation_xs,
    read,
    trial,
    warns,
)


def test_trials_without_a_recording_keep_their_place():
    contents = read(
        "MSG 1 TRIALID a", "MSG 2 TRIALID b", block(1000, fixation(1010)), "MSG 2000 TRIALID c"
    )
    assert [(recording.trial, recording.index) for recording in contents.recordings] == [("b", 2)]
    assert contents.notes == {"trials without a recording, left out": 2}


def test_one_recording_with_many_trials_gives_a_fixation_to_the_trial_it_began_in():
    lines = [
        fixation(1000, 1),
        "MSG 2000 TRIALID a",
        fixation(2000, 2),
        "MSG 2400 TRIALID b",
        fixation(2300, 3),
    ]
    lines += [fixation(2600, 4), "MSG 2900 TRIAL_RESULT 0", fixation(3000, 5)]
    contents = read("START 1000 RIGHT EVENTS", *lines, "END 4000")
    assert fixation_xs(contents) == [[2, 3], [4]]
    assert contents.notes == {"fixations outside TRIALID and TRIAL_RESULT, left out": 2}


def test_a_trial_named_just_after_its_start_has_the_whole_recording():
    blocks = [block(t, f"MSG {t + 100} TRIALID {t}", fixation(t + 5, t)) for t in (1000, 2000)]
    assert fixation_xs(read(*blocks)) == [[1000], [2000]]


def test_recordings_of_one_trial_are_joined():
    contents = read(
        "MSG 1 TRIALID a", block(1000, fixation(1010, 1)), block(2000, fixation(2010, 2))
    )
    assert fixation_xs(contents) == [[1, 2]]
    assert warns(contents, "joined")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("ahead", [False, True])
def test_variables_on_either_side_of_the_trial(named, ahead):
    lines = []
    for start in (1000, 2000, 3000):
        body = [block(start, fixation(start))]
        if named:
            body.insert(0, f"MSG {start} TRIALID x")
        variable = [f"MSG {start} !V TRIAL_VAR item {start}"]
        lines += variable + body if ahead else body + variable
    contents = read(*lines)
    assert [recording.variables["item"] for recording in contents.recordings] == [1000, 2000, 3000]
    assert warns(contents, "the trial that follows") == ahead


def test_an_opening_image_does_not_shift_those_of_an_unfinished_session():
    lines = ["MSG 1 !V IMGLOAD FILL welcome.png"]
    for start in (1000, 2000):
        lines += [f"MSG {start} TRIALID x", f"MSG {start} !V IMGLOAD FILL {start}.png"]
        lines += [block(start, fixation(start))]
    recordings = read(*lines, "MSG 3000 TRIALID x").recordings
    assert [recording.stimulus.name for recording in recordings] == ["1000", "2000"]


def test_variables_that_could_belong_to_either_trial_give_a_warning():
    contents = read("MSG 1 var item 1", block(1000, fixation(1010)), "MSG 2000 var item 2")
    assert warns(contents, "both before the first trial and after the last")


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
        *("MSG 1 TRIALID E2I8D0", block(1000, fixation(1010)), "MSG 1901 TRIAL_RESULT 7"),
        *("MSG 1950 TRIALID E2I9D0", block(2000, fixation(2010)), "MSG 2901 TRIAL_RESULT 7"),
        *("MSG 2950 TRIALID E2I9D1", "MSG 2951 QUESTION_ANSWER 7", block(3000, fixation(3010))),
        "MSG 3901 TRIAL_RESULT 6",
    )
    found = [
        (recording.condition, recording.variables["item"], recording.response, recording.correct)
        for recording in contents.recordings
    ]
    assert found == [("E2", 8, None, None), ("E2", 9, "6", False), ("E2", 9, "6", False)]


def test_an_eyetrack_question_need_not_be_recorded():
    contents = read(
        *("MSG 1 TRIALID E1I1D0", block(1000, fixation(1010))),
        *("MSG 2000 TRIALID E1I1D1", "MSG 2001 QUESTION_ANSWER 7", "MSG 2900 TRIAL_RESULT 7"),
    )
    assert [recording.correct for recording in contents.recordings] == [True]


def test_what_the_tracker_and_the_experiment_report():
    contents = trial("ERROR MESSAGES LOST 3", "TRIAL ABORTED")
    assert warns(contents, "held text or variables: 3 (first at line 2)")
    assert contents.recordings[0].variables == {"aborted": 1}


def test_a_number_alone_is_a_message_and_not_an_offset():
    assert trial("42", "5 42", "DELAY 1 MS").recordings[0].messages[1:] == [
        (990, "42"),
        (995, "42"),
    ]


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
def test_lost_or_replaced_characters(cells, content, warning):
    contents = trial(*(character(*cell) for cell in cells))
    assert contents.recordings[0].stimulus.content == content
    assert warns(contents, warning)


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
    assert warns(contents, "Damaged interest areas")


@pytest.mark.parametrize(
    "message",
    [r"!V IMGLOAD CENTER ..\my pages\page 1.png 512 384", "!V TRIAL_VAR pic a/page 1.PNG"],
)
def test_an_image_names_the_stimulus(message):
    stimulus = trial(message).recordings[0].stimulus
    assert (stimulus.name, stimulus.areas) == ("page 1", None)


def test_each_area_file_starts_a_screen():
    first = [
        r"MSG 1001 !V IAREA FILE ..\aoi\a.ias",
        "MSG 1001 !V IMGLOAD FILL a.png",
        fixation(1000, 1),
    ]
    second = [
        "MSG 1600 !V IAREA FILE aoi/b.ias",
        "MSG 1600 !V IMGLOAD FILL b.png",
        fixation(1610, 3),
    ]
    contents = read("MSG 1 TRIALID t", block(1000, *first, fixation(1300, 2), *second))
    found = [
        (recording.trial, recording.area_file, recording.stimulus.name)
        for recording in contents.recordings
    ]
    assert found == [("t", "a.ias", "a"), ("t (screen 2)", "b.ias", "b")]
    assert fixation_xs(contents) == [[1, 2], [3]]
