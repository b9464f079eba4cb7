import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile
from gazelens.formats.trackers import gazepoint
from tests.formats.exports import real, recordings, summary, table, together

ALL_GAZE = """
MEDIA_ID|MEDIA_NAME|TIME(2020/01/02 03:04:05)|TIMETICK(f=10)|FPOGX|FPOGY|FPOGS|FPOGD|FPOGID|FPOGV|\
BPOGX|BPOGY|BPOGV|USER|
0|one|0.00|1|0.1|0.1|0.0|0.00|1|0|0.1|0.1|0||
0|one|0.25|2|0.4|0.5|0.125|0.125|2|1|0.5|0.5|1|go|
0|one|0.50|3|0.5|0.25|0.125|0.375|2|1|0.5|0.5|1|go|
0|one|0.75|4|0.9|0.9|0.125|0.625|2|0|0.5|0.5|1||
1|two|0.25|5|1.5|0.5|0.0|0.25|2|1|0.5|0.5|1||
"""


def test_a_fixation_is_its_last_valid_row():
    one, two = recordings(gazepoint, table(ALL_GAZE, "Ann_all_gaze.csv"), screen=(800, 600))
    assert (one.reader, one.stimulus.name, one.messages) == ("Ann", "one", [(250, "go")])
    fixations = one.fixations
    assert [*fixations.onset, *fixations.duration, *fixations.x, *fixations.y] == [
        125,
        375,
        400,
        150,
    ]
    assert (two.index, two.fixations.x.tolist(), one.samples) == (2, [1200], None)


def test_the_screen_is_not_assumed():
    contents = gazepoint.read(table(ALL_GAZE), Hints())
    assert contents.recordings[0].fixations.x.tolist() == [0.5]
    assert contents.in_fractions and contents.screen is None
    with pytest.raises(BadFile, match="screen size"):
        gazepoint.read(table(ALL_GAZE), Hints(screen=(0, 600)))


def test_the_screen_follows_from_the_saccades_in_pixels_though_a_row_is_missing():
    places = np.random.default_rng(0).random((12, 2)).round(5)
    lengths = [0, *np.hypot(*(np.diff(places, axis=0) * (1680, 1050)).T)]
    rows = [f"{x}|{y}|{n}|0.2|{lengths[n]:.5f}" for n, (x, y) in enumerate(places) if n != 5]
    file = table("\n".join(["FPOGX|FPOGY|FPOGS|FPOGD|SACCADE_MAG", *rows, ""]))
    assert gazepoint.read(file, Hints()).screen == (1680, 1050)


def test_invalid_samples_are_missing():
    samples = recordings(gazepoint, table(ALL_GAZE), samples=True, screen=(1920, 1080))[0].samples
    np.testing.assert_equal([samples.time, samples.y], [[0, 250, 500, 750], [np.nan, *[540] * 3]])


def test_both_exports_of_a_recording_count_once():
    files = together({"Ann_all_gaze.csv": ALL_GAZE, "Ann_fixations.csv": ALL_GAZE})
    assert [len(recordings(gazepoint, file)) for file in files.values()] == [2, 0]


def test_the_two_real_exports_agree(real_data, tmp_path):
    samples, fixations = (
        real(real_data / "gazepoint" / f"User 1_{kind}.csv", tmp_path)
        for kind in ("all_gaze", "fixations")
    )
    assert summary(recordings(gazepoint, samples)) == summary(recordings(gazepoint, fixations))
    [recording] = recordings(gazepoint, samples, samples=True)
    assert (len(recording.fixations), len(recording.samples)) == (48, 1165)
    assert round(recording.fixations.duration.sum()) == 16_029
    assert recordings(gazepoint, fixations, samples=True)[0].samples is None
