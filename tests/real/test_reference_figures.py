"""Figures that were computed apart from Gazelens, with Captum and SciPy."""

import pytest

from gazelens.jobs.kinds.add_corpus import AddCorpus
from gazelens.jobs.kinds.attribute import Attribute
from gazelens.jobs.kinds.demo import SENTIMENT_MODEL
from gazelens.views.choices import MetricChoices
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.overview import overview
from tests.support import run_job

EXPECTED = {
    ("Gradient", "spearman"): (0.517, 400),
    ("Word length", "spearman"): (0.772, 400),
    ("Word frequency (negated)", "spearman"): (0.666, 400),
    ("Gradient", "partial"): (0.015, 356),
    ("One reader against the others", "spearman"): (0.551, 400),
    ("Gradient", "sd"): (0.351, 313),
    ("Word length", "sd"): (0.156, 313),
    ("Uniform", "sd"): (0.206, 313),
}


def test_zuco_from_its_files_to_the_overview(empty_store, real_data, from_hub):
    run_job(empty_store, AddCorpus(corpus="zuco-sentiment", folder=real_data / "zuco1"))
    job = run_job(empty_store, Attribute(corpus="zuco-sentiment", model=from_hub(SENTIMENT_MODEL)))
    assert "259 of 263 right" in job.message
    with empty_store.read() as session:
        found = overview(
            Maps(session, open_corpus(session, "zuco-sentiment")), MetricChoices(smoothing=0)
        )
    scores = {(row["title"], row["metric"]): row for row in found.tables["scores"]}
    for key, (mean, texts) in EXPECTED.items():
        assert (scores[key]["mean"], scores[key]["texts"]) == (
            pytest.approx(mean, abs=6e-4),
            texts,
        ), key
    assert found.facts["texts_with_zero"] == 87
    assert "word length, does better" in found.finding
    assert "Already here" in run_job(empty_store, AddCorpus(corpus="zuco-sentiment")).message
