"""A deletion says beforehand what goes, and afterwards nothing of it is left."""

import io
import zipfile

import pytest

from gazelens.features.trials.params import Process
from gazelens.logs import start_logging
from gazelens.store.jobs import leases, queue
from tests.features.recording.test_recording import make_link
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.privacy.conftest import (
    SVG,
    add_model,
    add_result,
    files_holding,
    import_readers,
    share,
    tables_holding,
)
from tests.support import drain, refreshed, submit

pytestmark = pytest.mark.both_databases
API = "/api/v1/corpora/pilot"


def pin(client, address, **what):
    answer = client.post("/api/v1/pins", json={"address": address, **what})
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


def pins(client):
    return [row["id"] for row in client.get("/api/v1/pins").json()]


def test_deleting_a_corpus_names_whose_work_goes(lab, cli):
    ada, ben, root = (lab.script(name) for name in ("ada", "ben", "root"))
    import_readers(lab, ada, "pilot", "cy", "di")
    share(ada, "pilot")
    for client in (ada, ben, ben):
        pin(client, "/corpora/pilot/readers", table="readers", caption="my secret idea")
    make_link(root, "pilot")
    add_model(lab, "ben", "pilot")
    assert ada.get(f"{API}/deletion").json() == {
        "question": "Delete pilot for good?",
        "consequences": [
            "This deletes 1 item, 2 readers, 2 trials, 3 original files.",
            "It also deletes 2 pins, 1 result of ben's.",
            "It also deletes 1 recording link of root's.",
            "It also deletes 1 pin of yours.",
            "Trained with this corpus and not deleted: 1 trained model of ben's. The Models page "
            "deletes models.",
            "Backups and downloads that were made earlier keep their copy.",
        ],
        "option": None,
    }
    assert root.get(f"{API}/deletion").json()["question"] == "Delete ada's corpus pilot for good?"
    assert ben.get(f"{API}/deletion").status_code == 403
    assert len(pins(ben)) == 2
    _, out, _ = cli(lab.store, "corpus", "delete", "pilot", "--yes")
    assert out.index("2 pins, 1 result of ben's") < out.index("Deleted all") and pins(ben) == []


