import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from gazelens.gaze.detection import Detection, detect_fixations
from gazelens.gaze.trials import OFF_TEXT, Samples

every_method = pytest.mark.parametrize("method", ["ivt", "idt", "adaptive"])
STOPS = np.array([100.0, 170, 260, 190, 400])


def reading(rate, noise=0.3, jitter=0.0):
    """Five fixations of 275 ms with saccades of 25 ms between them."""
    rng = np.random.default_rng(0)
    time = np.arange(0, 1475, 1000 / rate)
    time += rng.uniform(0, jitter, len(time))
    corners = (300 * np.arange(5)[:, None] + [0, 275]).ravel()
    x = np.interp(time, corners, STOPS.repeat(2)) + rng.normal(0, noise, len(time))
    return Samples(time + 5000, x, rng.normal(300, noise, len(time)), np.full(len(time), 900.0))


def detect(samples, method, **options):
    return detect_fixations(
        samples, Detection(method=method, **{"pixels_per_degree": 35} | options)
    )


@every_method
@pytest.mark.parametrize("rate", [10, 30, 60, 120, 250, 300, 1000, 2000])
def test_fixations_are_found_at_every_rate(method, rate):
    fixations = detect(reading(rate), method)
    slack = max(1000 / rate, 28)
    assert fixations.x == pytest.approx(STOPS, abs=3)
    assert fixations.y == pytest.approx(np.full(5, 300), abs=1)
    assert fixations.onset == pytest.approx(5000 + 300 * np.arange(5), abs=slack)
    assert fixations.duration == pytest.approx(np.full(5, 275), abs=slack + 10)
    assert fixations.pupil == pytest.approx(np.full(5, 900))
    assert set(fixations.offset) == {OFF_TEXT}


@every_method
def test_a_duration_counts_the_last_sample_as_an_eyelink_does(method):
    still = Samples(np.arange(0, 460, 4.0), np.full(115, 20.0), np.full(115, 30.0))
    fixations = detect(still, method)
    assert (fixations.onset.tolist(), fixations.duration.tolist(), fixations.pupil) == (
        [0],
        [460],
        None,
    )


@every_method
@pytest.mark.parametrize("clock", ["repeated", "irregular", "shuffled"])
def test_imperfect_clocks(method, clock):
    samples = reading(120, jitter=5) if clock == "irregular" else reading(2000)
    time = np.floor(samples.time) if clock == "repeated" else samples.time
    order = np.arange(len(time))
    if clock == "shuffled":
        np.random.default_rng(0).shuffle(order)
    fixations = detect(Samples(time[order], samples.x[order], samples.y[order]), method)
    assert fixations.x == pytest.approx(STOPS, abs=3)
    assert fixations.duration == pytest.approx(np.full(5, 275), abs=35)


@every_method
@pytest.mark.parametrize("written", [True, False], ids=["as NaN", "as absent rows"])
@pytest.mark.parametrize(("gap", "durations"), [(40, [600]), (200, [200, 200])])
def test_a_blink_ends_a_fixation_and_a_brief_loss_does_not(method, written, gap, durations):
    time = np.arange(0, 600, 2.0)
    lost = (time >= 200) & (time < 200 + gap)
    x, rows = np.where(lost, np.nan, 50), ~lost | written
    assert detect(Samples(time[rows], x[rows], x[rows]), method).duration.tolist() == durations


@every_method
def test_a_saccade_within_a_brief_loss_is_noticed(method):
    time = np.arange(0, 600, 2.0)
    x = np.where(time < 300, 100.0, 170)
    x[(time > 260) & (time < 330)] = np.nan
    assert detect(Samples(time, x, np.zeros(300)), method).x == pytest.approx([100, 170])


@every_method
def test_x_alone_decides_without_any_y(method):
    samples = reading(500)
    fixations = detect(Samples(samples.time, samples.x, samples.y * np.nan), method)
    assert fixations.x == pytest.approx(STOPS, abs=3)
    assert np.isnan(fixations.y).all()


@every_method
@pytest.mark.parametrize(
    ("time", "x"), [([], []), ([1], [5]), ([1, 1, 1], [5, 5, 5]), ([0, 50, 100], [np.nan] * 3)]
)
def test_too_little_gives_no_fixations(method, time, x):
    fixations = detect(Samples(*np.array([time, x, x], dtype=float)), method)
    assert len(fixations) == len(fixations.x) == len(fixations.onset) == 0


