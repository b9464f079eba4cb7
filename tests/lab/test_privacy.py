"""What members of one lab can do with each other's work, and with the server's files."""

import pytest

from gazelens.features.attribute.params import Attribute
from gazelens.jobs.workers.polling import work_one
from gazelens.store.accounts.access import Access
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.imports.mappings import remember_mappings, remembered_mappings
from gazelens.store.schema import ImportRow
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.support import add_corpus, drain, submit
from tests.training.made_up_tasks import made_up_task

pytestmark = pytest.mark.both_databases
RUN = {"corpus": "reviews", "model": "models/tiny"}


def share(client, shared=True):
    answer = client.put("/api/v1/corpora/reviews/sharing", json={"shared": shared})
    assert answer.status_code == 200


def ended(people, client, answer):
    assert answer.status_code == 202, answer.text
    drain(people.store)
    return client.get(f"/api/v1/jobs/{answer.json()['id']}").json()


def import_into(client, corpus):
    path = upload(client, **{"ana.asc": asc([50, 250]), "keeper.csv": BOXES})
    return client.post(f"{path}/import", json={"corpus": corpus})


def test_what_derives_from_a_corpus_follows_it_whoever_made_it(people):
    ada, ben = people.script("ada"), people.script("ben")
    share(ada)
    job = ended(people, ben, ben.post("/api/v1/jobs/attribute", json=RUN))
    paths = [f"/api/v1/results/{job['id']}", f"/jobs/{job['id']}", "/corpora/reviews/overview"]
    assert [ben.get(path).status_code for path in paths] == [200] * 3
    share(ada, False)
    assert [ben.get(path).status_code for path in paths] == [404] * 3
    assert [ada.get(path).status_code for path in paths] == [200] * 3
    assert ben.get("/api/v1/jobs").json() == []
    share(ada)
    assert ben.delete(f"/api/v1/corpora/reviews/runs/{job['id']}").status_code == 200


def test_an_upload_becomes_a_private_corpus_and_never_joins_anothers(people):
    ada, ben = people.script("ada"), people.script("ben")
    assert "is taken" in import_into(ben, "reviews").json()["detail"]
    share(ada)
    assert import_into(ben, "reviews").status_code == 403
    # Both names are free at launch; by the time that the second runs, one is not.
    first, second = import_into(ada, "pilot"), import_into(ben, "pilot")
    assert "is taken" in ended(people, ben, second)["error"]
    corpus = ada.get("/api/v1/corpora/pilot").json()
    assert (corpus["owner"], corpus["shared"]) == ("ada", False)
    assert [row["id"] for row in corpus["imports"]] == [first.json()["id"]]
    assert ada.get(f"/api/v1/jobs/{second.json()['id']}").status_code == 404
    assert str(people.store.settings.home) not in first.text


def test_a_preview_tells_nothing_of_anothers_corpus(people):
    ada, ben = people.script("ada"), people.script("ben")
    ended(people, ada, import_into(ada, "pilot"))
    files = {"ana.asc": asc([50, 250]), "keeper.csv": BOXES}
    assert not ada.get(upload(ada, **files), params={"corpus": "pilot"}).json()["ready"]
    assert ben.get(upload(ben, **files), params={"corpus": "pilot"}).json()["ready"]


def test_each_member_gets_an_own_copy_from_the_catalogue(people):
    ended(people, ada := people.script("ada"), import_into(ada, "etsa2"))
    job = people.script("ben").post("/api/v1/catalogue/etsa2").json()
    assert (job["parameters"]["corpus"], job["parameters"]["entry"]) == ("etsa2-ben", "etsa2")


def test_remembered_columns_are_ones_own(people):
    ada, ben = (people.store.acting_as(Access(people.ids[name])) for name in ("ada", "ben"))
    with ada.write() as session:
        remember_mappings(session, ImportRow(), {"header": {"time_unit": "s"}})
        assert remembered_mappings(session)
    with ben.read() as session:
        assert remembered_mappings(session) == {}


def test_an_admin_can_stop_a_private_job_without_seeing_it(people):
    ada, root = people.script("ada"), people.script("root")
    job = ada.post("/api/v1/jobs/attribute", json=RUN).json()
    page = root.get("/jobs").text
    assert "A private job" in page and "reviews" not in page
    assert root.post(f"/api/v1/admin/jobs/{job['id']}/cancel").json() == {"id": job["id"]}
    assert ada.get(f"/api/v1/jobs/{job['id']}/log").json()[-1]["message"] == "Cancelled by root"


def test_a_job_can_do_only_what_its_owner_can_do_when_it_runs(people, cli):
    share(ada := people.script("ada"))
    launched = people.script("ben").post("/api/v1/jobs/attribute", json=RUN)
    cli(people.store, "user", "change", "ben", "--role", "viewer")
    assert "may no longer" in ended(people, ada, launched)["error"]


def test_the_command_line_gives_a_corpus_away(people, cli):
    _, out, _ = cli(people.store, "corpus", "access", "story", "--owner", "ben")
    assert "belongs to ben and is private" in out
    assert [corpus["name"] for corpus in people.script("ben").get("/api/v1/corpora").json()] == [
        "story"
    ]
    assert people.script("ada").get("/api/v1/corpora/story").status_code == 404


