"""The pages' numbers, worked out again from the exports with SciPy and rouge-score."""

import csv
import io
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer
from scipy.stats import spearmanr

from gazelens.features.ablation.params import Ablation
from gazelens.features.attribute.params import Attribute
from gazelens.features.rouge.params import MacroAblation, MicroAblation
from gazelens.importing.dataset import Dataset
from gazelens.jobs.context import Context, Stopped
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.text.units import sentences
from tests import made_up
from tests.attribution import zoo
from tests.features.recording.test_recording import make_link, send, submission
from tests.features.writing.conftest import client_of, fill
from tests.support import add_corpus, run_job

API = "/api/v1/corpora/essays"
ESSAYS = made_up.essays()
TEXTS = {item.key: item.text for item in ESSAYS.items}
PAGES = ("steps", "macro", "micro", "rouge", "writers")


def exported(site, table, source):
    answer = site.get(f"{API}/export", params={"table": table, "source": source})
    assert answer.status_code == 200, answer.text
    return list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))


def matrices(site, source):
    cells = defaultdict(list)
    for row in exported(site, "steps", source):
        cells[row["item_id"], row["author"]].append(float(row["value"] or "nan"))
    return {key: np.reshape(values, (-1, len(TEXTS[key[0]]))) for key, values in cells.items()}


def maps(site, source):
    rows = exported(site, "words", source)
    return {
        key: np.array([float(r["value"]) for r in rows if r["item_id"] == key]) for key in TEXTS
    }


def by_unit(values, key, unit):
    numbers = sentences(TEXTS[key]) if unit == "sentence" else np.arange(len(values))
    return [round(values[numbers == n].mean(), 10) for n in range(numbers[-1] + 1)]


def fisher(correlations):
    return np.tanh(np.nanmean(np.arctanh(np.clip(correlations, -0.999, 0.999))))


def rho(first, second, key, unit):
    first, second = by_unit(first, key, unit), by_unit(second, key, unit)
    return spearmanr(first, second).statistic if np.ptp(first) and np.ptp(second) else np.nan


def row_of(view, table="scores", **wanted):
    (row,) = (r for r in view["tables"][table] if all(r[k] == v for k, v in wanted.items()))
    return row


def test_a_run_s_map_is_the_maximum_over_steps_averaged_over_writers(site, ids):
    for name in ("free", "occlusion"):
        by_author = matrices(site, f"run:{ids[name]}")
        assert len(by_author) == (2 if name == "free" else 10)
        for qualifier, reduce in (("", np.max), (",steps=mean", np.mean)):
            for key, values in maps(site, f"run:{ids[name]}{qualifier}").items():
                pooled = [
                    reduce(matrix, axis=0) for (item, _), matrix in by_author.items() if item == key
                ]
                np.testing.assert_allclose(values, np.mean(pooled, axis=0), atol=1e-9)
    alone = maps(site, f"run:{ids['occlusion']},reader=bo")["film"]
    np.testing.assert_allclose(alone, by_author["film", "bo"].max(axis=0))


@pytest.mark.parametrize("unit", ["word", "sentence"])
@pytest.mark.parametrize("before", ["omit", "count"])
def test_macro(site, ids, unit, before):
    counts, start = defaultdict(list), 3000 if before == "omit" else 0
    for trial in ESSAYS.trials:
        offsets = trial.fixations.offset[trial.fixations.onset >= start]
        counts[trial.item].append((offsets == TEXTS[trial.item].spans[:, :1]).sum(axis=1))
    view, source = site.get(f"{API}/macro?before={before}").json(), f"run:{ids['occlusion']}"
    model = maps(site, source)
    expected = fisher([rho(abs(model[key]), np.sum(counts[key], 0), key, unit) for key in TEXTS])
    assert row_of(view, source=source, unit=unit)["mean"] == pytest.approx(expected)
    ceilings = [
        fisher([rho(reader, np.sum(counts[key], 0) - reader, key, unit) for reader in counts[key]])
        for key in TEXTS
    ]
    ceiling = row_of(view, source="readers", unit=unit)
    assert (ceiling["mean"], ceiling["low"]) == (pytest.approx(fisher(ceilings)), None)
    assert ("first keystroke" in view["finding"]) == (before == "omit")


@pytest.mark.parametrize("segmentation", ["key", "fix"])
def test_micro(site, ids, segmentation):
    view, source = site.get(f"{API}/micro").json(), f"run:{ids['occlusion']}"
    model, gaze = matrices(site, source), matrices(site, f"gaze:{segmentation}")
    for unit in ("word", "sentence"):
        steps = [
            [rho(abs(a), b, key[0], unit) for a, b in zip(model[key], gaze[key], strict=True)]
            for key in gaze
        ]
        row = row_of(view, source=source, unit=unit, segmentation=segmentation)
        assert row["low"] < row["mean"] == pytest.approx(fisher(list(map(fisher, steps))))
        assert row["steps"] == np.isfinite(steps).sum()
        assert row["steps_without_fixation"] == sum(
            (m.sum(axis=1) == 0).sum() for m in gaze.values()
        )


