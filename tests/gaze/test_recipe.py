import csv
import re
from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from gazelens.gaze.detection import Detection
from gazelens.gaze.recipe import Recipe, apply_recipe, line_centres
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout

NAN = np.nan


def typeset(text, area=r"\S+"):
    """Characters 10 wide from x = 0, in boxes 20 high around y = 50, 90, 130 and so on."""
    spans, boxes = [], []
    for start, end in (match.span() for match in re.finditer(area, text)):
        left, top = 10 * (start - text.rfind("\n", 0, start) - 1), 40 * text.count("\n", 0, start)
        spans.append((start, end))
        boxes.append((left, top + 40, left + 10 * (end - start), top + 60))
    return Layout(np.array(spans), boxes=np.array(boxes, dtype=float))


TEXT = "The cat sat\non the mat"  # words start at 0, 4, 8, 12, 15 and 19
PAGE, LINE = typeset(TEXT), typeset("The cat sat")


def fixations_at(x, y=50, duration=200, offset=OFF_TEXT, **more):
    """Fixations with 20 ms between them. The arrays cannot be written to."""
    x, y, duration = (np.array(column, float) for column in np.broadcast_arrays(x, y, duration))
    columns = {"x": x, "y": y, "duration": duration, "offset": np.broadcast_to(offset, len(x))}
    columns |= {"onset": np.cumsum(duration + 20) - duration - 20}
    columns |= {name: None if column is None else np.array(column) for name, column in more.items()}
    for column in columns.values():
        if column is not None:
            column.flags.writeable = False
    return Fixations(**columns)


def run(fixations, layout=PAGE, messages=(), moved=None, **recipe):
    return apply_recipe(fixations, layout, messages, Recipe(**recipe), moved or {})


def offsets(*arguments, **options):
    return run(*arguments, **options).fixations.offset.tolist()


def test_the_default_changes_nothing():
    raw = fixations_at(
        [5, 45, 85], 57, [1, 200, 9000], [6, OFF_TEXT, 0], area=[2, -1, 1], pupil=[1, 2, 3]
    )
    result = run(raw)
    for field in fields(Fixations):
        assert np.array_equal(getattr(result.fixations, field.name), getattr(raw, field.name))
    assert (result.source.tolist(), result.dropped, result.problem) == ([0, 1, 2], {}, None)


@pytest.mark.parametrize(
    "values",
    [{"drfit": "vote"}, {"min_duration": 90, "max_duration": 80}, {"merge_below": NAN}],
)
def test_a_senseless_recipe_is_refused(values):
    with pytest.raises(ValidationError):
        Recipe(**values)


@pytest.mark.parametrize("model", [Recipe, Detection])
def test_every_field_can_label_a_form(model):
    assert all(field.title and field.description for field in model.model_fields.values())


def test_fixations_are_assigned_by_position():
    raw = fixations_at([0, 29, 69, 45, 45, 110, -1, NAN, 45], [40, 59, 50, 90, 70, 50, 50, 50, NAN])
    assert offsets(raw) == [0, 0, 4, 15] + [OFF_TEXT] * 5


@pytest.mark.parametrize("area", [r"\S+", r"\S"], ids=["words", "characters"])
def test_a_space_belongs_to_the_following_area(area):
    layout, x = typeset(TEXT, area), np.array([35, 75])
    assert offsets(fixations_at(x), layout) == [4, 8]
    mirrored = replace(layout, boxes=layout.boxes * [-1, 1, -1, 1] + [500, 0, 500, 0])
    assert offsets(fixations_at(500 - x), mirrored) == [4, 8]


def test_a_word_without_an_area_is_no_space():
    assert offsets(fixations_at([45]), typeset("see a cat", r"\w\w+")) == [OFF_TEXT]
    wide_gap = replace(LINE, boxes=LINE.boxes + np.outer([0, 0, 300], [1, 0, 1, 0]))
    assert offsets(fixations_at([200]), wide_gap) == [OFF_TEXT]


def test_overlapping_boxes_give_one_area():
    characters = typeset(TEXT, r"\S")
    padded = replace(characters, boxes=characters.boxes + np.array([0, -20, 8, 20]))
    assert offsets(fixations_at([12, 12, 12], [50, 69, 71]), padded) == [1, 1, 13]


