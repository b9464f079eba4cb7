import numpy as np
import pytest

from gazelens.formats.contents import NO_AREA, Hints
from gazelens.formats.files import BadFile
from gazelens.formats.trackers import tobii
from tests.formats.exports import real, recordings, table, together

PRO_LAB = """
Recording timestamp|Sensor|Participant name|Recording name|Event|Event value|\
Gaze point left X|Gaze point left Y|Gaze point right X|Gaze point right Y|\
Presented Stimulus name|Eye movement type|Gaze event duration|Eye movement type index|\
Fixation point X|Fixation point Y|AOI hit [one - all]|AOI hit [one - cat]|AOI hit [two - dog]
990||Ann|R1|ImageStimulusStart|one||||||||||||
1000|Eye Tracker|Ann|R1|||9.5|20|11|20|one|Fixation|40|1|10.5|20|1|1|-1
1010|Mouse|Ann|R1|||||||||||||||
1020|Eye Tracker|Ann|R1|||9.5|20|||one|Fixation|40|1|10.5|20|1|1|-1
1040|Eye Tracker|Ann|R1|||50|20|52|20|one|Saccade|20|1|||0|0|-1
1060|Eye Tracker|Ann|R1|||90|20|92|20|one|Fixation|20|2|91|20|1|0|-1
1070||Ann|R1|KeyboardEvent|space||||||Fixation|20|2|91|20|||
1080|Eye Tracker|Ann|R1|||30|40|32|40|two|Fixation|40|3|31|40|-1|-1|0
1100|Eye Tracker|Ann|R1|||30|40|32|40|two|Fixation|40|3|31|40|-1|-1|0
1000|Eye Tracker|Bo|R2|||70|80|72|80|two|Fixation|40|1|71|80|-1|-1|1
1020|Eye Tracker|Bo|R2|||70|80|72|80|two|Fixation|40|1|71|80|-1|-1|1
"""
STUDIO = """
Timestamp|GazePointXLeft|GazePointYLeft|ValidityLeft|FixationIndex|Event|Descriptor|\
StimuliName|MediaPosX|MediaPosY|MappedFixationPointX|MappedFixationPointY|FixationDuration|
0|140.5|50|0|0|||No media|0|0|140|50|60|
15|||||ImageStart|a.png|||||||
20|140|50|0|0|||a.png|100|10|40|40|60|
40|-1280|-1024|4|0|||a.png|100|10|40|40|60|
60|90|50|0|1|||a.png|100|10|-10|40|20|
"""
FIXATION_DATA = """
Subject: P7
Screen resolution: 1280 x 1024

FixationIndex|Timestamp|FixationDuration|MappedFixationPointX|MappedFixationPointY|
4|100|250|10|20|
5|350|300|30|40|
"""
SHORT = "{}|Eye movement type|{}|Eye movement type index|Fixation point X{}|Fixation point Y{}\n"


def test_pro_lab_gives_a_recording_for_each_reader_and_stimulus():
    trials = recordings(tobii, table(PRO_LAB))
    assert [(r.reader, r.stimulus.name, r.index) for r in trials] == [
        ("Ann", "one", 1),
        ("Ann", "two", 2),
        ("Bo", "two", 1),
    ]
    first = trials[0].fixations
    assert (first.onset.tolist(), first.duration.tolist()) == ([1000, 1060], [40, 20])
    assert (first.x.tolist(), first.y.tolist()) == ([10.5, 91], [20, 20])
    assert trials[0].messages == [(990, "ImageStimulusStart one"), (1070, "KeyboardEvent space")]
    assert trials[0].samples is None


def test_a_reader_is_one_however_the_accents_are_composed():
    text = PRO_LAB.replace("Ann", "Zoe\u0308", 3).replace("Ann", "Zoë")
    assert [recording.reader for recording in recordings(tobii, table(text))] == [
        "Zoë",
        "Zoë",
        "Bo",
    ]


def test_area_hits_are_those_of_the_stimulus_and_the_inner_area_wins():
    one, two, _ = recordings(tobii, table(PRO_LAB))
    assert one.stimulus.partial
    assert [one.stimulus.areas.labels[area] for area in one.fixations.area] == ["cat", "all"]
    assert (two.stimulus.areas.labels, two.fixations.area.tolist()) == (["dog"], [NO_AREA])


def test_samples_are_of_one_eye():
    contents = tobii.read(table(PRO_LAB), Hints(samples=True))
    assert contents.recordings[0].samples.x.tolist() == [9.5, 9.5, 50, 90]
    assert any("left eye was used, as it has more" in warning for warning in contents.warnings)
    right = recordings(tobii, table(PRO_LAB), samples=True, eye="right")[0]
    np.testing.assert_equal(right.samples.x, [11, np.nan, 52, 92])


