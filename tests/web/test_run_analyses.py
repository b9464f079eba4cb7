"""The views that test runs, against SciPy on the exported values."""

import csv
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from scipy import stats

from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.features.ablation.params import Ablation, default_sources
from gazelens.features.annotate.params import Tag
from gazelens.saliency import maps
from gazelens.saliency.cache import Cache
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.runs.scores import save_explanations
from gazelens.store.schema import JobRow, RunRow
from gazelens.web.app import create_app
from gazelens.wording import decimal
from tests import made_up
from tests.stats.oracles import widened_t_p
from tests.support import add_corpus, run_job, submit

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
        session.get_one(JobRow, job.id).status = "done"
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
    assert not re.search(r"\b(nan|NaN)\b|[\"=]None\b", page.text)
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
    thesis = view(web, "span", scaling="thesis")["tables"]["spans"]
    as_they_are = [(row, lambda _: 0) for row in (gaze, model, length, thesis[0])]
    for row, lowest in (*as_they_are, (thesis[1], np.min), (thesis[3], np.min)):
        shares = [(v - lowest(v)) / (v - lowest(v)).sum() for v in exported(web, row["source"])[:7]]
        inside = np.array([share[2:4].mean() for share in shares])
        outside = np.array([np.delete(share, [2, 3]).mean() for share in shares])
        expected = (inside.mean(), outside.mean(), widened_t_p(inside - outside), 7)
        assert (row["inside"], row["outside"], row["p"], row["items"]) == pytest.approx(expected)
        assert row["left_out_because"] == "no answer span is marked (1)"
    assert (model["source"], model["p_holm"]) == (run, pytest.approx(4 * model["p"]))
    assert (flat["difference"], flat["p"]) == (0, 1)
    assert "“Gradient” is higher" in found["finding"]


def spearmans(web, source):
    pairs = zip(exported(web, source), exported(web, "gaze:fixation_count"), strict=True)
    return np.array([stats.spearmanr(a, b, nan_policy="omit").statistic for a, b in pairs])


def without_first(draw):
    return lambda lengths: np.append(np.nan, draw(lengths)[1:])


def test_a_run_is_tested_against_its_control_on_the_words_that_both_have(web):
    run, shorter = add_run(web, noisy(1)), add_run(web, without_first(noisy(9)), "lime")
    control = add_run(web, lambda lengths: 50 - noisy(9)(lengths), random_weights=0)
    found = view(web, "compare")
    (row,) = found["tables"]["pairs"]
    first, second = spearmans(web, run), spearmans(web, control)
    assert (row["first"], row["second"]) == (run, control)
    expected = ((first - second).mean(), widened_t_p(first - second))
    assert (row["difference"], row["p_holm"]) == pytest.approx(expected)
    assert (
        "is more like “Fixation count (FC), simulated” than “Gradient, random weights”"
        in found["finding"]
    )
    assert "is more like" in view(web, "compare", metric="js")["finding"]
    assert "is less like" in view(web, "compare", run=control)["finding"]

    pairs = view(web, "compare", source=shorter)["tables"]["pairs"]
    same_words = spearmans(web, add_run(web, without_first(noisy(1))))
    assert pairs[1]["first_mean"] == pytest.approx(same_words.mean())
    assert len(pairs) == 3 and pairs[0]["p_holm"] == pytest.approx(3 * row["p"])


def test_random_weights_are_never_the_default_or_the_closest(web):
    add_run(web, noisy(0.1), random_weights=0)
    assert "random weights" not in view(web, "overview")["finding"]
    for name in ("sdpc", "compare", "heads"):
        assert 'class="empty"' in web.get(f"/corpora/marked/{name}").text
    real, control = add_run(web, noisy(30)), add_run(web, noisy(0.1), random_weights=2)
    finding = view(web, "overview")["finding"]
    assert "held fixed, “Gradient” keeps" in finding
    scores = view(web, "overview")["tables"]["scores"]
    (kept,) = (r["mean"] for r in scores if (r["source"], r["metric"]) == (control, "partial"))
    assert f"With random weights, it scores {decimal(kept)}" in finding
    assert "random" not in view(web, "text", item="r0")["finding"]
    assert "no answers to judge" in web.get("/corpora/marked/sdpc", params={"run": real}).text
    with web.store.read() as session:
        stored = Maps(session, open_corpus(session, "marked"))
        assert [str(default_sources(stored, "m", seed)[1]) for seed in (None, 2)] == [real, control]
        assert len(default_sources(stored, "m")) == 5


def test_seeds_are_pooled_only_where_nothing_else_differs(web):
    def trained(seed, family="LSTM", **more):
        note = {"family": family, "seed": seed}
        return add_run(web, noisy(9, seed), model=f"{family}-{seed}", training=note, **more)

    family = [trained(seed) for seed in (1, 2, 3)]
    trained(3), trained(4, "CNN"), trained(5, options={"reduction": "sum"}), trained(6, prompt="?")
    trained(1, random_weights=0), trained(2, random_weights=0), trained(1, random_weights=7)
    for seed in (0, 1):
        add_run(web, noisy(9, seed), "lime", options={"seed": seed})
    rows = view(web, "compare")["tables"]["seeds"]
    assert [(row["title"], row["seeds"], row["runs"]) for row in rows] == [
        ("Gradient · LSTM", "training: 1, 2, 3", 3),
        ("Gradient, random weights · LSTM", "random weights: 0, 7", 2),
        ("LIME · m", "method: 0, 1", 2),
    ]
    means = [spearmans(web, run).mean() for run in family]
    found = [rows[0][name] for name in ("mean", "standard_deviation", "lowest", "highest")]
    assert found == pytest.approx([np.mean(means), stats.tstd(means), min(means), max(means)])


