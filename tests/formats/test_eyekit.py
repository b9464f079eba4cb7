import gzip
import json

import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.eyekit import eyekit
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile


def read(data):
    file = InputFile.of(
        "study.json", data if isinstance(data, bytes) else json.dumps(data).encode()
    )
    assert eyekit.recognises(file)
    return eyekit.read(file, Hints())


def sequence(*fixations):
    return {"__FixationSequence__": fixations or [{"x": 1, "y": 2, "start": 10, "end": 110}]}


def block(text="ab c", **settings):
    """Characters are 12 pixels wide, and the first line's middle is at 96."""
    font = {"position": [500, 100], "font_face": "Courier New", "font_size": 20}
    return {"__TextBlock__": {"text": text, **font, **settings}}


def names(contents):
    return [
        (
            recording.reader,
            recording.trial,
            recording.index,
            recording.stimulus and recording.stimulus.name,
        )
        for recording in contents.recordings
    ]


def test_a_trial_among_the_users_keys():
    fixations = sequence(
        {"x": 5, "y": 6, "start": 300, "end": 450, "pupil_size": 800},
        {"x": 1, "y": 2, "start": 10, "end": 110},
        {"x": 3, "y": 4, "start": 500, "end": 520, "discarded": True},
    )
    trial = {"item": 4, "Condition": "hard", "correct": False, "gaze": fixations, "notes": None}
    contents = read({"people": [{"Subject ID": "s1", "trials": [trial]}]})
    (recording,) = contents.recordings
    assert (recording.reader, recording.stimulus.name) == ("s1", "4")
    assert (recording.condition, recording.correct) == ("hard", False)
    assert set(recording.variables) == {"Subject ID", "item", "Condition", "correct"}
    actual = recording.fixations
    columns = [actual.x, actual.y, actual.onset, actual.duration, actual.pupil]
    np.testing.assert_array_equal(columns, [[1, 5], [2, 6], [10, 300], [100, 150], [np.nan, 800]])
    assert contents.notes == {"fixations marked as discarded, left out": 1}


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (sequence(), [("study", "1", 1, None)]),
        ([sequence(), sequence()], [("study", "1", 1, None), ("study", "2", 2, None)]),
        (
            {"ann": {"a": sequence(), "b": sequence()}, "bo": {"a": sequence()}},
            [("ann", "a", 1, "a"), ("ann", "b", 2, "b"), ("bo", "a", 1, "a")],
        ),
        (
            {"t0": {"participant_id": 0, "passage_id": "a", "fixations": sequence()}},
            [("0", "t0", 1, "a")],
        ),
    ],
)
def test_readers_trials_and_texts_are_named(data, expected):
    assert names(read(data)) == expected


@pytest.mark.parametrize(
    ("kept", "discarded", "onset"),
    [
        ([1, 2, 10, 110], [1, 2, 200, 300, "discarded"], [10]),
        ([1, 2, 10, 110, False], [1, 2, 200, 300, True], [10]),
        ([1, 2, 100], [1, 2, 50, True], None),
    ],
)
def test_fixations_as_lists(kept, discarded, onset):
    actual = read(sequence(kept, discarded)).recordings[0].fixations
    assert actual.duration.tolist() == [100]
    np.testing.assert_equal(actual.onset, onset)


def test_texts_are_named_by_their_keys():
    contents = read({"a": block(), "b": {"title": "B", "body": block()}, "c": {"text": block()}})
    assert [stimulus.name for stimulus in contents.stimuli] == ["a", "b", "c"]
    contents = read({key: {"text": block(), "question": block()} for key in "ab"})
    assert [stimulus.name for stimulus in contents.stimuli] == [
        "a",
        "a/question",
        "b",
        "b/question",
    ]


def test_a_text_beside_its_fixations_belongs_to_them():
    contents = read([{"reader": "r", "text": block(text), "seq": sequence()} for text in "ab"])
    assert [recording.stimulus.content for recording in contents.recordings] == ["a", "b"]
    assert contents.stimuli == []


