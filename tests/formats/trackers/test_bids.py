import json

import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile
from gazelens.formats.trackers import bids
from gazelens.formats.unpacking import unpack
from tests.formats.exports import recordings, table, together

RUN = "sub-01/beh/sub-01_task-read"
EYE = f"{RUN}_recording-eye1"
PHYSIO = {
    "Columns": ["timestamp", "x_coordinate", "y_coordinate"],
    "SamplingFrequency": 10,
    "RecordedEye": "left",
    "timestamp": {"Units": "ms"},
}
EVENTS = {"Columns": ["onset", "duration", "trial_type", "message"], "OnsetSource": "timestamp"}
DATASET = {
    f"{EYE}_physio.tsv": "5000|10|20\n5100|30|40\n5200|n/a|n/a\n5300|70|80\n",
    f"{EYE}_physio.json": json.dumps(PHYSIO),
    f"{EYE}_physioevents.tsv": "5000|0.25|fixation|n/a\n5250|0|n/a|go\n5300|0.125|fixation|n/a\n",
    f"{EYE}_physioevents.json": json.dumps(EVENTS),
}


def read_all(changes=None, **hints):
    texts = {name: text for name, text in (DATASET | (changes or {})).items() if text}
    return [r for file in together(texts).values() for r in recordings(bids, file, **hints)]


def test_the_recording_comes_once_with_positions_from_its_samples():
    [recording] = read_all({"dataset_description.json": '{"BIDSVersion": "1.11"}', "README": "Hi"})
    assert (recording.reader, recording.eye, recording.messages) == ("01", "left", [(5250, "go")])
    assert recording.fixations.duration.tolist() == [250, 125]
    assert (recording.fixations.x.tolist(), recording.samples) == ([20, 70], None)


def test_without_events_there_are_samples():
    [recording] = read_all({f"{EYE}_physioevents.tsv": None})
    np.testing.assert_equal(recording.samples.x, [10, 30, np.nan, 70])


def test_sidecars_are_inherited_and_the_nearer_one_wins():
    inherited = {"task-read_physio.json": json.dumps(PHYSIO)}
    [recording] = read_all(inherited | {f"{EYE}_physio.json": '{"RecordedEye": "right"}'})
    assert (recording.eye, len(recording.fixations)) == ("right", 2)


def test_a_missing_time_unit_follows_from_the_sampling_frequency():
    [recording] = read_all({f"{EYE}_physio.json": json.dumps(PHYSIO | {"timestamp": {}})})
    assert recording.fixations.onset.tolist() == [5000, 5300]


def test_onsets_can_count_rows():
    changes = {
        f"{EYE}_physioevents.json": json.dumps(EVENTS | {"OnsetSource": "n/a"}),
        f"{EYE}_physioevents.tsv": "3|0.1|fixation|n/a\n",
    }
    assert read_all(changes)[0].fixations.onset.tolist() == [5300]


@pytest.mark.parametrize(("eye", "used"), [(None, "left"), ("left", "left"), ("right", "right")])
def test_only_one_of_two_eyes_is_imported(eye, used):
    other = {
        f"{RUN}_recording-eye2_physio.tsv": "5000|1|2\n5100|n/a|n/a\n",
        f"{RUN}_recording-eye2_physio.json": json.dumps(PHYSIO | {"RecordedEye": "right"}),
    }
    assert [recording.eye for recording in read_all(other, eye=eye)] == [used]


def test_task_events_split_the_run_by_stimulus():
    changes = {
        f"{RUN}_events.tsv": "onset|duration|stim_file\n1|n/a|x/a.png\n1.25|1|x/b.png\n",
        f"{EYE}_physio.json": json.dumps(PHYSIO | {"StartTime": 1}),
    }
    actual = [(r.stimulus.name, r.fixations.onset.tolist()) for r in read_all(changes)]
    assert actual == [("a.png", [5000]), ("b.png", [5300])]


def with_origin(*origin):
    shown = {"StimulusPresentation": {"ScreenResolution": [800, 600], "ScreenOrigin": origin}}
    return {f"{RUN}_events.json": json.dumps(shown)}


@pytest.mark.parametrize(
    ("origin", "y_axis", "point"),
    [
        (["bottom", "left"], None, [20, 570]),
        (["center", "center"], "up", [420, 270]),
        (["center", "center"], "down", [420, 330]),
    ],
)
def test_positions_move_to_the_top_left(origin, y_axis, point):
    fixations = read_all(with_origin(*origin), y_axis=y_axis)[0].fixations
    assert [fixations.x[0], fixations.y[0]] == point


def test_from_the_middle_the_direction_of_y_is_asked():
    files = together(DATASET | with_origin("center", "center")).values()

    def asked(hints):
        return {name for file in files for name in bids.read(file, hints).questions}

    assert asked(Hints()) == {"y_axis"} and not asked(Hints(y_axis="up"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("physio.json", None, r"Add sub-01_task-read_recording-eye1_physio\.json"),
        ("physioevents.json", None, r"Add sub-01_task-read_recording-eye1_physioevents\.json"),
        ("physio.tsv", None, "table of samples is missing"),
        ("physio.json", '{\n"Columns": ]', r"physio\.json, line 2: it is not JSON"),
        ("physio.json", "[" * 9999, "not a JSON object"),
        ("physio.json", '{"Columns": 3}', "no list of Columns"),
        ("physio.json", json.dumps(PHYSIO | {"x_coordinate": {"Units": "deg"}}), "to pixels"),
        ("physio.tsv", "1|2|3|4\n", "line 1: this row has 4 cells for 3 columns"),
    ],
    ids=range(8),
)
def test_what_is_missing_is_named(name, text, message):
    with pytest.raises(BadFile, match=message):
        read_all({f"{EYE}_{name}": text})


def test_other_signals_are_left_out_and_other_tables_left_alone():
    pulse = {f"{RUN}_physio.tsv": "1\n", f"{RUN}_physio.json": '{"Columns": ["cardiac"]}'}
    contents = bids.read(together(pulse)[f"{RUN}_physio.tsv"], Hints())
    assert (contents.recordings, len(contents.warnings)) == ([], 1)
    assert not bids.recognises(table("onset|duration\n", "sub-01_events.tsv"))


def test_the_real_example(real_data, tmp_path):
    paths = [path for path in (real_data / "bids").rglob("*") if path.is_file()]
    files = unpack([(str(path.relative_to(real_data)), path) for path in paths], tmp_path)
    [recording] = [r for file in files for r in recordings(bids, file, samples=True)]
    assert (len(recording.fixations), len(recording.samples), recording.eye) == (3, 51, "left")
    assert recording.fixations.duration.sum() == pytest.approx(4700)
    assert recording.fixations.x[0] == pytest.approx(recording.samples.x[3:21].mean())
