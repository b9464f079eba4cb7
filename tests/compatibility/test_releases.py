"""Programs and data of every released version must work with this one."""

import shutil
from pathlib import Path

import pytest

from gazelens.features.ablation.params import Ablation
from gazelens.registry import view_kinds
from gazelens.saliency.maps import open_corpus
from gazelens.settings import Settings
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.corpora.word_tables import load_word_tables
from gazelens.store.database import Store
from tests.compatibility.release import answer, calls, client_of, commands, read_json
from tests.support import run_job

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/home.zip"))
WORDING = {"title", "description", "summary", "operationId", "tags", "titles", "advanced", "widget"}
# What has changed on purpose since a release.
IN_THE_CHANGELOG = {
    "0.1.0": [
        "/components/schemas/Detection/properties/pixels_per_degree/type",
        "/components/schemas/Detection/properties/pixels_per_degree/exclusiveMinimum",
        "/components/schemas/Detection/properties/pixels_per_degree/default",
        "/components/schemas/ImportSettings/properties/detection/default/pixels_per_degree",
        "/components/schemas/ImportSettings/properties/language/anyOf/pattern",
    ]
}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def lost(old, new, place=""):
    """Where the new one has less, or something else. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        losses = []
        for key, value in old.items():
            if key in new:
                losses += lost(value, new[key], f"{place}/{key}")
            else:
                losses.append(f"{place}/{key}")
        return losses
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [loss for pair in zip(old, new, strict=True) for loss in lost(*pair, place)]
    return [] if old == new else [f"{place}: {old!r:.60} became {new!r:.60}"]


def assert_whole(store, release):
    web, answers = client_of(store), read_json(release / "answers.json.gz")
    assert len(answers) > 20
    assert lost(answers, {path: answer(web, path) for path in answers}) == []
    pages = [f"/corpora/reviews/{view}?item=r0" for view in view_kinds()]
    pages += [f"/jobs/{job['id']}" for job in web.get("/api/v1/jobs").json()]
    assert [page for page in pages if web.get(page).status_code != 200] == []
    assert "gazelens run attribute" in web.get("/api/v1/report").text
    with store.read() as session:
        corpus = open_corpus(session, "reviews").id
        assert load_misreadings(session, corpus)["r0", "ana", "", 1][:2].tolist() == [0, 1]
        assert load_word_tables(session, corpus, "features")[0].values.tolist() == [[0.5], [-1.5]]


def test_its_data_folder_opens_whole(release, tmp_path):
    shutil.unpack_archive(release / "home.zip", tmp_path)
    store = Store(Settings(home=tmp_path))
    assert_whole(store, release)
    store.engine.dispose()


def test_the_first_release_s_intervals_are_marked_as_outdated(empty_store, cli):
    cli(empty_store, "restore", RELEASES[0] / "backup.zip")
    web, notice = client_of(empty_store), "Gazelens 0.1.0 stored this result"
    jobs = web.get("/api/v1/jobs").json()
    assert [job["kind"] for job in jobs if notice in web.get(f"/jobs/{job['id']}").text] == [
        "ablation"
    ]
    assert notice in web.get("/corpora/reviews/ablation").text
    run_job(empty_store, Ablation(corpus="reviews", model="models/tiny"))
    assert notice not in web.get("/corpora/reviews/ablation").text


@pytest.mark.both_databases
def test_its_backup_is_restored_whole(release, empty_store, cli):
    code, _, error = cli(empty_store, "restore", release / "backup.zip")
    assert code == 0, error
    assert_whole(empty_store, release)


def test_its_commands_calls_and_settings_remain(release):
    old, new = read_json(release / "surface.json.gz"), commands()
    for name, options in old["commands"].items():
        assert options.keys() <= new[name].keys(), name
        assert all(options.get(option) for option, needed in new[name].items() if needed), name
    for name, parameters in old["calls"].items():
        added = [parameter for parameter in calls()[name] if parameter not in parameters]
        assert [parameter for parameter in calls()[name] if parameter not in added] == parameters, (
            name
        )
        for _, kind, default in added:
            assert kind == "VAR_KEYWORD" or (kind == "KEYWORD_ONLY" and default != "required"), name
    assert set(old["settings"]) <= Settings.model_fields.keys()


def contract(node, is_names=False):
    """A schema without its wording. Lists whose order means nothing become keys."""
    if isinstance(node, list):
        return [contract(child) for child in node]
    if not isinstance(node, dict):
        return node
    if is_names:
        return {name: contract(child) for name, child in node.items()}
    stripped = {
        key: contract(child, key == "properties")
        for key, child in node.items()
        if key not in WORDING
    }
    if "enum" in node:
        stripped["enum"] = dict.fromkeys(node["enum"])
    if "parameters" in node:
        stripped["parameters"] = {
            parameter["name"]: parameter for parameter in stripped["parameters"]
        }
    if isinstance(node.get("required"), list):
        stripped["required"] = " ".join(sorted(node["required"]))
    return stripped


def test_its_routes_remain(release, empty_store):
    old, new = read_json(release / "openapi.json.gz"), client_of(empty_store).app.openapi()
    old, new = (contract(schema | {"info": None}) for schema in (old, new))
    assert lost(old, new) == IN_THE_CHANGELOG.get(release.name, [])
    for path, operations in old["paths"].items():
        for method, operation in operations.items():
            parameters = new["paths"][path][method].get("parameters", {})
            needed = {name for name, parameter in parameters.items() if parameter["required"]}
            assert needed <= operation.get("parameters", {}).keys(), path
    assert lost(old, new | {"paths": {}}), "the comparison notices a loss"