def test_the_command_deletes_nothing_unless_one_agrees(lab, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    code, out, _ = cli(lab.store, "corpus", "delete", "reviews")
    assert code == 1 and out.index("This deletes") < out.index("Delete ada's corpus reviews")
    assert lab.script("ada").get("/api/v1/corpora/reviews").status_code == 200


@pytest.mark.parametrize("by_import", [False, True])
def test_a_deleted_reader_is_named_nowhere(lab, by_import):
    start_logging(lab.store.settings)
    ada, ben, name = lab.script("ada"), lab.script("ben"), "Zelda Q7"
    import_readers(lab, ada, "pilot", "cy", "di")
    imported = import_readers(lab, ada, "pilot", name)
    share(ada, "pilot")
    failing = upload(ada, **{f"{name}.asc": ""})
    if not by_import:  # there, the other import's files are not what the user deleted
        ada.post(f"{failing}/import", json={"corpus": "pilot"})
    cleaned = ada.post("/api/v1/jobs/process", json={"corpus": "pilot"}).json()["id"]
    drain(lab.store)
    ada.delete(failing)
    trials = {row["reader"]: row["id"] for row in ada.get(f"{API}/trials").json()["trials"]}
    pin(ben, "/corpora/pilot/readers", table="readers")
    pin(ben, f"/corpora/pilot/trials/{trials[name]}", picture=SVG.format("a scanpath"))
    pin(ben, f"/jobs/{cleaned}", table="trials")
    pin(ben, f"/corpora/pilot/trials/{trials['di']}", picture=SVG.format(f"di and {name}"))
    stays = pin(
        ben,
        f"/corpora/pilot/trials/{trials['cy']}",
        picture=SVG.format("cy"),
        caption=f"Unlike {name}.",
    )
    add_result(lab, "ben", "misreading-risk", ["pilot"], {}, reader=[name])
    add_result(lab, "ben", "misreadings", ["pilot"], {"risks": [{"reader": name, "risk": 1}]})
    kept = add_result(lab, "ben", "tag", ["pilot"], {"warnings": [{"warning": f"{name} slept."}]})
    add_model(lab, "ben", "pilot", preference={"ranking": f"reader-judgement:{name}"})
    assert {"jobs", "results", "imports"} <= set(tables_holding(name, lab.store))

    route = f"{API}/imports/{imported}" if by_import else f"{API}/readers"
    consequences = ada.get(f"{route}/deletion", params={"reader": name}).text
    assert "4 pins, 2 results, 1 trained model of ben's" in consequences and name in consequences, (
        consequences
    )
    assert ada.delete(route, params={"reader": name}).status_code == 200
    assert tables_holding(name, lab.store) == files_holding(name, lab.store.settings.home) == []
    assert pins(ben) == [stays] and "Unlike [deleted]." in ben.get("/report").text
    assert "[deleted] slept." in ben.get(f"/api/v1/results/{kept}").text
    rows = ada.get(f"/api/v1/results/{cleaned}").json()["tables"]["trials"]
    assert [row["reader"] for row in rows] == ["cy", "di"]
    assert ada.get(f"/jobs/{cleaned}").status_code == ada.get("/corpora/pilot").status_code == 200


@pytest.mark.parametrize("name", ["1", "test"])
def test_a_name_that_means_something_else_too_spoils_nothing(lab, name):
    import_readers(lab, ada := lab.script("ada"), "pilot", name, "12")
    tables = {"scores": [{"split": "test", "seed": "1", "reader": "12", "readers": 1}]}
    tables["findings"] = [{"finding": "It gains 0.1 on 1 text of the latest."}]
    kept = add_result(lab, "ada", "tag", ["pilot"], tables)
    gone = add_result(lab, "ada", "tag", ["pilot"], {"maps": [{"source": f"gaze:x,reader={name}"}]})
    ada.delete(f"{API}/readers", params={"reader": name})
    assert ada.get(f"/api/v1/results/{kept}").json()["tables"] == tables
    assert ada.get(f"/api/v1/results/{gone}").status_code == 404
    assert [file["name"] for file in ada.get(API).json()["imports"][0]["files"]] == [
        "12.asc",
        "keeper.csv",
    ]


@pytest.mark.parametrize("with_files", [False, True])
def test_the_user_decides_about_a_file_that_holds_others_too(lab, with_files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        file.writestr("cy.asc", asc([50, 250]))
        file.writestr("di.asc", asc([250, 50]))
    path = upload(ada := lab.script("ada"), **{"keeper.csv": BOXES})
    ada.put(f"{path}/files", params={"name": "all.zip"}, content=packed.getvalue())
    ada.post(f"{path}/import", json={"corpus": "pilot"})
    drain(lab.store)
    option = ada.get(f"{API}/readers/deletion", params={"reader": "cy"}).json()["option"]
    assert "all.zip" in option["question"]
    answer = ada.delete(f"{API}/readers", params={"reader": "cy", option["name"]: with_files})
    assert bool(answer.json()["notice"]) != with_files
    assert bool(files_holding("cy.asc", lab.store.settings.originals)) != with_files
    assert ada.get(API).json()["readers"] == ["di"]


def test_a_running_job_cannot_store_a_deleted_reader(lab):
    import_readers(lab, ada := lab.script("ada"), "pilot", "cy", "di")
    job = submit(lab.store, Process(corpus="pilot"))
    with lab.store.write() as session:
        leases.claim(session, queue.find_job(session, job.id), "runner")
    ada.delete(f"{API}/readers", params={"reader": "cy"})
    assert (refreshed(lab.store, job).status, refreshed(lab.store, job).runner) == ("queued", None)