def test_the_adaptive_threshold_rises_with_the_noise():
    noisy = reading(250, noise=3)
    assert len(detect(noisy, "ivt", velocity_threshold=10)) < 5
    assert detect(noisy, "adaptive").x == pytest.approx(STOPS, abs=3)


def test_noise_does_not_cut_fixations_to_pieces_at_60_hz():
    assert detect(reading(60, noise=7), "ivt").x == pytest.approx(STOPS, abs=6)


@every_method
def test_thresholds_are_in_degrees(method):
    small = reading(250)
    large = Samples(small.time, small.x * 4, small.y * 4)
    expected = detect(small, method).duration
    assert detect(large, method, pixels_per_degree=140).duration == pytest.approx(expected)
    assert len(detect(small, method, min_duration=400)) == 0


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf])
def test_an_impossible_scale_is_refused(value):
    with pytest.raises(ValidationError):
        Detection(pixels_per_degree=value)


@every_method
@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 0.5, 4, 4, 17, 100, 1e6]),
            st.sampled_from([0, 0, 1, 20, 500, np.nan, np.inf]),
        ),
        max_size=60,
    )
)
def test_fixations_never_overlap(method, rows):
    steps, x = np.array(rows, dtype=float).reshape(-1, 2).T
    fixations = detect(Samples(steps.cumsum(), x, x), method, min_duration=0)
    assert np.all(fixations.duration > 0) and np.isfinite(fixations.x).all()
    assert np.all((fixations.onset + fixations.duration)[:-1] <= fixations.onset[1:])


def recorded(path, eye):
    """The first eye's samples, and the tracker's own fixations as start and end."""
    samples, fixations, recording = [], [], False
    with gzip.open(path, "rt", encoding="latin-1") as lines:
        for line in lines:
            parts = line.split()
            recording = line.startswith("START") or (recording and not line.startswith("END"))
            if recording and line[0].isdigit():
                samples.append([np.nan if part == "." else float(part) for part in parts[:3]])
            elif parts[:2] == ["EFIX", eye]:
                fixations.append([float(parts[2]), float(parts[2]) + float(parts[4])])
    return Samples(*np.array(samples).T), np.array(fixations)


def agreement(fixations, reference):
    """F1 of the fixations that share over half their joint time, and their median excess in ms."""
    detected = np.column_stack([fixations.onset, fixations.onset + fixations.duration])
    starts = np.stack(np.broadcast_arrays(detected[:, :1], reference[:, 0]))
    ends = np.stack(np.broadcast_arrays(detected[:, 1:], reference[:, 1]))
    shared = (ends.min(axis=0) - starts.max(axis=0)) / (ends.max(axis=0) - starts.min(axis=0))
    matched, partner = np.nonzero(shared > 0.5)
    excess = fixations.duration[matched] - np.diff(reference[partner]).ravel()
    return 2 * len(matched) / (len(detected) + len(reference)), np.median(excess)


@every_method
@pytest.mark.parametrize(
    ("name", "eye", "pixels_per_degree"),
    [
        ("pyemread/1950168", "L", 40.7),
        ("eyelinker/monoRemote500", "L", 36.2),
        ("eyelinker/bino1000", "L", 35.2),
        ("eyelinker/mono2000", "R", 35.2),
    ],
)
def test_agreement_with_eyelink(real_data, method, name, eye, pixels_per_degree):
    samples, eyelink = recorded(real_data / "eyelink-asc" / f"{name}.asc.gz", eye)
    fixations = detect(samples, method, pixels_per_degree=pixels_per_degree)
    f1, excess = agreement(fixations, eyelink)
    print(f"\n{name}, {method}: {len(fixations)} of {len(eyelink)}, F1 {f1:.2f}, {excess:+.0f} ms")
    # Of a dozen fixations, a third are cut short by the recording's end and barely reach 60 ms.
    assert f1 >= (0.93 if len(eyelink) > 100 else 0.7)
    # An EyeLink counts the wobble after a saccade as fixation; the adaptive method does not.
    least, most = {"ivt": (0, 12), "idt": (0, 24), "adaptive": (-35, 0)}[method]
    assert least <= excess <= most