def test_the_macro_ablation_removes_the_top_units_and_averages_over_references(site, ids):
    view, source = site.get(f"{API}/rouge?result={ids['macro']}").json(), f"run:{ids['forced']}"
    scorer, model, scores = RougeScorer(["rougeL"], use_stemmer=True), maps(site, source), []
    for key in TEXTS:
        row = row_of(view, "outputs", item_id=key, source=source, unit="word", k=1)
        assert row["removed_words"] == str(model[key].argmax())
        written = [trial.written for trial in ESSAYS.trials if trial.item == key]
        scores += [scorer.score(text, row["output"])["rougeL"].fmeasure for text in written]
    point = row_of(view, "curves", source=source, unit="word", k=1)
    assert point["rougeL"] == pytest.approx(np.mean(scores))
    lead = {"source": "baseline:position", "unit": "sentence", "k": 4}
    assert row_of(view, "outputs", item_id="film", **lead)["removed_words"] == "0-15"
    assert row_of(view, "curves", **lead)["fewer_than_k"] == 2
    page = site.get(
        "/corpora/essays/rouge",
        params={
            "result": ids["macro"],
            "case": 1,
            "k": 4,
            "unit": "sentence",
            "point": lead["source"],
        },
    )
    assert "<del>ending.</del>" in page.text and "<del>Its</del>" not in page.text


def test_the_micro_ablation_hides_each_step_s_own_top_words(site, ids):
    view, source = site.get(f"{API}/rouge?result={ids['micro']}").json(), f"run:{ids['forced']}"
    row = row_of(view, "outputs", item_id="film", author="cy", source=source, unit="word")
    tops = np.argsort(-matrices(site, source)["film", "cy"], axis=1)[:, :2]
    expected = np.bincount(tops.ravel(), minlength=len(TEXTS["film"]))
    assert row["hidden_for_steps"].split() == list(map(str, expected))
    assert view["tables"]["summary"][0]["masking"] == "unknown"


def test_an_excluded_writer_leaves_the_run_s_map_and_every_page(site, ids):
    before = maps(site, f"run:{ids['forced']}")["film"]
    assert site.patch(f"{API}/readers", params={"reader": "bo"}, json={"excluded": True}).is_success
    assert not np.allclose(maps(site, f"run:{ids['forced']}")["film"], before)
    assert row_of(site.get(f"{API}/writers").json(), "total")["texts"] == 8
    assert "over 8 written texts" in site.get(f"{API}/micro").json()["finding"]
    assert "has changed since" in site.get("/corpora/essays/rouge").text


def test_every_page_of_a_corpus_opens_with_runs_that_write(site, ids):
    others = ("overview", "texts", "text?item=film", "compare", "heads", "sdpc", "span", "readers")
    for page in (
        *PAGES,
        *others,
        f"steps?run=run:{ids['free']}",
        f"rouge?result={ids['macro']}&k=0",
    ):
        assert site.get(f"/corpora/essays/{page}").status_code == 200, page
    for page in PAGES:
        for name, rows in site.get(f"{API}/{page}").json()["tables"].items():
            lines = io.StringIO(site.get(f"{API}/{page}/{name}.csv").content.decode("utf-8-sig"))
            assert len(list(csv.DictReader(lines))) == len(rows)
    for job in ids.values():
        assert site.get(f"/jobs/{job}").status_code == 200
    for kind in ("attribute", "macro-ablation", "micro-ablation", "segment"):
        assert site.get(f"/launch/{kind}?corpus=essays").status_code == 200
    assert "an encoder-decoder" in site.get("/models").text


def test_translations_are_labelled_and_serve_only_a_model_that_translates(empty_store, writer):
    add_corpus(empty_store, "essays", made_up.essays("da"))
    site, parameters = client_of(empty_store), {"corpus": "essays", "model": writer}
    for kind, more in (("attribute", {"decoding": "forced"}), ("micro-ablation", {})):
        refusal = site.post(f"/api/v1/jobs/{kind}", json=parameters | more).json()["detail"]
        assert "written in da" in refusal and "decode freely" in refusal
    run_job(empty_store, MacroAblation(**parameters, k=[1], unit=["word"], length=4))
    view = site.get(f"{API}/rouge").json()
    assert "own unablated" in view["warnings"][0] and view["tables"]["curves"][0]["rouge1"] in (
        0,
        0.5,
        1,
    )
    assert "translation gaze" in site.get(f"{API}/macro").json()["finding"]
    danish = Attribute(**parameters, method="attention", decoding="forced", language="da")
    assert "10 written texts" in run_job(empty_store, danish).message


