"""Real ASC files: their known counts, and pymovements as an oracle."""

import gzip
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from gazelens.formats.eyelink import asc
from gazelens.formats.files import InputFile
from tests.formats.eyelink.asc_files import (
    read_bytes,
)

# File: trials with fixations, left and right fixations, samples.
REAL = {
    "pyemread/1950168.asc.gz": (3, 593, 593, 43_699),
    "sideeye/test.asc.gz": (3, 0, 143, 10_280),
    "eyelinker/mono250.asc.gz": (4, 9, 0, 914),
    "eyelinker/mono500.asc.gz": (4, 12, 0, 1_834),
    "eyelinker/mono2000.asc.gz": (4, 0, 13, 8_976),
    "eyelinker/bino250.asc.gz": (4, 9, 9, 910),
    "eyelinker/bino1000.asc.gz": (4, 12, 12, 3_467),
    "eyelinker/monoRemote500.asc.gz": (4, 300, 0, 41_582),
    "eyelinker/binoRemote250.asc.gz": (4, 4, 4, 5_125),
    "pymovements/eyelink_monocular_2khz_example.asc": (2, 2, 0, 16),
    "pymovements/raccoons.asc": (1, 1, 0, 433),
}


def real(real_data, name):
    content = (real_data / "eyelink-asc" / name).read_bytes()
    return gzip.decompress(content) if name.endswith(".gz") else content


@pytest.mark.parametrize("name", REAL)
def test_real_counts(real_data, name):
    trials, left, right, samples = REAL[name]
    content = real(real_data, name)
    assert asc.recognises(InputFile.of(name, content))
    for eye, expected in (("left", left or right), ("right", right or left)):
        recordings = read_bytes(content, eye=eye).recordings
        assert len(recordings) == trials
        assert sum(len(recording.fixations) for recording in recordings) == expected
    recordings = read_bytes(content, samples=True).recordings
    assert sum(len(recording.samples or ()) for recording in recordings) == samples


# pymovements cannot read the files of remote mode.
@pytest.mark.parametrize("name", [name for name in REAL if "Remote" not in name])
def test_real_fixations_equal_those_of_pymovements(real_data, tmp_path, name):
    from pymovements.gaze import from_asc

    path = tmp_path / "session.asc"
    path.write_bytes(real(real_data, name))
    with warnings.catch_warnings(action="ignore"):
        frame = from_asc(path, events=True).events.frame
    for eye in frame["eye"].unique():
        expected = frame.filter((frame["name"] == "fixation_eyelink") & (frame["eye"] == eye))
        ours = [
            recording.fixations for recording in read_bytes(path.read_bytes(), eye=eye).recordings
        ]
        assert_array_equal(
            np.concatenate([fixations.onset for fixations in ours]), expected["onset"]
        )
        # pymovements leaves out the last sample's time, which the tracker counts.
        extra = (
            np.concatenate([fixations.duration for fixations in ours])
            - expected["duration"].to_numpy()
        )
        assert ((extra >= 0) & (extra <= 4)).all()


def test_real_eyetrack_text(real_data):
    recordings = read_bytes(real(real_data, "sideeye/test.asc.gz")).recordings
    assert [len(recording.fixations) for recording in recordings] == [101, 28, 14]
    assert [recording.stimulus.content.count("\n") + 1 for recording in recordings] == [10, 1, 2]
    assert all(np.isnan(recording.fixations.y).all() for recording in recordings)
