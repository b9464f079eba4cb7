"""The scale, the slices and the search, against SciPy, least squares and a known truth."""

import numpy as np
import pytest
from scipy import stats

from gazelens.features.words.compute import slicing
from gazelens.features.words.compute.scale import points_of
from gazelens.features.words.compute.search import Halves, holm_level, independent_texts, search
from gazelens.features.words.compute.slicing import NO_SLICE, Slice, Slicing
from gazelens.ragged import Rows
from gazelens.stats.corrections import holm


def percentiles(values):
    return 100 * (stats.rankdata(values) - 0.5) / len(values)


def test_a_point_is_its_words_percentile_among_those_that_both_maps_have():
    rng, rows = np.random.default_rng(0), Rows(np.array([9, 2, 6, 0, 12]))
    gaze, model = rng.integers(0, 4, 29).astype(float), rng.random(29)
    model[3], gaze[11:17] = np.nan, 1  # a word that was never seen, and a text without an order
    points = points_of(rows, gaze, model)
    assert np.flatnonzero(~points.known).tolist() == [3, *range(9, 17)]
    for text in (0, 4):
        words = points.known & (rows.row == text)
        assert points.x[words] == pytest.approx(percentiles(gaze[words]))
        assert points.y[words] == pytest.approx(percentiles(model[words]))
        assert points.differences[words].sum() == pytest.approx(0, abs=1e-6)


def test_taking_out_leaves_the_residuals_of_least_squares_within_each_text():
    rng, rows = np.random.default_rng(1), Rows(np.array([10, 7, 30]))
    length, frequency = rng.integers(1, 9, (2, 47)).astype(float)
    frequency[:10] = length[:10]  # collinear in the first text
    gaze, model = length + rng.normal(size=47), frequency + rng.normal(size=47)
    points = points_of(rows, gaze, model, [length, frequency])
    assert not points.known[10:17].any(), "too short for a partial correlation"
    for words in (rows.row == 0, rows.row == 2):
        columns = [np.ones(words.sum()), percentiles(length[words]), percentiles(frequency[words])]
        design = np.column_stack(columns)
        for values, shown in ((gaze, points.x), (model, points.y)):
            own = percentiles(values[words])
            fitted = design @ np.linalg.lstsq(design, own)[0]
            assert shown[words] == pytest.approx(own - fitted, abs=1e-6)


def levels(sliced):
    return [None if code == NO_SLICE else sliced.slices[code].level for code in sliced.codes]


def test_words_fall_into_the_slices_that_their_titles_say():
    forms = ["“Cat,”", "cat", "didn't", "—", "it?)", "extraordinary", "हिंदी।"]
    assert levels(slicing.by_type(forms)) == [
        *("cat", "cat", "didn't", "—", "it", "extraordinary", "हिंदी")
    ]
    assert levels(slicing.by_length(forms))[:6] == ["5-6", "3-4", "5-6", "1-2", "3-4", "11-"]
    assert levels(slicing.by_punctuation(forms)) == [
        *("other", "none", "none", "other", "stop", "none", "stop")
    ]
    zipf = np.array([0, 3, 5.99, 6, np.nan])
    assert levels(slicing.by_frequency(zipf)) == ["0-3", "3-4", "5-6", "6-", None]
    assert levels(slicing.by_position(Rows(np.array([8, 1])))) == [
        *("first", "q1", "q2", "q2", "q3", "q3", "q4", "last", "first")
    ]


def test_a_column_of_numbers_gives_its_values_or_its_quarters():
    assert levels(slicing.by_number(np.array([2, 0.5, np.nan, 2]), "")) == ["2", "0.5", None, "2"]
    quarters = slicing.by_number(np.arange(1.0, 13), "with n")
    assert [own.title for own in quarters.slices] == [
        *("with n 1 to 3", "with n 4 to 6", "with n 7 to 9", "with n 10 to 12")
    ]
    mostly_zero = slicing.by_number(np.append(np.zeros(90), np.arange(1.0, 11)), "")
    assert np.bincount(mostly_zero.codes).tolist() == [90, 10]
    assert levels(slicing.by_number(np.full(2, np.nan), "")) == [None, None]


def test_versions_and_items_of_one_text_stay_in_one_half():
    # Items 0 and 1 are versions, and item 2 has the wording of item 1.
    versions, wordings = np.array([0, 0, 1, 2, 2, 3, 4]), np.array([0, 1, 1, 2, 2, 3, 4])
    texts = independent_texts(versions, wordings)
    assert texts.tolist() == [0, 0, 0, 1, 1, 2, 3]
    assert Halves.of(texts).is_picking.sum() == 2


def simulated(rng, texts, effect=0.0):
    """Both maps follow a word's type alike. Each text also has its own chance difference on each
    class, so its words are not independent. The model gives `effect` more to class 3."""
    rows = Rows(rng.integers(8, 40, texts))
    types = np.minimum(rng.zipf(1.3, len(rows.row)), 150) - 1
    classes, positions = types % 12, rng.integers(0, 6, len(types))
    shared = rng.normal(size=150)[types]
    gaze, model = (
        shared + rng.normal(0, 0.5, (texts, 12))[rows.row, classes] + rng.gamma(2, 0.5, len(types))
        for _ in range(2)
    )
    model = np.where(classes == 3, model + effect, model)

    def sliced(codes):
        return Slicing([Slice(str(code), "") for code in range(codes.max() + 1)], codes)

    groups = [{"class": sliced(classes), "position": sliced(positions)}, {"word": sliced(types)}]
    return points_of(rows, gaze, model).differences, Halves.of(rows.row), groups


def test_a_planted_slice_is_found_first():
    rng, hits = np.random.default_rng(2), 0
    for _ in range(20):
        best = search(*simulated(rng, 120, effect=1.0))[0]
        hits += best.is_confirmed and (best.pick.facet, best.pick.slice.level) == ("class", "3")
    assert hits >= 18


@pytest.mark.parametrize("texts", [12, 100])
def test_with_noise_a_finding_is_claimed_in_at_most_five_corpora_of_a_hundred(texts):
    rng = np.random.default_rng(texts)
    searches = [search(*simulated(rng, texts)) for _ in range(200)]
    assert all(searches), "something is always picked"
    assert np.mean([any(each.is_confirmed for each in found) for found in searches]) <= 0.05


def test_the_held_out_half_picks_nothing_and_alone_gives_the_numbers():
    differences, halves, groups = simulated(np.random.default_rng(3), 200, effect=1.0)
    found = search(differences, halves, groups)
    mirrored = search(np.where(halves.held_out, -differences, differences), halves, groups)
    assert [each.pick for each in mirrored] == [each.pick for each in found]
    assert found[0].is_confirmed and not mirrored[0].is_confirmed
    assert mirrored[0].p_holm < 0.05, "clear, but in the other direction"
    for each in found:
        members = {**groups[0], **groups[1]}[each.pick.facet].words_of(each.pick.slice.level)
        assert each.test.difference == pytest.approx(differences[members & halves.held_out].mean())
        assert each.pick.mean == pytest.approx(differences[members & ~halves.held_out].mean())


def test_a_p_value_is_below_holms_level_exactly_when_its_corrected_one_is_clear():
    rng = np.random.default_rng(0)
    for _ in range(500):
        p = 10 ** rng.uniform(-3.5, -0.5, rng.integers(1, 9))
        p[1:][rng.random(len(p) - 1) < 0.1] = np.nan
        assert (p[0] < holm_level(p[1:])) == (holm(p)[0] < 0.05)
