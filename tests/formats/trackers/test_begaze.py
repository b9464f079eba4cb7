"""BeGaze's own tables of events and of samples, which have both eyes."""

import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.reading import read_file
from tests.formats.exports import table

EVENTS = """
Trial|Stimulus|Participant|Category Group|Category|Eye L/R|Index|Event Start Trial Time [ms]|\
Event End Trial Time [ms]|Event Duration [ms]|Fixation Position X [px]|Fixation Position Y [px]|\
AOI Name
Trial001|a.png|Ann|Information|Separator|-|-|0.0|-|-|-|-|-
Trial001|a.png|Ann|Eye|Fixation|Left|1|4.0|204.0|200.0|100.5|50.0|-
Trial001|a.png|Ann|Eye|Saccade|Left|1|204.0|236.0|32.0|-|-|-
Trial001|a.png|Ann|Eye|Fixation|Left|2|236.0|536.0|300.0|180.5|50.0|-
Trial001|a.png|Ann|Eye|Fixation|Right|1|8.0|204.0|196.0|104.5|52.0|-
Trial001|a.png|Ann|Eye|Blink|Right|1|204.0|240.0|36.0|-|-|-
Trial001|a.png|Ann|Eye|Fixation|Right|2|240.0|536.0|296.0|184.5|52.0|-
"""
SAMPLES = """
RecordingTime [ms]|Trial|Stimulus|Participant|Category Group|Category Right|Category Left|\
Point of Regard Right X [px]|Point of Regard Right Y [px]|Point of Regard Left X [px]|\
Point of Regard Left Y [px]
999.0|Trial001|a.png|Ann|Information|Separator|Separator|-|-|-|-
1000.5|Trial001|a.png|Ann|Eye|Fixation|Fixation|104.5|52.0|100.5|50.0
1004.5|Trial001|a.png|Ann|Eye|Blink|Fixation|0.0|0.0|101.5|50.0
1008.5|Trial001|a.png|Ann|Eye|Fixation|Fixation|106.5|52.0|102.5|50.0
"""


@pytest.mark.parametrize("clock", ["Trial Time", "Raw Time"])
@pytest.mark.parametrize(
    ("asked", "used", "onsets", "durations"),
    [(None, "right", [8, 240], [196, 296]), ("left", "left", [4, 236], [200, 300])],
)
def test_fixations_are_of_one_eye(clock, asked, used, onsets, durations):
    contents = read_file(table(EVENTS.replace("Trial Time", clock)), Hints(eye=asked))
    [recording] = contents.recordings
    assert (recording.reader, recording.stimulus.name, recording.eye) == ("Ann", "a.png", used)
    assert recording.fixations.onset.tolist() == onsets
    assert recording.fixations.duration.tolist() == durations
    assert any(f"only {used!r} is read" in warning for warning in contents.warnings)


@pytest.mark.parametrize(
    ("asked", "used", "x"),
    [(None, "left", [100.5, 101.5, 102.5]), ("right", "right", [104.5, np.nan, 106.5])],
)
def test_samples_are_of_one_eye(asked, used, x):
    [recording] = read_file(table(SAMPLES), Hints(eye=asked)).recordings
    assert (recording.reader, recording.stimulus.name, recording.eye) == ("Ann", "a.png", used)
    np.testing.assert_equal(recording.samples.x, [np.nan, *x])