def test_lines_are_found_among_tight_unordered_and_missing_boxes():
    boxes = PAGE.boxes + np.outer([0, 6, 0, 8, 0, 0], [0, 1, 0, 0])
    boxes[2] = NAN
    layout = Layout(PAGE.spans[::-1], boxes=boxes[::-1])
    assert line_centres(layout) == pytest.approx([50, 90], abs=2)
    assert line_centres(layout, screen=1).size == line_centres(Layout(PAGE.spans)).size == 0


def test_screens_are_corrected_one_by_one():
    boxes = np.vstack([PAGE.boxes, PAGE.boxes + np.array([0, 15, 0, 15])])
    layout = Layout(np.vstack([PAGE.spans, PAGE.spans + 30]), np.repeat([0, 1], 6), boxes)
    result = run(fixations_at([5] * 4, 75, screen=[0, 1, 2, 0]), layout, drift="attach")
    assert result.fixations.offset.tolist() == [12, 30, OFF_TEXT, 12]
    assert result.fixations.y.tolist() == [90, 65, 75, 90]
    assert offsets(fixations_at([5]), layout) == [0]


def test_drift_correction_replaces_the_sources_offsets_where_it_applies():
    raw = fixations_at(
        [45, 45, NAN, 45], [76, 900, NAN, 50], offset=[4, 19, 8, 4], area=[2, 6, 3, 2]
    )
    result = run(raw, drift="attach").fixations
    assert result.offset.tolist() == [15, 19, 8, 4]
    assert result.area.tolist() == [-1, 6, 3, 2]
    np.testing.assert_array_equal(result.y, [90, 900, NAN, 50])


def test_a_correction_that_moves_most_fixations_is_flagged():
    x = [5, 45, 85, 5, 45, 85]
    assert run(fixations_at(x, [55, 55, 55, 95, 95, 95]), drift="cluster").problem is None
    result = run(fixations_at([*x[:4], 5], [75, 75, 75, 115, 115]), drift="cluster")
    assert result.fixations.offset.tolist() == [0, 4, 8, 12, 12] and result.measurable
    assert "3 of 5 fixations" in result.problem


def test_moves_by_hand_use_raw_indices_and_beat_the_method():
    raw = fixations_at([5, 5, 45, 85], 53, [10, 200, 200, 200])
    result = run(raw, moved={1: -1, 2: 1}, min_duration=80, drift="attach")
    assert result.source.tolist() == [2, 3]
    assert (result.fixations.offset.tolist(), result.fixations.y.tolist()) == ([15, 8], [90, 50])
    assert result.dropped == {"discarded by hand": 1, "shorter than 80 ms": 1}


def test_a_move_to_no_line_is_reported():
    result = run(fixations_at([5]), moved={0: 2})
    assert result.fixations.offset.tolist() == [0]
    assert "no such line" in result.problem


def test_discarding_the_only_assigned_fixation_assigns_no_other():
    assert offsets(fixations_at([5, 45], offset=[0, OFF_TEXT]), moved={0: -1}) == [OFF_TEXT]


@pytest.mark.parametrize("y", [None, np.array([NAN, NAN])])
@pytest.mark.parametrize("drift", ["none", "vote"])
def test_without_y_only_a_single_line_is_mapped(y, drift):
    raw = replace(fixations_at([45, 85]), y=y)
    single, several = run(raw, LINE, drift=drift), run(raw, PAGE, drift=drift)
    assert (single.fixations.offset.tolist(), single.problem) == ([4, 8], None)
    assert several.fixations.offset.tolist() == [OFF_TEXT] * 2
    assert "several lines" in several.problem and not several.measurable


@pytest.mark.parametrize(
    ("x", "layout"),
    [(None, PAGE), (np.array([NAN]), PAGE), (np.ones(1), None), (np.ones(1), Layout(PAGE.spans))],
)
def test_without_geometry_only_the_sources_offsets_can_be_measured(x, layout):
    unassigned = run(replace(fixations_at([0]), x=x), layout)
    assert unassigned.problem and not unassigned.measurable
    raw = replace(fixations_at([0], offset=4), x=x)
    assert run(raw, layout).problem is None
    result = run(raw, layout, drift="vote", merge_below=80)
    assert result.fixations.offset.tolist() == [4] and result.measurable
    assert "not merged" in result.problem and "not corrected" in result.problem


def test_a_short_fixation_gives_its_time_to_the_nearer_neighbour():
    result = run(fixations_at([10, 18, 22, 90], duration=[200, 50, 300, 40]), merge_below=80)
    assert result.source.tolist() == [0, 2, 3]
    assert result.fixations.duration.tolist() == [200, 350, 40]
    assert result.fixations.onset.tolist() == [0, 220, 610]
    assert result.fixations.x.tolist() == [10, 22, 90]
    assert result.dropped == {"merged into a neighbour": 1}


