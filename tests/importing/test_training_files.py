"""Texts with their answers and no gaze, as people keep them for training."""

import json

import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.reading import read_file

TEXT = "Ann took the red ferry."
RECORDS = [
    {"text": "A warm and clever café.", "label": 1, "split": "train", "Article": "Diner"},
    {"text": "Dull from first to last.", "label": ["cold", "slow"], "split": None},
]


def read(content, **hints):
    return read_file(InputFile.of("own.csv", content.encode()), Hints(**hints))


def questions(header, *rows, **hints):
    lines = [f"{TEXT},Question {n}?,{row}" for n, row in enumerate(rows)]
    contents = read("\n".join([f"passage,question,{header}", *lines]), **hints)
    messages = [*contents.questions.values(), *contents.warnings]
    return [item.variables.get("right_choice") for item in contents.items], messages


@pytest.mark.parametrize(
    "content", [json.dumps(RECORDS, indent=1), "\r\n".join(map(json.dumps, RECORDS))]
)
def test_json_records_are_a_table(content):
    first, second = read(content).items
    assert (first.text.content, first.labels) == (RECORDS[0]["text"], ("1",))
    assert (first.variables["split"], first.variables["article"]) == ("train", "Diner")
    assert second.labels == ("cold", "slow") and "split" not in second.variables


def test_records_with_options_are_not_taken_for_squad():
    record = json.dumps(
        {"context": TEXT, "question": "Who?", "options": ["Bo", "Ann"], "answer": "B"}
    )
    item = read(f"{record}\n{record}").items[0]
    assert (item.choices, item.variables["right_choice"]) == (("Bo", "Ann"), 1)
    with pytest.raises(BadFile, match="line 3: a record is not an object"):
        read(f"{record}\n{record}\n7")
    with pytest.raises(BadFile, match="line 1: it is not valid JSON"):
        read(f"// exported\n{record}\n{record}")


@pytest.mark.parametrize(
    ("header", "rows", "right"),
    [
        ("A,B,C,answer", ["x,y,z,C", "x,y,z,(a)"], [2, 0]),
        ("A,B,C,answer", ["x,N/A,z,C"], [2]),
        ("choices,answer", ["x|y|z,Z", "x|y|z,y"], [2, 1]),
        ("choices,answer", ["b|a|c,A", "x|y|z,B"], [0, 1]),
        ("answer0,answer1,answer2,label", ["x,y,z,0", "x,y,z,2"], [0, 2]),
        ("choice1,choice2,choice3,correct", ["2,4,6,2", "x,y,z,3"], [1, 2]),
        ("choices,answer", ["2|4|6,2", "3|1|2,1"], [0, 1]),
    ],
)
def test_the_right_option_is_read_one_way_for_a_whole_column(header, rows, right):
    assert questions(header, *rows) == (right, [])


def test_an_answer_that_is_in_doubt_marks_no_option():
    right, [warning] = questions("choices,answer", "x|y|z,1", "x|y|z,2")
    assert right == [None, None] and "--index-base" in warning
    assert questions("choices,answer", "x|y|z,1", "x|y|z,2", index_base=1) == ([0, 1], [])
    right, [warning] = questions("choices,answer", "x|y|z,y", "x|y|z,w")
    assert right == [1, None] and "line 3" in warning


def test_a_question_asked_twice_is_two_items_and_a_correction_moves_the_right_option(lab):
    header, row = "passage,question,choices,answer\n", f"{TEXT},Which is true?,"
    lab.add(lab.write("a.csv", f"{header}{row}red|blue,A\n{row}car|ferry,B\n"))
    lab.add(lab.write("b.csv", f"{header}{row}blue|red,B\n"))
    tasks = [(item.choices, item.variables["right_choice"]) for item in lab.corpus()[1].values()]
    assert tasks == [(("blue", "red"), 1), (("car", "ferry"), 1)]


def test_files_named_for_their_splits_give_them(lab):
    names = ("my_train.txt", "my-valid.txt", "test.txt")
    files = [lab.write(name, f"__label__{n}\tThis is text {n}.\n") for n, name in enumerate(names)]
    lab.add(*files)
    splits = {item.labels[0]: item.variables["split"] for item in lab.corpus()[1].values()}
    assert splits == {"0": "train", "1": "dev", "2": "test"}
    lab.add(files[2], corpus="alone")
    assert [item.variables for item in lab.corpus("alone")[1].values()] == [{}]
