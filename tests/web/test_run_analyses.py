"""The views that test runs, against SciPy on the exported values."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient

from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.jobs.kinds.tag import Tag
from gazelens.store.corpora import corpus_row, load_items
from gazelens.store.runs import save_explanations
from gazelens.store.schema import RunRow
from gazelens.views import maps
from gazelens.views.cache import Cache
from gazelens.web.app import create_app
from tests import made_up
from tests.analysis.test_paired import scipy_p
from tests.support import add_corpus, submit

API = "/api/v1/corpora/marked"


@pytest.fixture
def web(empty_store, monkeypatch):
    """The reviews, read in several parts. The third and fourth words are the answer."""
    monkeypatch.setattr(maps, "shared_cache", Cache(2**26))
    monkeypatch.setattr(maps, "PART_ITEMS", 3)
    reviews = made_up.reviews()
    items = [
        replace(item, answer_spans=((int(spans[2, 0]) + 1, int(spans[3, 1])),) * (item.key != "r7"))
        for item in reviews.items
        for spans in [item.text.spans]
    ]
    add_corpus(empty_store, "marked", replace(reviews, items=items))
    with TestClient(create_app(empty_store), base_url="http://localhost") as client:
        client.store = empty_store
        yield client


def add_run(web, draw, method="gradient", model="m", options=None, **provenance):
    """A run without predictions, whose scores `draw` makes from each text's word lengths."""
    job = submit(web.store, Tag(corpus="marked"))  # a run has the id of a job
    with web.store.write() as session:
        corpus = corpus_row(session, "marked")
        row = RunRow(
            id=job.id,
            corpus_id=corpus.id,
            corpus_revision=corpus.revision,
            model=model,
            method=method,
            options={"method": method, **(options or {})},
            label_map={},
            provenance={"task": "masked", "revision": "1", **provenance},
            finished=True,
        )
        session.add(row)
        session.flush()
        scores = {
            item.key: TokenScores(np.full(len(spans), Segment.TEXT), spans, values)
            for item in load_items(session, corpus.id)
            for spans in [item.text.spans]
            for values in [draw(np.diff(spans)[:, 0].astype(float))]
        }
        save_explanations(session, row, {key: Explanation(None, s) for key, s in scores.items()})
    return f"run:{job.id}"


def noisy(noise, seed=0):
    random = np.random.default_rng(seed)
    return lambda lengths: lengths + noise * random.random(len(lengths))


def view(web, name, **query):
    assert (page := web.get(f"/corpora/marked/{name}", params=query)).status_code == 200, page.text
    assert "nan" not in page.text.lower().replace("provenance", "")
    return web.get(f"{API}/{name}", params=query).json()


def exported(web, source):
    """An array for each item."""
    content = web.get(f"{API}/export", params={"source": source}).content.decode("utf-8-sig")
    items = {}
    for row in csv.DictReader(io.StringIO(content)):
        items.setdefault(row["item_id"], []).append(float(row["value"] or "nan"))
    return list(map(np.array, items.values()))


def test_the_answer_span_s_table(web):
    run = add_run(web, lambda lengths: 2 + 9.0 * (np.arange(len(lengths)) == 2) + lengths / 9)
    add_run(web, lambda lengths: np.full(len(lengths), 0.1), "smoothgrad")
    found = view(web, "span")
    gaze, model, flat, length = found["tables"]["spans"]
    for row, lowest in ((gaze, lambda _: 0), (model, np.min), (length, np.min)):
        shares = [(v - lowest(v)) / (v - lowest(v)).sum() for v in exported(web, row["source"])[:7]]
        inside = np.array([share[2:4].mean() for share in shares])
        outside = np.array([np.delete(share, [2, 3]).mean() for share in shares])
        expected = (inside.mean(), outside.mean(), scipy_p(inside, outside), 7)
        assert (row["inside"], row["outside"], row["p"], row["items"]) == pytest.approx(expected)
        assert row["left_out_because"] == "no answer span is marked (1)"
    assert (model["source"], model["p"], model["p_holm"]) == (run, 1 / 64, 4 / 64)
    assert (flat["difference"], flat["p"]) == (0, 1)
    assert "“Gradient” is not clearly different" in found["finding"]
    assert "no corrected p can fall below 0.05" in found["warnings"][1]