def test_merging_comes_before_the_limits():
    raw = fixations_at([10, 12, 50, 90, 130, 170], duration=[40, 50, 79, 80, 800, 801])
    result = run(raw, merge_below=80, min_duration=80, max_duration=800)
    assert result.fixations.duration.tolist() == [90, 80, 800]


@pytest.mark.parametrize(
    ("raw", "moved"),
    [
        (fixations_at([10, 10], [50, 90], [200, 50]), {}),
        (fixations_at([10, 21], 50, [200, 50]), {}),
        (fixations_at([10, 10], 50, [200, 50], screen=[0, 1]), {}),
        (fixations_at([10, 90, 10], 50, [200, 200, 50]), {1: -1}),
        (fixations_at([10, 10], 50, [200, 50]), {1: 1}),
        (fixations_at([10, 10], 50, [200, 50]), {0: 1}),
    ],
    ids=["other line", "too far", "other screen", "not adjacent", "moved", "neighbour moved"],
)
def test_what_is_not_merged(raw, moved):
    assert run(raw, moved=moved, merge_below=80).fixations.duration.tolist() == [200, 50]


MESSAGES = [(10, "STOP"), (50, "SYNCTIMER"), (300, "SYNCTIME 7"), (700, "STOP"), (900, "STOP")]


def test_the_interest_period_cuts_fixations_at_its_edges():
    result = run(
        fixations_at([5] * 5), messages=MESSAGES, period_start="SYNCTIME", period_end="STOP"
    )
    assert result.fixations.onset.tolist() == [300, 440, 660]
    assert result.fixations.duration.tolist() == [120, 200, 40]
    assert result.dropped == {"outside the interest period": 2}


def test_a_period_may_be_open_at_one_end():
    raw, messages = fixations_at([5] * 3), [(200, "A"), (220, "B")]
    assert run(raw, messages=messages, period_start="A", period_end=" ").source.tolist() == [1, 2]
    assert run(raw, messages=messages, period_end="B").source.tolist() == [0]


@pytest.mark.parametrize(
    ("raw", "period", "cause"),
    [
        (fixations_at([5]), {"period_start": "GO"}, "“GO” is missing"),
        (
            fixations_at([5]),
            {"period_start": "SYNCTIME", "period_end": "SYNCTIMER"},
            "missing after",
        ),
        (fixations_at([5], onset=None), {"period_end": "STOP"}, "no onsets"),
    ],
)
def test_a_trial_without_its_period_is_not_measured(raw, period, cause):
    result = run(raw, messages=MESSAGES, **period)
    assert len(result.fixations) == 0 and not result.measurable
    assert cause in result.problem


@given(
    st.lists(st.tuples(st.sampled_from([5, 9, 14, 45, NAN]), st.integers(1, 150)), max_size=12),
    st.sampled_from(["none", "slice"]),
)
def test_every_fixation_and_millisecond_is_accounted_for(rows, drift):
    x, duration = np.array(rows, dtype=float).reshape(-1, 2).T
    result = run(fixations_at(x, duration=duration), merge_below=80, drift=drift)
    assert len(result.source) + result.dropped.total() == len(rows)
    assert result.fixations.duration.sum() == duration.sum()
    assert np.all(np.diff(result.fixations.onset) > 0)


def test_positions_give_the_areas_that_data_viewer_gave(real_data):
    def columns(name, *wanted):
        with (real_data / "onestop-sample" / name).open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        values = [[0 if row[key] == "." else float(row[key]) for key in wanted] for row in rows]
        return np.array([row["unique_trial_id"] for row in rows]), np.array(values)

    shown, boxes = columns("ia.csv", "IA_LEFT", "IA_TOP", "IA_RIGHT", "IA_BOTTOM")
    read, points = columns(
        "fixations.csv", "CURRENT_FIX_X", "CURRENT_FIX_Y", "CURRENT_FIX_INTEREST_AREA_ID"
    )
    assert len(points) == 3209
    for trial in set(read):
        x, y, area = points[read == trial].T
        starts = np.arange(np.sum(shown == trial))
        layout = Layout(np.column_stack([starts, starts + 1]), boxes=boxes[shown == trial])
        assert offsets(fixations_at(x, y), layout) == (area - 1).tolist()