@pytest.mark.parametrize(
    ("time", "duration", "unit"),
    [
        ("Recording timestamp", "Gaze event duration", ""),
        ("Recording timestamp [μs]", "Eye movement event duration [ms]", " [DACS px]"),
        ("Recording.timestamp", "Gaze.event.duration", ""),
    ],
)
@pytest.mark.parametrize("repeat", ["", "5020000|Fixation|40|1|1|2\n"])
def test_microseconds_become_milliseconds(time, duration, unit, repeat):
    rows = f"5000000|Fixation|40|1|1|2\n{repeat}5060000|Fixation|20|2|3|4\n"
    [recording] = recordings(tobii, table(SHORT.format(time, duration, unit, unit) + rows))
    assert recording.fixations.onset.tolist() == [5000, 5060]
    assert recording.fixations.duration.tolist() == [40, 20]


@pytest.mark.parametrize("step", [20, 20_000])
def test_an_export_of_gaze_alone_gives_samples(step):
    rows = "".join(f"{n * step}|5|6\n" for n in range(3))
    [recording] = recordings(tobii, table("Recording timestamp|Gaze point X|Gaze point Y\n" + rows))
    assert (recording.fixations, recording.samples.time.tolist()) == (None, [0, 20, 40])


def test_normalised_positions_need_the_screen():
    header = SHORT.format("Recording timestamp", "Gaze event duration", *[" [MCS norm]"] * 2)
    file = table(header + "0|Fixation|40|1|0.5|0.25\n")
    given, unknown = (tobii.read(file, Hints(screen=size)) for size in ((800, 600), None))
    assert [c.recordings[0].fixations.y[0] for c in (given, unknown)] == [150, 0.25]
    assert [c.in_fractions for c in (given, unknown)] == [False, True]


def test_a_fixation_that_began_before_the_export_keeps_its_end():
    header = SHORT.format("Recording timestamp", "Gaze event duration", "", "")
    rows = "1000|Fixation|500|8|1|2\n1020|Fixation|500|8|1|2\n1040|Fixation|20|9|3|4\n"
    assert recordings(tobii, table(header + rows))[0].fixations.onset.tolist() == [540, 1040]


def test_studio_counts_a_fixation_once_and_places_it_on_the_screen():
    [recording] = recordings(tobii, table(STUDIO))
    assert (recording.stimulus.name, recording.messages) == ("a.png", [(15, "ImageStart a.png")])
    assert (recording.fixations.x.tolist(), recording.fixations.duration.tolist()) == (
        [140, 90],
        [60, 20],
    )
    with_samples = recordings(tobii, table(STUDIO), samples=True)[-1]
    np.testing.assert_equal(with_samples.samples.x, [140, np.nan, 90])


def test_studio_3():
    text = """
ParticipantName|MediaName|RecordingTimestamp|FixationIndex|GazeEventType|GazeEventDuration|\
FixationPointX (MCSpx)|FixationPointY (MCSpx)|AOI[cat]Hit
Cy|a.png|10|1|Fixation|16|5|6|1
Cy|a.png|18|1|Fixation|16|5|6|1
Cy|a.png|26||Saccade|8|||0
"""
    contents = tobii.read(table(text), Hints())
    [recording] = contents.recordings
    assert (contents.format, recording.reader, len(recording.fixations)) == (
        "tobii-studio",
        "Cy",
        1,
    )
    assert recording.stimulus.areas.labels == ["cat"]


def test_fixation_data_takes_its_reader_and_screen_from_the_preamble():
    contents = tobii.read(table(FIXATION_DATA), Hints())
    assert (contents.recordings[0].reader, contents.screen) == ("P7", (1280, 1024))
    assert contents.recordings[0].fixations.onset.tolist() == [100, 350]


def test_both_exports_of_a_recording_count_once():
    files = together({"R-All-Data.tsv": STUDIO, "R-Fixation-Data.tsv": FIXATION_DATA})
    assert [len(recordings(tobii, file)) for file in files.values()] == [1, 0]


def test_an_export_without_positions_says_what_to_add():
    with pytest.raises(BadFile, match=r"line 1: .* and the fixation point"):
        tobii.read(table("Eye movement type|Gaze event duration\nFixation|20\n"), Hints())


@pytest.mark.parametrize(
    ("path", "samples", "count", "total"),
    [
        ("prolab/transition test Data Export.tsv", 1106, 45, 16_787),
        ("studio/Rec 04-All-Data-2stimuli.tsv", 1231, 72, 24_191),
        ("studio/Rec 01.tsv", 252, 4, 5004),
        ("studio/P62-Fixation-Data.tsv", 0, 1482, 621_980),
    ],
)
def test_real_exports(real_data, tmp_path, path, samples, count, total):
    trials = recordings(tobii, real(real_data / "tobii" / path, tmp_path), samples=True)
    durations = np.concatenate([r.fixations.duration for r in trials if r.fixations])
    assert (len(durations), durations.sum()) == (count, total)
    assert sum(len(r.samples or ()) for r in trials) == samples