def test_a_prompted_causal_model_is_forced_along_references(empty_store, tmp_path):
    items = [replace(item, references=("The music.", "=A1 <b>")) for item in ESSAYS.items]
    add_corpus(empty_store, "essays", Dataset(items))
    site = client_of(empty_store)
    parameters = {
        "corpus": "essays",
        "model": zoo.save_causal(tmp_path),
        "prompt": "{text} In short:",
    }
    run = run_job(empty_store, Attribute(**parameters, decoding="forced"))
    assert {author for _, author in matrices(site, f"run:{run.id}")} == {
        "reference 1",
        "reference 2",
    }
    assert "&lt;b&gt;" in site.get("/corpora/essays/steps?author=reference 2").text
    assert "4 written texts" in run_job(empty_store, MicroAblation(**parameters, k=[1])).message
    free = run_job(empty_store, Attribute(**parameters, decoding="free", method="attention"))
    assert "rouge2" in site.get(f"/api/v1/results/{free.id}").json()["tables"]["summary"][0]


def test_what_cannot_work_says_why(store, classifier, writer):
    def error(parameters):
        return run_job(store, parameters, expect="failed").error

    common = {"corpus": "reviews", "model": writer}
    assert "writes no text" in error(MacroAblation(corpus="reviews", model=classifier))
    assert "no option beams" in error(Attribute(corpus="reviews", model=classifier, beams=2))
    assert "lime does not apply" in error(Attribute(**common, method="lime"))
    assert "Leave the target" in error(Attribute(**common, target="gold"))
    assert "macro or a micro ablation" in error(Ablation(**common))
    site = client_of(store)
    refusal = site.post("/api/v1/jobs/macro-ablation", json=common | {"unit": ["edu"]})
    assert "no discourse units" in refusal.text
    assert "nobody wrote" in site.get("/api/v1/corpora/reviews/export?table=steps").text
    for page in PAGES:
        assert site.get(f"/corpora/reviews/{page}").status_code == 200


@pytest.mark.both_databases
def test_jobs_that_stop_after_every_piece_end_with_the_same_values(
    empty_store, writer, site, ids, monkeypatch
):
    def pause_point(context):
        stops.append(context.job.kind)
        raise Stopped

    stops = []
    monkeypatch.setattr(Context, "pause_point", pause_point)
    again, other = fill(empty_store, writer), client_of(empty_store)
    assert stops.count("attribute") > 16 and stops.count("micro-ablation") == 10
    for name in ("free", "forced"):
        resumed = matrices(other, f"run:{again[name]}")
        uninterrupted = matrices(site, f"run:{ids[name]}")
        assert {k: v.tolist() for k, v in resumed.items()} == {
            k: v.tolist() for k, v in uninterrupted.items()
        }
    for name in ("macro", "micro"):
        sides = [(other, again), (site, ids)]
        views = [client.get(f"{API}/rouge?result={jobs[name]}").json() for client, jobs in sides]
        assert len({tuple(row["output"] for row in v["tables"]["outputs"]) for v in views}) == 1
    assert all(other.get(f"/corpora/essays/{page}").status_code == 200 for page in PAGES)


def test_a_backup_keeps_matrices_and_units(written, site, cli, tmp_path):
    elsewhere = Store(Settings(home=tmp_path / "elsewhere"))
    assert cli(written, "backup", tmp_path / "all.zip")[0] == 0
    assert cli(elsewhere, "restore", tmp_path / "all.zip")[0] == 0
    for view in PAGES:
        assert client_of(elsewhere).get(f"{API}/{view}").json() == site.get(f"{API}/{view}").json()


def test_later_writers_are_announced_and_kept_out_of_the_ablation(written, site, writer):
    assert send(site, submission(site, make_link(site, "essays", task="Sum up."))).is_success
    assert "lacks 1 of the 11 written texts" in " ".join(
        site.get(f"{API}/macro").json()["warnings"]
    )
    parameters = {"corpus": "essays", "model": writer, "k": [1], "unit": ["sentence"]}
    for condition, cases, marked in ((None, 10, False), ("pointer", 1, True)):
        run_job(written, MicroAblation(**parameters, condition=condition, source=["gaze:key"]))
        point = site.get(f"{API}/rouge").json()["tables"]["curves"][0]
        assert (point["cases"], "pointer data" in point["title"]) == (cases, marked)


def test_a_control_is_never_the_closest_run(empty_store, writer):
    add_corpus(empty_store, "essays", ESSAYS)
    parameters = {"corpus": "essays", "model": writer, "method": "attention", "decoding": "forced"}
    run_job(empty_store, Attribute(**parameters, random_weights=1))
    for name in ("macro", "micro"):
        view = client_of(empty_store).get(f"{API}/{name}").json()
        assert "random weights" in view["tables"]["scores"][0]["title"]
        assert "random weights" not in view["finding"]


def test_translators_leave_the_references_to_a_micro_ablation(empty_store, writer):
    danish = made_up.essays("da")
    danish.items = [replace(item, references=("The music.",)) for item in danish.items]
    add_corpus(empty_store, "essays", danish)
    job = run_job(empty_store, MicroAblation(corpus="essays", model=writer, k=[1]))
    assert job.message == "2 written texts, 1 source"
