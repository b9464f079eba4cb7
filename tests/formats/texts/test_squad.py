import json

import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.texts import squad

CONTEXT = "A cat saw a cat and a dog."


def question(key, *answers, **more):
    marked = [{"text": text, "answer_start": start} for text, start in answers]
    return {"id": key, "question": "Who?", "answers": marked, **more}


def document(*questions, context=CONTEXT):
    paragraphs = [{"context": context, "qas": list(questions)}]
    return json.dumps({"data": [{"title": "Pets", "paragraphs": paragraphs}]})


def read(content):
    file = InputFile.of("pets.json", content.encode())
    assert squad.recognises(file)
    return squad.read(file, Hints())


def test_questions_share_a_text_and_keep_each_span_once():
    first, second = read(
        document(
            question("a", ("cat", 12), ("cat", 12), ("a cat", 10)),
            question("a", is_impossible=True),
        )
    ).items
    assert first.text is second.text
    assert (first.text.key, first.key, second.key) == ("Pets-1", "a", "a-2")
    assert (first.question, first.answer_spans) == ("Who?", ((12, 15), (10, 15)))
    assert (second.answer_spans, second.variables["is_impossible"]) == ((), True)


def test_a_wrong_offset_is_mended_only_if_the_answer_is_unique():
    contents = read(document(question("a", ("dog", 3)), question("b", ("cat", 5))))
    assert [item.answer_spans for item in contents.items] == [((22, 25),), ()]
    assert "question b" in contents.warnings[0]


def test_records_one_to_a_line():
    answers = {"text": ["cat"], "answer_start": [2]}
    line = json.dumps({"context": CONTEXT, "question": "Who?", "answers": answers})
    items = read(f"{line}\n{line}\n").items
    assert [(item.key, item.answer_spans) for item in items] == [
        ("pets-1", ((2, 5),)),
        ("pets-1-2", ((2, 5),)),
    ]


def test_characters_that_cannot_be_stored_keep_their_place():
    (item,) = read(document(question("a", ("cat", 3)), context="\ud800\0 cat")).items
    assert (item.text.content, item.answer_spans) == ("\ufffd\ufffd cat", ((3, 6),))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n" + document()[:-3], "line 2: it is not valid JSON"),
        (document(context=None), '"context" is missing'),
        (document(question("a"), 7), "a question after question a"),
        (document(context=" "), "no paragraphs"),
        (document(context="a" * 200_001), "longer than 200,000"),
        ('{"context": 1, "qas": ' + "[" * 100_000, "not valid JSON"),
    ],
    ids=range(6),
)
def test_faults(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


def test_other_json_is_not_recognised():
    assert not squad.recognises(InputFile.of("a.json", b'{"trial_0": {"question": "Who?"}}'))


def test_xquad(real_data):
    contents = read((real_data / "squad/xquad.de.json").read_text(encoding="utf-8"))
    assert len({item.text.key for item in contents.items}) == 240
    assert [len(item.answer_spans) for item in contents.items] == [1] * 1190
    assert not contents.notes