def test_any_source_can_be_held_fixed(web):
    run = add_run(web, noisy(9))
    control = add_run(web, without_first(noisy(20, 1)), "smoothgrad")

    def partials(**query):
        found = view(web, "overview", run=run, **query)
        rows = {r["source"]: r for r in found["tables"]["scores"] if r["metric"] == "partial"}
        return found, rows

    names = (run, "gaze:fixation_count", "baseline:length", "baseline:frequency", control)
    expected = []
    for columns in zip(*(exported(web, name) for name in names), strict=True):
        precision = np.linalg.inv(stats.spearmanr(np.array(columns).T[1:]).statistic)
        expected.append(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    usual, (found, rows) = partials()[1], partials(control=control)
    assert usual[run]["mean"] != rows[run]["mean"] == pytest.approx(np.mean(expected))
    assert rows[run]["control"] == control
    assert usual["readers"]["mean"] != rows["readers"]["mean"]
    assert "With length, frequency and “SmoothGrad” held fixed" in found["finding"]
    assert "no value for 8 words" in found["warnings"][1]
    assert "as it does itself (8)" in rows[control]["left_out_because"]
    assert "length and frequency explain" in rows["baseline:length"]["left_out_because"]
    assert partials(control="gaze:fixation_count")[1]["readers"]["mean"] is None
    sparse = add_run(web, lambda lengths: np.where(lengths > 6, lengths, np.nan))
    assert "too few words (8)" in partials(control=sparse)[1][run]["left_out_because"]
    for fixed, mean in ((None, usual[run]["mean"]), (control, np.mean(expected))):
        asked = {"run": run, "other": "baseline:random", "metric": "partial", "control": fixed}
        assert view(web, "compare", **asked)["tables"]["pairs"][0]["first_mean"] == pytest.approx(
            mean
        )


def test_every_head_s_cell_is_that_head_s_map(web):
    random = np.random.default_rng(0)
    noise = np.array([[40, 30, 20], [1, 50, 60]])[..., None]
    run = add_run(
        web,
        lambda n: n + noise * random.random((2, 3, len(n))),
        "attention-heads",
        layers=2,
        heads=3,
    )
    small = add_run(web, lambda lengths: lengths[None], "attention", layers=1)
    found = view(web, "heads", run=add_run(web, noisy(1)))  # a run without layers gives way
    cells = found["tables"]["heads"]
    assert [cell["source"] for cell in cells[2:4]] == [f"{run},layer=1,head=3", f"{run},layer=1"]
    for cell in cells:
        assert cell["mean"] == pytest.approx(spearmans(web, cell["source"]).mean())
    assert "layer 2, head 1 is closest" in found["finding"]
    assert "picked as the best" in found["finding"]
    held_out, unseen = found["tables"]["held_out"][0], np.random.default_rng(0).permutation(8)[4:]
    assert held_out["mean"] == pytest.approx(spearmans(web, held_out["source"])[unseen].mean())

    shared = view(web, "overview", layer=2, head=1)
    titles = {row["source"]: row["title"] for row in shared["tables"]["scores"]}
    assert titles[f"{run},layer=2,head=1"] == "Attention by head, layer 2, head 1"
    assert titles[small] == "Attention, layer 1" and "keep their own" in shared["warnings"][-1]
    for wrong in (f"{run},head=4", f"{run},head=0", f"{small},head=1"):
        assert "no head" in web.get(f"{API}/export", params={"source": wrong}).json()["detail"]


def test_faithfulness_equals_a_plain_loop(web, classifier):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(classifier)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(classifier)

    def answer(words):
        return (
            network(**tokenizer(" ".join(words), return_tensors="pt")).logits[0].softmax(0).detach()
        )

    run = add_run(web, noisy(9))
    # Constant on the first text, which so has faithfulness but no likeness.
    flat = add_run(web, lambda n: n * (len(n) != 11 or n[1] != 10), "smoothgrad")
    asked = {"corpus": "marked", "model": classifier, "share": [0.2, 0.5]}
    run_job(web.store, Ablation(**asked, source=[run, flat, "gaze:fixation_count"]))
    drops = []
    for (text, _), values in list(zip(made_up.REVIEWS, exported(web, run), strict=True))[1:]:
        words, whole = np.array(text.split()), answer(text.split())
        for share in asked["share"]:
            top = stats.rankdata(-values) <= int(share * len(words) + 0.5)
            drops.append([(whole - answer(words[kept]))[whole.argmax()] for kept in (~top, top)])
    row, _, gaze = view(web, "faithfulness")["tables"]["sources"]
    found = [row["comprehensiveness"], row["sufficiency"], row["likeness"]]
    assert found == pytest.approx(
        [*np.mean(drops, axis=0), spearmans(web, run)[1:].mean()], abs=1e-5
    )
    assert (row["items"], gaze["likeness"]) == (7, 1)

    run_job(web.store, Ablation(**asked, source=[run, "baseline:random"], sufficiency=False))
    assert web.delete(f"{API}/runs/{run[4:]}").status_code == 200
    row, _ = view(web, "faithfulness")["tables"]["sources"]
    assert (row["sufficiency"], row["likeness"]) == (None, None)
    assert row["left_out_because"] == "the source no longer exists (8)"