def test_boxes_tile_the_lines_without_the_markup():
    (stimulus,) = read(block(["[a]{stem}b  [c]", "", "e\u0301"], line_height=40)).stimuli
    assert stimulus.content == "ab  [c]\n\ne\u0301"
    assert stimulus.areas.labels == ["ab", "[c]", "e\u0301"]
    assert stimulus.areas.spans.tolist() == [[0, 2], [4, 7], [9, 11]]
    expected = [[494, 76, 536, 116], [536, 76, 590, 116], [494, 156, 518, 196]]
    assert stimulus.areas.boxes.tolist() == expected


@pytest.mark.parametrize(
    ("text", "settings", "lefts"),
    [
        (["ab c", "de"], {"align": "right"}, [446, 482, 470]),
        (["ab c", "de"], {"align": "center"}, [470, 506, 482]),
        (["ab c", "de"], {"anchor": "center"}, [470, 506, 470]),
        (["ab c", "de"], {"align": "right", "anchor": "left"}, [494, 530, 518]),
        (["אב ג", "דש"], {"right_to_left": True}, [470, 446, 470]),
        (["אב a b ג"], {"right_to_left": True}, [470, 422, 446, 398]),
    ],
)
def test_alignment_and_direction(text, settings, lefts):
    assert read(block(text, **settings)).stimuli[0].areas.boxes[:, 0].tolist() == lefts


@pytest.mark.parametrize(
    ("text", "settings"), [("ab", {"font_face": "Arial"}), ("ab", {"position": None}), ("日本", {})]
)
def test_unknown_widths_give_no_boxes(text, settings):
    contents = read({"a": block(text, **settings)})
    assert (contents.stimuli[0].content, contents.stimuli[0].areas) == (text, None)
    assert "word boxes" in contents.warnings[0]


def test_nul_and_half_a_character_are_not_passed_on():
    contents = read({"a\ud800": block("b\0\udc00")})
    assert (contents.stimuli[0].name, contents.stimuli[0].content) == ("a\ufffd", "b\ufffd")


REFUSED = {
    "line 2: it is not valid JSON": b'{"a":\n{"__TextBlock__": ',
    "comes twice": b'{"a": {"__TextBlock__": {"text": "x"}}, "a": 1}',
    "too deep a nesting|nested more than": b'{"__TextBlock__": 1, "a":' + b"[" * 100_000,
    "fixation 1 of a is damaged": {"a": sequence([1, 2, 30, 20])},
    "fixation 1 of b is damaged": {"b": sequence([1, 2, 30, float("inf")])},
    "fixation 1 of c is damaged": {"c": sequence([10**400, 2, 3, 4])},
    "not a list of fixations": {"__FixationSequence__": 3},
    "a is damaged .font_size": {"a": block(font_size=float("nan"))},
    "longer than": block("a" * (MAX_TEXT_CHARACTERS + 1)),
    "no fixations and no text": {"__FixationSequence__": []},
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(message):
    with pytest.raises(BadFile, match=message):
        read(REFUSED[message])


@pytest.mark.parametrize("content", [b"", b'{"data": []}', b'On "__TextBlock__": a note'])
def test_other_files_are_not_recognised(content):
    assert not eyekit.recognises(InputFile.of("a.json", content))


def test_real_examples(real_data):
    recordings = read((real_data / "eyekit/example_data.json").read_bytes()).recordings
    texts = read((real_data / "eyekit/example_texts.json").read_bytes()).stimuli
    assert [len(recording.fixations) for recording in recordings] == [219, 135, 137]
    assert {recording.stimulus.name for recording in recordings} <= {text.name for text in texts}


def test_real_lines_are_where_the_gold_fixations_lie(real_data):
    texts = {
        stimulus.name: stimulus
        for stimulus in read((real_data / "drift/passages.json").read_bytes()).stimuli
    }
    gold = read(gzip.decompress((real_data / "drift/fixations/gold.json.gz").read_bytes()))
    assert (len(texts), len({recording.reader for recording in gold.recordings})) == (12, 48)
    assert sum(len(recording.fixations) for recording in gold.recordings) == 10_245 - 255
    for recording in gold.recordings:
        boxes = texts[recording.stimulus.name].areas.boxes
        assert set(recording.fixations.y) <= set(boxes[:, 1::2].mean(axis=1))
        assert (boxes[:, 0::2] % 16 == 0).mean() > 0.95
