"""What each kind of table means."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gazelens.formats import tables
from gazelens.formats.contents import NO_AREA, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables import ROLES, UnclearTable
from gazelens.formats.tables.kinds import trials

NAN = np.nan


def read(*lines, name="anna.csv", **hints):
    file = InputFile.of(name, "\n".join(lines).encode())
    assert tables.recognises(file)
    return tables.read(file, Hints(**hints))


def durations(contents):
    return [recording.fixations.duration.tolist() for recording in contents.recordings]


def test_a_fixation_table_with_everything():
    contents = read(
        "Subject,Trial,Item,Sentence,Cond,Response,Accuracy,Start,Dur,X,Y,WordNum,Word,rt,code,sac",
        "s1,7,4,The cat sat.,easy,yes,1,0,200,10,5,2,cat,1.5,007,3",
        "s1,7,4,The cat sat.,easy,yes,1,230,250,90,6,,,1.5,007,4",
        "s1,7,4,The cat sat.,easy,yes,1,500,180,50,7,3,sat.,1.5,007,5",
        "s2,1,4,The cat sat.,hard,no,0,0,300,11,8,2,cat,2,012,3",
    )
    first, second = contents.recordings
    assert contents.format == "fixation-table"
    assert contents.warnings == ["These columns were not kept: sac."]
    assert (first.reader, first.trial, first.index) == ("s1", "7", 1)
    assert (first.condition, first.response, first.correct) == ("easy", "yes", True)
    assert (first.variables, second.correct) == ({"Trial": 7, "rt": 1.5, "code": "007"}, False)
    assert first.fixations.onset.tolist() == [0, 230, 500]
    assert first.fixations.area.tolist() == [1, NO_AREA, 2]
    stimulus = first.stimulus
    assert (stimulus.name, stimulus.content, stimulus.partial) == ("4", "The cat sat.", True)
    assert (stimulus.areas.ids.tolist(), stimulus.areas.labels) == ([1, 2], ["cat", "sat."])
    guess = contents.guess
    assert (guess.kind, guess.time_unit, guess.index_base) == ("fixations", "ms", 1)
    assert guess.columns.keys() == ROLES["fixations"].keys()
    assert (guess.columns["duration"], guess.first_rows[0][0]) == ("Dur", "s1")


@pytest.mark.parametrize(
    ("lines", "base"),
    [
        (["word_id,word,text", "1,cat,The cat sat", "2,sat,The cat sat"], 0),
        (["word_id,word", "0,The", "1,cat"], 0),
        (["word_id,word", "0,#N/A", "1,The"], 1),
        (["word_id", "2", "1"], 1),
    ],
)
def test_the_index_base_follows_the_labels(lines, base):
    rows = [f"{lines[0]},fixation_duration", *(f"{line},200" for line in lines[1:])]
    assert read(*rows).guess.index_base == base
    written = int(lines[2].split(",")[0])
    assert read(*rows, index_base=1 - base).recordings[0].fixations.area[1] == written - 1 + base


@pytest.mark.parametrize(
    ("header", "rows", "hints"),
    [
        ("start,duration", ["1,0.215", "1.25,0.3"], {}),
        ("start,duration", ["1000000,215000", "1250000,300000"], {}),
        ("start,duration", ["1,215", "1.25,300"], {}),
        ("start,duration", ["1,215", "1.25,300"], {"time_unit": "ms"}),
        ("start [s],end [s]", ["1,1.215", "1.25,1.55"], {}),
    ],
)
def test_times_become_milliseconds(header, rows, hints):
    contents = read(f"{header},x,y", *(f"{row},50,60" for row in rows), **hints)
    assert durations(contents) == [[215, 300]]
    assert contents.recordings[0].fixations.onset.tolist() == [1000, 1250]


def test_an_implausible_unit_is_obeyed_with_a_warning():
    contents = read("duration,x", "200,50", time_unit="s")
    assert durations(contents) == [[200_000]]
    assert "implausible as seconds" in contents.warnings[0]


@pytest.mark.parametrize(
    ("column", "cells"),
    [("fix_index", "1 2 1 1"), ("start", "5 300 20 10"), ("item", "a a b a")],
)
def test_trials_are_derived_with_a_warning(column, cells):
    rows = [f"{cell},{200 + n},50" for n, cell in enumerate(cells.split())]
    contents = read(f"{column},duration,x", *rows)
    assert durations(contents) == [[200, 201], [202], [203]]
    assert [(recording.reader, recording.trial) for recording in contents.recordings] == [
        ("anna", n) for n in "123"
    ]
    assert "no trial column" in contents.warnings[0]


def test_sorted_rows_are_one_trial_but_a_reused_number_is_two():
    header = "trial,start,duration,x"
    assert durations(read(header, "1,300,201,5", "1,0,200,5", "1,600,202,5")) == [[200, 201, 202]]
    contents = read(header, "1,0,200,5", "1,300,201,5", "1,10,202,5")
    assert [recording.trial for recording in contents.recordings] == ["1", "1-2"]
    assert "same trial number" in contents.warnings[0]


def test_eyes_are_never_pooled():
    rows = ["trial,eye,duration,x", "1,L,200,5", "1,R,204,6", "1,L,300,7", "1,R,304,8", "2,L,9,9"]
    contents = read(*rows)
    assert (durations(contents), contents.recordings[0].eye) == ([[200, 300], [9]], "left")
    contents = read(*rows, eye="right")
    assert durations(contents) == [[204, 304], [9]]
    assert [recording.eye for recording in contents.recordings] == ["right", "left"]
    assert contents.notes == {"rows of the other eye left out": 2}


def test_fixations_that_overlap_in_time_are_refused():
    with pytest.raises(UnclearTable, match="overlap in time"):
        read("time,duration,x,y", *(f"{4 * n},200,50,60" for n in range(20)))


def test_only_the_fixations_of_an_event_table_count():
    contents = read("name,duration,x", "fixation,200,5", "saccade,30,", "fixation,,5")
    assert durations(contents) == [[200]]
    assert sum(contents.notes.values()) == 2


def test_shares_of_the_screen_need_its_size():
    rows = ["duration,x,y", "200,0.25,0.5"]
    assert "--screen" in read(*rows, origin="top-left").questions["screen"]
    fixations = read(*rows, screen=(800, 600), origin="top-left").recordings[0].fixations
    assert (fixations.x[0], fixations.y[0]) == (200, 300)
    assert "degrees" in read("duration,x_deg,y_deg", "200,3.5,2").questions["pixels_per_degree"]


def test_pages_are_screens_or_part_of_the_text_id():
    header = "trial,item,page,word_id,duration,x"
    (whole,) = read(header, "1,a,1,1,200,5", "1,a,2,2,200,5").recordings
    assert whole.fixations.screen.tolist() == [1, 2]
    paged = read(header, "1,a,1,1,200,5", "1,a,2,1,200,5").recordings
    assert [recording.stimulus.name for recording in paged] == ["a-1", "a-2"]


def test_data_viewer_reports_agree_on_trials_and_keep_their_ids():
    fixations = read(
        "TRIAL_LABEL\tspeechid\tparagraphid\tCURRENT_FIX_DURATION\tCURRENT_FIX_LABEL\t"
        "CURRENT_FIX_INTEREST_AREA_ID\tCURRENT_FIX_INTEREST_AREA_DATA",
        "Trial: 3\t9\t-1\t200\tFixation: 40 ms\t2\t[STATIC, RECTANGLE, 1.0, 2.0, 3.5, 4.0]",
        "Trial: 3\t9\t-1\t210\tFixation: 270 ms\t.\t.",
    )
    areas = read(
        "Trial_Index_\tTRIAL_INDEX\tIA_ID\tIA_LABEL\tIA_FIRST_RUN_DWELL_TIME\tIA_SKIP",
        "8\t3\t1\tA\t.\t1",
        "8\t3\t2\tcat\t200\t0",
    )
    assert (fixations.format, areas.format) == ("dataviewer-fixations", "dataviewer-areas")
    (fixated,), (measured,) = fixations.recordings, areas.recordings
    assert (fixated.trial, measured.trial, fixated.stimulus.name) == ("3", "3", "9--1")
    assert (fixated.fixations.onset.tolist(), fixated.fixations.area.tolist()) == (
        [40, 270],
        [2, NO_AREA],
    )
    assert fixated.stimulus.areas.boxes.tolist() == [[1, 2, 3.5, 4]]
    assert measured.stimulus.areas.ids.tolist() == [1, 2]
    assert measured.measures["first_run_time"].tolist() == [0, 200]
    assert measured.measures["skipping"].tolist() == [1, 0]


def test_interest_periods_are_not_pooled():
    rows = ["TRIAL_INDEX,IP_LABEL,IA_ID,IA_DWELL_TIME", "1,all,1,400", "1,early,1,200"]
    assert [recording.trial for recording in read(*rows).recordings] == ["1-all", "1-early"]


def test_an_unclear_table_carries_its_guess_and_hints_settle_it():
    rows = ["wer,satz,teil,nummer,dauer", "a,1,x,1,200", "a,1,x,2,300"]
    with pytest.raises(UnclearTable, match="--kind") as raised:
        read(*rows)
    assert raised.value.guess.header == rows[0].split(",")
    with pytest.raises(UnclearTable, match="--column duration=NAME"):
        read(*rows, kind="fixations")
    columns = {"reader": "WER", "text_id": "satz+teil", "area": "nummer", "duration": "dauer"}
    contents = read(*rows, columns=columns)
    assert (contents.recordings[0].stimulus.name, durations(contents)) == ("1-x", [[200, 300]])
    again = read(*rows, kind=contents.guess.kind, columns=contents.guess.columns)
    assert again.guess == contents.guess
    with pytest.raises(UnclearTable, match="no column 'wo'"):
        read(*rows, columns={**columns, "x": "wo"})
    with pytest.raises(BadFile, match="no role 'dauer'"):
        read(*rows, columns={"dauer": "duration"})


def test_a_table_without_a_header_can_be_mapped():
    rows = ["50,60,200", "90,61,250"]
    with pytest.raises(UnclearTable):
        read(*rows)
    assert durations(read(*rows, columns={"x": "column 1", "duration": "column 3"})) == [[200, 250]]


def test_a_role_can_be_switched_off():
    contents = read("subject,duration,x", "maths,200,5", columns={"reader": None})
    recording = contents.recordings[0]
    assert (recording.reader, recording.variables) == ("anna", {"subject": "maths"})


def test_one_duration_for_each_word_is_not_taken_for_fixations():
    rows = ["word_id,duration", *(f"{n},250" for n in range(30))]
    with pytest.raises(UnclearTable, match="--kind measures"):
        read(*rows)
    assert read(*rows, columns={"total_time": "duration"}).format == "measure-table"


def test_samples_of_two_eyes():
    rows = [
        "timestamp,left_x,left_y,right_x,right_y",
        *("5.000,10.5,20,.,.", "5.002,0,0,31,41", "5.004,12,22,.,.", "5.006,13,23,.,."),
        *("0.000,.,.,33,43", "0.002,.,.,34,44"),
    ]
    contents = read(*rows)
    first, second = contents.recordings
    assert (contents.format, contents.guess.time_unit) == ("sample-table", "s")
    assert (first.eye, second.eye) == ("right", "right")
    first, second = read(*rows, eye="left").recordings
    assert (first.eye, second.eye) == ("left", "right")
    assert first.samples.time.tolist() == [5000, 5002, 5004, 5006]
    assert_array_equal(first.samples.x, [10.5, NAN, 12, 13])


def test_samples_between_trials_and_invalid_ones():
    contents = read("trial,t,x,y,valid", ",0,5,5,1", "1,4,6,6,0", "1,8,7,7,1")
    assert_array_equal(contents.recordings[0].samples.y, [NAN, 7])
    assert contents.notes["rows outside any trial left out"] == 1


def test_skipped_words_are_zero_and_gaps_stay_unknown():
    header = "word,nFixations,TRT,GD"
    (blank,) = read(header, "null,NA,,", "nan,2,400,", "None,1,,200").recordings
    assert (blank.stimulus.areas.labels, blank.stimulus.partial) == (["null", "nan", "None"], False)
    assert_array_equal(blank.measures["fixation_count"], [0, 2, 1])
    assert_array_equal(blank.measures["total_time"], [0, 400, NAN])
    assert_array_equal(blank.measures["gaze_duration"], [0, 0, 200])
    (zeros,) = read(header, "a,0,.,.", "b,0,.,.", "c,.,.,.", "d,1,200,200").recordings
    assert_array_equal(zeros.measures["total_time"], [0, 0, NAN, 200])


def test_measures_are_ordered_by_word_and_split_where_words_come_again():
    header = "item,word_id,word,TRT"
    (one,) = read(header, "1.0,2,b,300", "1.0,1,a,200").recordings
    assert (one.stimulus.name, one.measures["total_time"].tolist()) == ("1", [200, 300])
    assert len(read(header, *["1,1,a,200", "1,2,b,300"] * 2).recordings) == 2
    with pytest.raises(UnclearTable, match=r"more than one row in a trial \(line 3\)"):
        read(header, "1,1,a,200", "1,1,a,210", "1,2,b,300")


def test_punctuation_under_a_neighbours_number_stays_in_its_trial():
    rows = ["0,a,200", "1,b,0", "2,c,0", "3,d,0", "5,.,0", "5,.,0", "4,..,0", "5,e,300"]
    (recording,) = read("word_id,word,TRT", *rows).recordings
    assert recording.stimulus.areas.ids.tolist() == list(range(8))


def test_words_with_their_occurrence_number():
    (recording,) = read("word_id,TRT", "to_0,200", "be_0,nan", "to_1,100").recordings
    assert recording.stimulus.areas.labels == ["to", "be", "to"]


@pytest.mark.parametrize(
    "lines",
    [
        ["WordID,Word,x1_pos,y1_pos,x2_pos,y2_pos,b_x1,b_y1,b_x2,b_y2", "1, a,9,9,9,9,1,2,4,6"],
        ["text,x,y,width,height", " a,1,2,3,4"],
        ["label,x0,y0,x1,y1", " a,1,2,4,6"],
        ["word,x1,y1,x2,y2", " a,1,2,4,6"],
    ],
)
def test_word_boxes(lines):
    contents = read(*lines, name="in/tale.region.csv")
    (stimulus,) = contents.stimuli
    assert (contents.format, stimulus.name, stimulus.areas.labels) == ("area-table", "tale", [" a"])
    assert (stimulus.areas.ids.tolist(), stimulus.areas.boxes.tolist()) == ([0], [[1, 2, 4, 6]])


@pytest.mark.parametrize(
    ("row", "message"),
    [("2,b,5,2,4,6", "end before it starts"), ("2,b,,2,4,6", "no complete box")],
)
def test_faulty_boxes(row, message):
    with pytest.raises(BadFile, match=f"line 3: .*{message}"):
        read("word_id,word,left,top,right,bottom", "1,a,1,2,4,6", row)


def test_questions_share_their_text():
    contents = read(
        "id,context,question,answer,answer_start,level",
        "q1,A cat saw a cat.,Who saw?,cat,2,1",
        "q2,A cat saw a cat.,Whom?,cat,12,2",
        "q3,A cat saw a cat.,Which?,cat,,2",
    )
    first, second, third = contents.items
    assert first.text is second.text is third.text
    assert [item.answer_spans for item in contents.items] == [((2, 5),), ((12, 15),), ()]
    assert (second.key, second.question, second.variables) == ("q2", "Whom?", {"level": 2})
    assert "line 4" in contents.warnings[0]


def test_labels_choices_and_references():
    (item,) = read(
        "text_id,text,labels,option_a,option_b,answer,summary",
        '3,It was fine.,calm;short,good,bad,B,"Fine; short."',
    ).items
    assert (item.key, item.labels, item.choices) == ("3", ("calm", "short"), ("good", "bad"))
    assert (item.references, item.variables) == (
        ("Fine; short.",),
        {"right_choice": 1, "answer": "B"},
    )


def test_answer_offsets_must_lie_in_the_text():
    header = "text,answer_start,answer_end"
    assert read(header, "A b c,2,3").items[0].answer_spans == ((2, 3),)
    with pytest.raises(BadFile, match="line 2: '9'"):
        read(header, "A b c,2,9")


def test_different_texts_never_share_a_key():
    contents = read("text_id,text", "1,A b c", "1,D e f", "1-2,G h i", "2,")
    assert [item.text.key for item in contents.items] == ["1", "1-2", "1-2-2"]
    assert len(contents.warnings) == 2


def test_one_column_of_texts_and_labelled_lines():
    items = read("sentence", "One, two, three.", '"Four, five six."').items
    assert [item.text.content for item in items] == ["One, two, three.", "Four, five six."]
    (item,) = read('__label__4\t"So" good , really').items
    assert (item.key, item.labels, item.text.content) == ("anna-1", ("4",), '"So" good , really')


def test_a_text_that_is_too_long(monkeypatch):
    monkeypatch.setattr(trials, "MAX_TEXT_CHARACTERS", 6)
    with pytest.raises(BadFile, match=r"line 3: .* more than 6 characters"):
        read("id,text", "1,A b c", "2,A b c d")
