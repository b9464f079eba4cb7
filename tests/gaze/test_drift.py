import runpy
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gazelens.gaze.drift import DEFAULT, METHODS, NO_LINE, assign_lines
from gazelens.gaze.drift.page import page_of
from gazelens.gaze.recipe import Drift
from gazelens.gaze.trials import Layout

every_method = pytest.mark.parametrize("method", METHODS)


def passage(lines=6, width=5, scale=1.0, mirrored=False):
    """Lines of 60 characters, 64 pixels apart from y = 100, in areas of `width` characters."""
    start = np.arange(0, 60 * lines, width)
    left, top = 100 + 16 * (start % 60), 68 + 64 * (start // 60)
    left = 1160 - left - 16 * width if mirrored else left
    boxes = np.column_stack([left, top, left + 16 * width, top + 64])
    return page_of(Layout(np.column_stack([start, start + width]), boxes=boxes * scale))


def reading(lines, noise=4):
    """Twelve fixations along each of these lines, and the line of each."""
    line = np.repeat(lines, 12)
    x = np.tile(140 + 80.0 * np.arange(12), len(lines))
    return x, np.random.default_rng(0).normal(100 + 64 * line, noise), line


def test_a_recipe_offers_every_method():
    assert get_args(Drift) == ("none", *METHODS)
    assert DEFAULT in METHODS


@every_method
@pytest.mark.parametrize("width", [1, 5], ids=["characters", "words"])
def test_a_clean_reading_keeps_its_lines(method, width):
    x, y, lines = reading(range(6))
    assert assign_lines(x, y, passage(width=width), method).tolist() == lines.tolist()


@pytest.mark.parametrize("method", ["cluster", "warp", "slice", "vote"])
@pytest.mark.parametrize("mirrored", [False, True], ids=["left to right", "right to left"])
def test_drift_that_grows_down_the_page(method, mirrored):
    x, y, lines = reading(range(6))
    x, y, page = 1160 - x if mirrored else x, y + 11 * lines, passage(mirrored=mirrored)
    assert np.mean(assign_lines(x, y, page, "attach") == lines) < 0.75
    assert assign_lines(x, y, page, method).tolist() == lines.tolist()


@pytest.mark.parametrize("method", ["mishra", "chain", "regress", "warp", "slice", "vote"])
def test_lines_that_slope(method):
    x, y, lines = reading(range(6))
    y += 0.04 * (x - 100)
    assert np.mean(assign_lines(x, y, passage(), "attach") == lines) < 0.9
    assert assign_lines(x, y, passage(), method).tolist() == lines.tolist()


@pytest.mark.parametrize("method", ["mishra", "chain", "regress", "slice", "vote"])
@pytest.mark.parametrize("read", [[3, 4], [0, 1], [0, 1, 3, 5], [0, 1, 2, 1, 2, 3, 4, 5, 0]])
def test_lines_may_be_skipped_and_reread(method, read):
    x, y, lines = reading(read)
    assert assign_lines(x, y, passage(), method).tolist() == lines.tolist()


@every_method
@pytest.mark.parametrize("gap", [20, 32, 64, 150])
def test_a_gap_between_paragraphs_is_no_line(method, gap):
    page, (x, y, lines) = passage(), reading(range(6))
    boxes = page.boxes + gap * np.outer(page.line > 2, [0, 1, 0, 1])
    page = page_of(Layout(page.spans, boxes=boxes))
    y = np.where(lines > 2, y + gap, y)
    assert assign_lines(x, y, page, method).tolist() == lines.tolist()


def test_mishra_undoes_a_brief_jump_and_keeps_a_longer_visit():
    x, y, lines = reading(range(6))
    y[16:18] += 64
    y[40:44] -= 64
    lines[40:44] -= 1
    assert assign_lines(x, y, passage(), "mishra").tolist() == lines.tolist()


@every_method
@pytest.mark.parametrize("scale", [0.25, 4])
def test_the_size_of_the_screen_does_not_matter(method, scale):
    x, y, _ = reading(range(6), noise=20)
    resized = assign_lines(x * scale, y * scale, passage(scale=scale), method)
    assert resized.tolist() == assign_lines(x, y, passage(), method).tolist()


@every_method
def test_one_line_and_few_fixations(method):
    x, y = np.array([150.0, 300, 450]), np.array([160.0, 170, 290])
    assert assign_lines(x, y, passage(), method).tolist() == [1, 1, 3]
    assert assign_lines(x[:1], y[:1], passage(), method).tolist() == [1]
    assert assign_lines(x[:0], y[:0], passage(), method).tolist() == []
    assert assign_lines(x, y, passage(lines=1), method).tolist() == [0, 0, NO_LINE]


@every_method
def test_fixations_far_from_the_text_or_lost_have_no_say(method):
    x, y, lines = reading(range(6))
    y[5], y[30], x[40], x[50] = 900, np.nan, np.nan, -400
    lines[[5, 30, 40, 50]] = NO_LINE
    assert assign_lines(x, y, passage(), method).tolist() == lines.tolist()


def test_cluster_finds_the_least_sum_of_squares():
    y = np.sort(np.random.default_rng(1).choice(np.arange(70.0, 320), 14, replace=False))
    best = min(
        combinations(range(1, 14), 3),
        key=lambda cuts: sum(part.var() * len(part) for part in np.split(y, cuts)),
    )
    lines = assign_lines(np.full(14, 200.0), y, passage(lines=4), "cluster")
    assert tuple(np.flatnonzero(np.diff(lines)) + 1) == best


@every_method
@settings(max_examples=30)
@given(st.lists(st.tuples(st.integers(100, 1060), st.integers(0, 330)), max_size=25))
def test_any_scanpath_near_the_text_gets_lines(method, points):
    x, y = np.array(points, dtype=float).reshape(-1, 2).T
    lines = assign_lines(x, y, passage(lines=3), method)
    assert len(lines) == len(x) and set(lines) <= {0, 1, 2}
    assert lines.tolist() == assign_lines(x, y, passage(lines=3), method).tolist()


@pytest.fixture(scope="module")
def carr(real_data):
    """Accuracy by trial against the gold standard of Carr et al. (2022)."""
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "drift.py"))
    bench, folder = SimpleNamespace(**script), real_data / "drift"
    trials, gold = bench.read_trials(folder), bench.read_heights(folder, "gold")
    return lambda method: bench.agreement(bench.corrected(trials, method), gold)


def test_the_default_is_as_accurate_as_the_best_published_methods(carr):
    accuracy = carr(DEFAULT)
    assert len(accuracy) == 48
    assert np.median(accuracy) >= 97.3
    assert accuracy.mean() >= 96.5


@pytest.mark.parametrize(
    ("method", "published"),
    {
        "attach": 92.0,
        "chain": 94.8,
        "cluster": 96.9,
        "regress": 96.5,
        "warp": 97.3,
        "slice": 97.4,
    }.items(),
)
def test_each_method_is_near_its_published_median(carr, method, published):
    assert np.median(carr(method)) == pytest.approx(published, abs=1)