@pytest.mark.parametrize("name", ["ada", "root"])
def test_nobody_makes_the_server_read_a_path_or_an_address(people, classifier, name, monkeypatch):
    share(people.script("ada"))
    client, messages = people.script(name), set()
    monkeypatch.chdir(classifier)
    paths = [classifier, "/nowhere", ".", "..", "~", "models/../models/tiny", "models/..", "C:\\x"]
    for model in [*paths, "http://127.0.0.1/model", f"file://{classifier}"]:
        for route in ("models/check", "jobs/attribute", "jobs/ablation"):
            answer = client.post(f"/api/v1/{route}", json={**RUN, "model": model})
            assert answer.status_code == 403, (model, route)
            messages.add(answer.text)
    assert len(messages) == 1  # so it does not tell which paths exist
    asked = {**RUN, "model": "some/model", "revision": "../../../elsewhere"}
    assert "no commit, branch or tag" in client.post("/api/v1/models/check", json=asked).text
    for kind in ("import", "add-corpus", "attribute-part"):
        assert client.post(f"/api/v1/jobs/{kind}", json={}).status_code == 405


def test_an_admin_restricts_the_models_also_for_jobs_that_wait(people, cli):
    ada, root = people.script("ada"), people.script("root")
    waiting = ada.post("/api/v1/jobs/attribute", json=RUN)
    root.put("/api/v1/admin/allowed-models", json={"lines": "distilbert/*\r\n\r\n"})
    assert "only these models: distilbert/*" in ended(people, ada, waiting)["error"]
    assert ada.post("/api/v1/jobs/attribute", json=RUN).status_code == 403
    assert "models/tiny" not in ada.get("/launch/attribute?corpus=reviews").text
    assert "Models/*" in cli(people.store, "allow-models", "Models/*")[1]
    assert 'value="models/tiny"' in ada.get("/launch/attribute?corpus=reviews").text
    assert ended(people, ada, ada.post("/api/v1/jobs/attribute", json=RUN))["status"] == "done"
    chosen = {**RUN, "revision": "refs/pr/1"}
    assert "allow models/tiny@refs/pr/1" in ada.post("/api/v1/jobs/attribute", json=chosen).text
    assert "Any model" in cli(people.store, "allow-models", "--any")[1]


def test_losing_sight_of_a_corpus_stops_ones_jobs_and_gives_no_name_away(people, cli):
    ada, ben = people.script("ada"), people.script("ben")
    ended(people, ben, import_into(ben, "patients"))
    share(ada)
    first, second, third = (ben.post("/api/v1/jobs/attribute", json=RUN) for _ in range(3))
    assert ada.post(f"/api/v1/jobs/{first.json()['id']}/cancel").status_code == 200
    adas = ada.post("/api/v1/jobs/tag", json={"corpus": "reviews"})
    share(ada, False)
    assert [ended(people, ada, job)["status"] for job in (second, adas)] == ["cancelled", "done"]
    _, _, err = cli(people.store, "retry", third.json()["id"])
    assert "private to its owner" in err and "patients" not in ada.get("/jobs").text

    share(ada)
    launched = ben.post("/api/v1/jobs/attribute", json=RUN)
    cli(people.store, "user", "change", "ben", "--disable")
    assert ended(people, ada, launched)["status"] == "cancelled"


def test_an_admins_new_corpus_does_not_join_one_that_was_shared_meanwhile(people):
    ada, root = people.script("ada"), people.script("root")
    import_into(ada, "pilot")
    late = import_into(root, "pilot")
    work_one(people.store, "test")
    ada.put("/api/v1/corpora/pilot/sharing", json={"shared": True})
    assert "is taken" in ended(people, root, late)["error"]
    assert ada.get(f"/api/v1/jobs/{late.json()['id']}").status_code == 404


def test_a_job_from_the_command_line_lends_no_rights_to_whoever_retries_it(people, classifier):
    share(people.script("ada"))
    root, job = (
        people.script("root"),
        submit(people.store, Attribute(**RUN | {"model": classifier})),
    )
    for action in ("cancel", "retry"):
        assert root.post(f"/api/v1/jobs/{job.id}/{action}").status_code == 200
    drain(people.store)
    assert "from a path" in root.get(f"/api/v1/jobs/{job.id}").json()["error"]


def test_deleting_a_corpus_removes_the_files_of_an_import_that_never_ran(people):
    ada, settings = people.script("ada"), people.store.settings
    ended(people, ada, import_into(ada, "pilot"))
    import_into(ada, "pilot")
    ada.delete("/api/v1/corpora/pilot")
    assert [*settings.uploads.iterdir(), *settings.originals.iterdir()] == []


def test_a_model_is_as_private_as_the_one_it_started_from(people):
    add_corpus(people.store, "moods", made_up_task("classification", 40))
    ada, ben = people.script("ada"), people.script("ben")
    with people.store.write() as session:
        for name in ("reviews", "moods"):
            corpus_row(session, name).shared = True

    def train(corpus, base):
        asked = {"corpus": corpus, "data": ["moods"], "base": base, "epochs": 1}
        job = ada.post("/api/v1/jobs/train", json=asked).json()
        drain(people.store)
        return ada.get(f"/api/v1/results/{job['id']}").json()["tables"]["models"][0]["model"]

    public, private = train("reviews", "models/tiny"), train("story", "models/tiny")
    derived = train("reviews", private)
    assert [entry["name"] for entry in ben.get("/api/v1/models").json() if entry["training"]] == [
        public
    ]
    for model, status in ((public, 202), (private, 404), (derived, 404)):
        asked = {"corpus": "reviews", "model": model}
        assert ben.post("/api/v1/jobs/attribute", json=asked).status_code == status
    assert ben.delete(f"/api/v1/{public}").status_code == 403
