"""Tables that could be read to a wrong result without any error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.reading import read_file
from gazelens.formats.tables.columns import imported
from tests.formats.test_tables import durations, read

NAN = np.nan


def read_any(*lines, name="data.txt", scale=None, **hints):
    file = InputFile.of(name, "\n".join(lines).encode())
    return read_file(file, Hints(**hints).with_scale(scale))


def test_any_number_per_word_is_a_measure():
    contents = read(
        "subject,item,list,position,word,RT,N400 (µV),correct,marked,group,pos_tag,line_nr",
        "s1,4,2,2,owls,-999,-1,1,TRUE,3,NOUN,1",
        "s1,4,2,1,Two,310,-2.5,0,FALSE,4,NUM,1",
        "s1,4,2,3,call,0,,1,FALSE,Inf,VERB,2",
    )
    (recording,) = contents.recordings
    expected = {
        "RT": [310, NAN, 0],
        "N400_µV": [-2.5, -1, NAN],
        "correct_reported": [0, 1, 1],
        "marked": [0, 1, 0],
        "group_reported": [4, 3, NAN],
    }
    np.testing.assert_equal(dict(recording.measures), expected)
    assert recording.variables == {"list": 2}
    assert contents.warnings[-1] == "These columns were not kept: pos_tag, line_nr."


def test_a_large_table_keeps_the_measures_that_are_named(monkeypatch):
    monkeypatch.setattr(imported, "MAX_IMPORTED_VALUES", 2)
    rows = ["item,word,cloze,rating,age", "1,a,0.5,3,5", "1,b,0.1,4,6"]
    contents = read(*rows)
    assert list(contents.recordings[0].measures) == ["cloze"]
    assert contents.warnings[-1].endswith("not kept: rating, age.")
    chosen = read(*rows, columns={"values": "rating+age"})
    assert list(chosen.recordings[0].measures) == ["rating", "age"]


def test_words_without_numbers_are_texts():
    items = read("word,zone,item", "owls,2,1", "Two,1,1", "Rain,1,2").items
    assert {item.key: item.text.content for item in items} == {"1": "Two owls", "2": "Rain"}


def test_a_column_that_is_named_for_gaze_does_not_concern_a_table_of_texts():
    (item,) = read("id,text", "1,Two owls call.", columns={"label": "word_lex"}).items
    assert item.text.content == "Two owls call."


def test_the_words_may_stand_in_a_column_of_ids():
    (recording,) = read("item,word,word_ID,RT", "1,0,Two,300", "1,1,owls,310").recordings
    assert recording.stimulus.areas.labels == ["Two", "owls"]


@pytest.mark.parametrize("column", ["session", "Durchgang"])
def test_two_sessions_on_one_clock_stay_apart(column):
    rows = ["s1,1,1,0,200,50", "s1,1,1,250,201,90", "s1,2,1,90000,202,50", "s1,2,1,90250,203,90"]
    contents = read(f"subject,{column},trial,start,duration,x", *rows)
    assert durations(contents) == [[200, 201], [202, 203]]
    assert [recording.variables[column] for recording in contents.recordings] == [1, 2]


def test_a_trial_number_that_comes_back_is_another_trial_but_a_pause_is_not():
    header = "trial,start,duration,x"
    rows = ["1,0,200,50", "2,5000,201,50", "1,9000,202,50", "1,19000,203,90"]
    assert durations(read(header, *rows)) == [[200], [201], [202, 203]]


def test_sessions_that_number_their_own_texts():
    rows = ["a,1,1,Two,200", "a,1,2,owls,210", "b,1,1,Rain,220", "b,1,2,fell,230"]
    contents = read("expt,item,word_id,word,TRT", *rows)
    assert [recording.stimulus.name for recording in contents.recordings] == ["a-1", "b-1"]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("item,word_id,TRT", ["1,1,200", "1,2,210"]),
        ("item,word,TRT", ["1,Two,200", "1,owls,210"]),
        ("item,word_id,fixation_duration", ["1,1,200", "1,3,210"]),
        ("item,duration,x,y", ["1,200,150,300", "1,210,400,300"]),
        ("trial,start,duration,x", ["1,0,200,150", "1,300,210,400"]),
    ],
)
def test_two_people_under_an_unknown_name_are_asked_for(header, rows):
    lines = [f"Teilnehmer,{header}", *(f"{reader},{row}" for reader in (17, 18) for row in rows)]
    assert "--column reader=Teilnehmer" in read(*lines).questions["reader"]
    named = read(*lines, columns={"reader": "Teilnehmer"})
    assert [recording.reader for recording in named.recordings] == ["17", "18"]
    assert not named.questions and not read(*lines, columns={"reader": None}).questions


def test_one_person_s_variables_are_not_asked_about():
    rows = [f"{item},{item % 2},{word},200" for item in range(4) for word in ("a", "b")]
    assert not read("item,frame,word,TRT", *rows).questions


def boxes(lines, step=100):
    return [
        f"{word},{500 + step * n},{50 * line},{590 + step * n},{50 * line + 40}"
        for line, words in enumerate(lines)
        for n, word in enumerate(words.split())
    ]


def labels(rows):
    return " ".join(read("word,left,top,right,bottom", *rows).stimuli[0].areas.labels)


@pytest.mark.parametrize(
    ("lines", "step"),
    [
        (["Two owls call", "over the", "dark barn tonight"], 100),
        (["שני ינשופים", "קוראים בלילה"], -100),
    ],
)
def test_boxes_are_put_in_reading_order(lines, step):
    rng = np.random.default_rng(3)
    for _ in range(20):
        shuffled = rng.permutation(boxes(lines, step)).tolist()
        assert labels(shuffled) == " ".join(lines)


def test_two_columns_of_boxes_stay_as_they_are():
    rows = ["a,0,0,90,40", "b,0,50,90,90", "c,300,0,390,40", "d,300,50,390,90"]
    assert labels(rows) == "a b c d"


def test_a_word_in_another_script_keeps_its_direction():
    rows = ["עיר,400,0,490,40", "New,200,0,290,40", "York,300,0,390,40", "היא,0,0,90,40"]
    assert labels(sorted([*rows, "של,-100,0,-10,40"])) == "עיר New York היא של"


@pytest.mark.parametrize(
    ("position", "hints"),
    [
        ("-200,100", {"origin": "centre", "y_axis": "up"}),
        ("-5,-2.5", {"origin": "centre", "y_axis": "down", "position_unit": "deg"}),
        ("200,400", {"origin": "bottom-left"}),
        ("0.25,0.3333333333", {"y_axis": "down"}),
        ("-0.5,0.3333333333", {"position_unit": "norm"}),
        ("-0.3333333333,0.1666666667", {"position_unit": "height"}),
    ],
)
def test_positions_become_pixels_from_the_top_left(position, hints):
    contents = read_any("duration,x,y", f"200,{position}", scale=40, screen=(800, 600), **hints)
    fixations = contents.recordings[0].fixations
    assert_allclose([fixations.x[0], fixations.y[0]], [200, 200])
    assert not contents.questions


@pytest.mark.parametrize(
    ("xs", "y", "asked"),
    [
        ("-8.5 -3.5 4.5", 0.5, {"position_unit", "origin"}),
        ("-300 -120 80", 40, {"origin"}),
        ("0.2 0.4 0.6", 0.3, {"origin"}),
        ("-1 -1 300", 200, set()),
    ],
)
def test_what_positions_leave_open_is_asked(xs, y, asked):
    rows = [f"200,{x},{y}" for x in xs.split()]
    assert read("duration,x,y", *rows, screen=(800, 600)).questions.keys() == asked


def test_pupil_labs_counts_from_the_bottom_and_its_lost_samples_stay_lost():
    rows = ["gaze_timestamp,norm_pos_x,norm_pos_y", "1.000,0.25,0.75", "1.005,0,0"]
    samples = read(*rows, screen=(800, 600)).recordings[0].samples
    assert_array_equal([samples.x, samples.y], [[200, NAN], [150, NAN]])


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["3 2 17 900 1 0 0 2 4 0 0 210 11 0 240 470"] * 2, "DA1"),
        (["# Columns below this comment are as follows:", "17,ab,Form,1"], "Ibex"),
        (["*** Header Start ***", "VersionPersist: 1"], "E-Prime"),
        (["RECORDING_SESSION_LABEL,FIXATION_COUNT,BLINK_COUNT", "a,30,1"], "trial report"),
        (["TRIAL_INDEX,CURRENT_SAC_AMPLITUDE", "1,2.5"], "saccade report"),
        (["subject,item,TRT", "a,1,3000"], "each row were a whole trial"),
        (["id,source", "1,Owls of the World by Nobody"], "no column's name says"),
        (["12 400 7", "13 388 9 21", "start 5"], "numbers or code"),
        (["library(lme4)", "data <- read.csv(path)", "model <- lmer(time)"], "numbers or code"),
    ],
)
def test_what_is_not_understood_is_refused(lines, message):
    with pytest.raises(BadFile, match=message):
        read_any(*lines)


def test_numbers_can_be_a_text_if_the_user_says_so():
    assert read_any("4711 0815 42", kind="texts").items[0].text.words[1] == "0815"
    assert read_any("In 1984, 1,200,000 of them paid $15.50 each.").format == "text"
    assert read_any("source,summary", "Owls call at night.,Owls call.").items[0].references


def test_a_table_of_boxes_with_a_column_of_shapes():
    header = "aoi_type\taoi\tstart_x\tstart_y\tend_x\tend_y\tword\tline"
    rows = ["0 RECTANGLE\t1.0\t0\t0\t90\t40\tTwo\t1", "0 RECTANGLE\t2.0\t90\t0\t180\t40\towls\t1"]
    assert read_any(header, *rows).stimuli[0].areas.labels == ["Two", "owls"]
    assert read_any("RECTANGLE 1.0 0 0 90 40 Two").stimuli[0].areas.labels == ["Two"]
