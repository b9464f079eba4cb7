"""Figures that were computed apart from Gazelens, with Captum and SciPy."""

import shutil

import numpy as np
import pytest
from scipy import stats

from gazelens.attribution.models.defaults import SENTIMENT_MODEL
from gazelens.features.attribute.params import Attribute
from gazelens.features.catalogue.params import AddCorpus
from gazelens.features.overview.view import overview_view
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.comparison import likeness
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.metrics.likeness import METRICS
from gazelens.settings import Settings
from gazelens.store.database import Store
from tests.support import run_job

CORRELATIONS = {
    ("Gradient", "spearman"): (0.517, 400),
    ("Word length", "spearman"): (0.772, 400),
    ("Word frequency (negated)", "spearman"): (0.666, 400),
    ("Gradient", "partial"): (0.015, 356),
    ("One reader against the others", "spearman"): (0.551, 400),
}
THESIS_DISTANCES = {
    ("Gradient", "sd"): (0.351, 313),
    ("Word length", "sd"): (0.156, 313),
    ("Uniform", "sd"): (0.206, 313),
}
FFD = "gaze:first_fixation_duration"


@pytest.fixture(scope="module")
def zuco(empty_home, tmp_path_factory, real_data, from_hub):
    store = Store(Settings(home=shutil.copytree(empty_home, tmp_path_factory.mktemp("zuco") / "a")))
    run_job(store, AddCorpus(corpus="zuco-sentiment", folder=real_data / "zuco1"))
    run_job(store, Attribute(corpus="zuco-sentiment", model=from_hub(SENTIMENT_MODEL)))
    assert "Already here" in run_job(store, AddCorpus(corpus="zuco-sentiment")).message
    with store.read() as session:
        yield Maps(session, open_corpus(session, "zuco-sentiment"))
    store.engine.dispose()


def by_title(view):
    return {(row["title"], row["metric"]): row for row in view.tables["scores"]}


def test_correlations_and_the_thesis_s_distances(zuco):
    view = overview_view(zuco, MetricChoices(smoothing=0, scaling="thesis"))
    scores = by_title(view)
    for key, (mean, texts) in (CORRELATIONS | THESIS_DISTANCES).items():
        expected = (pytest.approx(mean, abs=6e-4), texts)
        assert (scores[key]["mean"], scores[key]["texts"]) == expected, key
    assert view.facts["texts_with_zero"] == 87
    assert "word length, does better" in view.finding


def test_by_default_the_gradient_is_closer_than_a_uniform_map(zuco):
    choices = MetricChoices()
    scores, gaze = by_title(overview_view(zuco, choices)), choices.reference(zuco).values

    def smoothed(values, text):
        words = zuco.rows.part(values, text)
        return 0.99 * words / words.sum() + 0.01 / len(words)

    maps = {"Gradient": choices.subject(zuco).values, "Uniform": np.ones(len(gaze))}
    for (title, values), about in zip(maps.items(), (0.23, 0.25), strict=True):
        expected = np.mean(
            [stats.entropy(smoothed(values, n), smoothed(gaze, n)) for n in range(400)]
        )
        assert (
            scores[title, "sd"]["mean"]
            == pytest.approx(expected)
            == pytest.approx(about, abs=0.005)
        )


@pytest.mark.parametrize("metric", ["sd", "js"])
def test_first_fixation_duration_is_at_0_from_itself(zuco, metric):
    choices = MetricChoices(gaze=FFD, skipped="omit")
    durations = choices.reference(zuco)
    assert set(likeness(zuco, durations, durations, metric, choices).values) == {0}


def test_the_finding_says_that_averaging_pieces_flips_it(zuco):
    finding = overview_view(zuco, MetricChoices()).finding
    assert finding.startswith(
        "With length and frequency held fixed, “Gradient” keeps a correlation of 0.015"
    )
    assert "word pieces averaged (likeness left beyond length and frequency: 0.132)" in finding


def test_the_ceiling_is_above_every_map(zuco):
    for metric, best in METRICS.items():
        rows = [
            r
            for r in overview_view(zuco, MetricChoices()).tables["scores"]
            if r["metric"] == metric
        ]
        closest = max((r for r in rows if r["texts"]), key=lambda r: best.direction * r["mean"])
        assert closest["source"] == "ceiling"
