"""A trained model, its name and its runs are as private as what it learned from."""

import pytest
from sqlalchemy import update

from gazelens.store.accounts.access import Access
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.jobs import workers
from gazelens.store.runs.scores import finished_runs
from gazelens.store.schema import CorpusRow, RunRow, WorkerRow
from tests.privacy.conftest import add_model, add_result, import_readers, share

pytestmark = pytest.mark.both_databases


def listed(client):
    return [model["name"] for model in client.get("/api/v1/models").json() if model["training"]]


def test_unsharing_takes_a_model_from_whoever_trained_it(lab):
    ada, ben = lab.script("ada"), lab.script("ben")
    import_readers(lab, ben, "pilot", "cy")
    share(ada)
    model = add_model(lab, "ben", "reviews")
    assert listed(ben) == [model]
    share(ada, shared=False)
    assert listed(ben) == [] and listed(ada) == [model]
    for page in ("/models", "/launch/attribute?corpus=pilot", "/jobs"):
        assert model not in ben.get(page).text
    assert (
        ben.post("/api/v1/jobs/attribute", json={"corpus": "pilot", "model": model}).status_code
        == 404
    )
    assert ben.get(f"/api/v1/{model}/deletion").status_code == 404
    assert ben.delete(f"/api/v1/{model}").status_code == 404
    consequences = ada.get(f"/api/v1/{model}/deletion").json()["consequences"]
    assert consequences[0] == "This deletes the weights of 1 trained model of ben's."
    assert ada.delete(f"/api/v1/{model}").status_code == 200
    assert list(lab.store.settings.models.iterdir()) == []


def test_no_deletion_gives_a_model_back(lab):
    ada, ben = lab.script("ada"), lab.script("ben")
    for corpus in ("pilot", "other"):
        import_readers(lab, ben, corpus, "cy")
    share(ada)
    mixed, base = add_model(lab, "ben", "reviews", "pilot"), add_model(lab, "ben", "reviews")
    derived, hers = add_model(lab, "ben", "other", base=base), add_model(lab, "ada", "reviews")
    assert set(listed(ben)) == {mixed, base, derived, hers}
    share(ada, shared=False)
    assert ben.delete("/api/v1/corpora/pilot").status_code == 200
    assert ada.delete(f"/api/v1/{base}").status_code == 200
    assert listed(ben) == []
    consequences = " ".join(ada.get("/api/v1/corpora/reviews/deletion").json()["consequences"])
    assert (
        "2 trained models of ben's" in consequences
        and "not deleted: 1 trained model of yours" in consequences
    )
    ada.delete("/api/v1/corpora/reviews")
    assert listed(ben) == [] and listed(ada) == [hers]
    assert len(list(lab.store.settings.models.iterdir())) == 1


def test_no_page_shows_a_private_corpus_in_a_models_name(lab):
    ada = lab.script("ada")
    import_readers(lab, ada, "patients", "cy")
    model = add_model(lab, "ada", "patients")
    loaded = [model.removeprefix("models/"), "patients-cnn-0123abcd-seed2", "distilgpt2"]
    with lab.store.write() as session:
        row = WorkerRow(id="w", name="w", version="0", queues=["gpu"], models=loaded)
        workers.report(session, row)
    assert loaded[0] in ada.get("/jobs").text
    for client in (lab.script("ben"), lab.script("root")):
        for page in ("/jobs", "/admin", "/models", "/api/v1/workers", "/launch/attribute"):
            assert "patients" not in client.get(page).text, page
        assert "a private model, a private model, distilgpt2" in client.get("/jobs").text


def test_a_private_models_run_on_a_shared_corpus_is_private(lab):
    ada, ben = lab.script("ada"), lab.script("ben")
    import_readers(lab, ben, "patients", "cy")
    share(ada)
    model = add_model(lab, "ben", "patients")
    run = add_result(lab, "ben", "attribute", ["reviews"], {}, model=model)
    ranked = add_result(lab, "ben", "ablation", ["reviews"], {"curves": [{"by": f"run:{run}"}]})
    with lab.store.write() as session:
        corpus = corpus_row(session, "reviews")
        columns = {"model": model, "method": "gradient", "options": {}, "label_map": {}}
        columns |= {"provenance": {}, "corpus_revision": 1, "finished": True}
        session.add(RunRow(id=run, corpus_id=corpus.id, **columns))

    def runs_seen_by(name):
        with lab.store.acting_as(Access(lab.ids[name], name, "member")).read() as session:
            return [row.id for row in finished_runs(session, corpus.id)]

    assert (runs_seen_by("ada"), runs_seen_by("ben")) == ([], [run])
    assert ada.get("/api/v1/jobs").json() == []
    for path in (f"results/{run}", f"results/{ranked}", f"corpora/reviews/runs/{run}/deletion"):
        assert (ada.get(f"/api/v1/{path}").status_code, ben.get(f"/api/v1/{path}").status_code) == (
            404,
            200,
        )
    consequences = ada.get("/api/v1/corpora/reviews/deletion").text
    assert "1 result, 1 run of ben's" in consequences and "patients" not in consequences
    with lab.store.write() as session:
        session.execute(update(CorpusRow).values(shared=True))
    assert runs_seen_by("ada") == [run]


def test_deleting_a_private_corpus_shows_nothing_that_it_hid(lab):
    ada, ben = lab.script("ada"), lab.script("ben")
    for name in ("patients", "drafts"):
        import_readers(lab, ben, name, "cy")
    share(ada)
    model = add_model(lab, "ben", "patients")
    add_result(lab, "ben", "ablation", ["reviews"], {}, model=model)
    his = add_result(lab, "ben", "ablation", ["drafts"], {}, model=model)
    assert ben.delete("/api/v1/corpora/patients").status_code == 200
    assert ada.get("/api/v1/jobs").json() == []
    assert ben.get(f"/api/v1/results/{his}").status_code == 200
