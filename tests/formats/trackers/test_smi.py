import numpy as np
import pytest

from gazelens.formats.contents import NO_AREA, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.trackers import smi
from tests.formats.exports import real, recordings, table, together

SAMPLES = """
## [iView]
## Subject:|Ann
## Calibration Area:|1680 1050
Time|Type|Trial|L Raw X [px]|L POR X [px]|L POR Y [px]|R POR X [px]|R POR Y [px]
7000000|MSG|1|# Message: a.bmp
7002000|SMP|1|400.00|10.50|20.00|12.00|22.00
7004000|SMP|1|400.00|0.00|0.00|0.00|0.00
7006000|SMP|1|400.00|11.00|21.00|0.00|0.00
7007000|MSG|1|# Message: b.bmp
7008000|SMP|1|400.00|30.00|40.00|32.00|42.00
7010000|SMP|2|400.00|50.00|60.00|52.00|62.00
"""
EVENTS = """
[iView]
Subject:|Ann

Table Header for Fixations:
Event Type|Trial|Number|Start|End|Duration|Location X|Location Y|Plane|Avg. Pupil Size X

Table Header for User Events:
Event Type|Trial|Number|Start|Description

UserEvent|1|1|1000000|# Message: a.jpg
UserEvent|1|2|1100000|# Message: key
UserEvent|1|3|2000000|# Message: b.jpg
Fixation L|1|1|1200000|1300000|100000|10.50|20.00|-1|9.50
Saccade L|1|1|1300000|1340000|40000|1|2|3|4|5|6|7|8
Fixation L|1|2|2200000|2300000|100000|30.00|40.00|-1|9.50
Fixation R|1|1|1200000|1450500|250500|12.00|22.00|-1|9.00
"""
BEGAZE = b"""[BeGaze]
Subject:,Bo

Table Header for Fixations:
Event Type,Trial,Number,Start,End,Duration,Location X,Location Y,AOI hit,Image,Plane

UserEvent,1,1,900000,# Message: yes, go
Fixation B,1,1,1000000,1100000,100000,10.5,20,cat,a.png,-1
Fixation B,1,2,1200000,1300000,100000,30,40,White Space,a.png,-1
Fixation B,1,3,1400000,1500000,100000,50,60,-,b.png,-1
"""


def test_samples_are_split_by_trial_and_stimulus():
    contents = smi.read(table(SAMPLES), Hints())
    assert (contents.format, contents.screen) == ("smi-samples", (1680, 1050))
    assert [
        (r.reader, r.trial, r.stimulus and r.stimulus.name, r.eye) for r in contents.recordings
    ] == [("Ann", "1", "a.bmp", "left"), ("Ann", "1", "b.bmp", "left"), ("Ann", "2", None, "left")]
    samples = contents.recordings[0].samples
    assert samples.time.tolist() == [7002, 7004, 7006]
    np.testing.assert_equal([samples.x, samples.y], [[10.5, np.nan, 11], [20, np.nan, 21]])


def test_events_are_of_the_eye_with_more_fixation_time_unless_one_is_chosen():
    contents = smi.read(table(EVENTS), Hints())
    [right] = contents.recordings
    assert (right.eye, right.fixations.duration.tolist()) == ("right", [250.5])
    assert "right eye was used" in contents.warnings[0]
    first, second = recordings(smi, table(EVENTS), eye="left")
    assert (first.stimulus.name, first.fixations.onset.tolist()) == ("a.jpg", [1200])
    assert (second.stimulus.name, second.fixations.x.tolist()) == ("b.jpg", [30])
    assert first.messages[:2] == [(1000, "a.jpg"), (1100, "key")]


def test_an_eye_that_was_not_recorded_is_reported():
    contents = smi.read(table(EVENTS.partition("Fixation R")[0]), Hints(eye="right"))
    assert {r.eye for r in contents.recordings} == {"left"}
    assert "the left eye was used" in contents.warnings[0]


def test_begaze_with_commas_images_and_areas():
    first, second = recordings(smi, InputFile.of("e.txt", BEGAZE))
    assert (first.reader, first.stimulus.name, second.stimulus.name) == ("Bo", "a.png", "b.png")
    assert (first.stimulus.areas.labels, first.fixations.area.tolist()) == (["cat"], [0, NO_AREA])
    assert (first.messages, second.messages) == ([(900, "yes, go")], [])


@pytest.mark.parametrize(("samples", "counts"), [(False, [0, 1]), (True, [3, 0])])
def test_both_exports_of_a_recording_count_once(samples, counts):
    files = together({"Ann Samples.txt": SAMPLES, "Ann Events.txt": EVENTS})
    assert [len(recordings(smi, file, samples=samples)) for file in files.values()] == counts


def test_the_camera_image_is_never_taken_for_gaze():
    with pytest.raises(BadFile, match="no gaze on the screen"):
        recordings(smi, table("Time|Type|L Raw X [px]|L Raw Y [px]\n1|SMP|2|3\n"))


def test_times_that_a_spreadsheet_rounded_are_refused():
    with pytest.raises(BadFile, match="line 6: a spreadsheet has rounded"):
        recordings(smi, table(SAMPLES.replace("7002000", "1.62917E+10")))


def test_real_exports(real_data, tmp_path):
    def read(name, **hints):
        [recording] = recordings(smi, real(real_data / "smi" / name, tmp_path), **hints)
        return recording

    left = read("smi_data_1_events.txt")
    assert (len(left.fixations), len(left.messages)) == (11, 12)
    assert left.fixations.duration.sum() == pytest.approx(1414.653)
    assert len(read("smi_data_1_events.txt", eye="right").fixations) == 6
    samples = read("smi_data_1.txt.gz").samples
    assert (len(samples), round(np.median(np.diff(samples.time)))) == (4651, 2)
    short = read("didec_example.txt")
    assert (len(short.samples), len(short.messages)) == (15, 1)
