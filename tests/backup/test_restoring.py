"""Into an empty installation."""

import json

import pytest
from alembic import command
from sqlalchemy import create_engine, inspect

from gazelens.features.annotate.params import Tag
from gazelens.features.catalogue.params import AddCorpus
from gazelens.features.upload.params import Import
from gazelens.importing.paths import given_files
from gazelens.registry import all_job_kinds
from gazelens.settings import Settings
from gazelens.store.backup.contents import LEFT_OUT
from gazelens.store.backup.jobs import without_paths
from gazelens.store.corpora.links import LinkDesign
from gazelens.store.database import Store, migration_config
from gazelens.store.jobs import leases, queue
from gazelens.store.schema import (
    AllowedModelRow,
    CheckpointRow,
    JobLogRow,
    JobOriginRow,
    JobRow,
    LinkRow,
    MappingRow,
    PrerequisiteRow,
)
from tests.backup.helpers import add, add_account, answers, everything, one, rezip, rows, unzip
from tests.importing.conftest import SENTENCE
from tests.support import run_job, submit


def comparable(store):
    """Without the three things that are not meant to come back."""
    contents = everything(store)
    contents["credentials"] = [row for row in contents["credentials"] if row["kind"] == "token"]
    for row in contents["corpora"]:
        del row["created_at"]
    for row in contents["jobs"] + contents["results"]:
        row["parameters"] = without_paths(row["kind"], row["parameters"])
    return contents


@pytest.mark.both_databases
def test_everything_comes_back_and_goes_on_to_sqlite(laptop, empty_store, saved, restore, tmp_path):
    user, job = add_account(laptop, "ana"), rows(laptop, "jobs", kind="ablation")[0]
    corpus_id = one(laptop, "corpora", name="study")["id"]
    design = LinkDesign(consent="Yes.").model_dump()
    ended = {"kind": "demo", "title": "Démo", "parameters": {}, "queue": "cpu", "status": "failed"}
    add(
        laptop,
        JobRow(id="f0", owner_id=user, **ended),
        JobRow(id="00", parent_id="f0", **ended),
        PrerequisiteRow(job_id="00", after_id=job["id"]),
        CheckpointRow(job_id="00", key="", value={"z": 0.1, "a": [None, 1e-300]}),
        JobLogRow(job_id="f0", level="info", message="two\nlines"),
        MappingRow(owner_id=user, signature="s", hints={"x": "Gaze X"}),
        AllowedModelRow(pattern="distilbert*"),
        JobOriginRow(job_id="f0", corpus_id=corpus_id),
        LinkRow(corpus_id=corpus_id, secret="s" * 32, design=design, owner_id=user, paused=True),
    )
    for name, content in (
        ("norms.csv", "word,valence\ndull,-1\n"),
        ("labels.csv", "reader,text_id,word_index,misread\nana,r0,0,1\n"),
    ):
        (tmp_path / name).write_text(content)
        run_job(laptop, Import(corpus="reviews", files=given_files([tmp_path / name])))
    expected, path = comparable(laptop), saved(laptop)
    assert {name for name, table in expected.items() if not table} <= set(LEFT_OUT)
    assert "Added 1 account (ana) with 1 API token" in restore(empty_store, path)
    assert comparable(empty_store) == expected and len(rows(empty_store, "credentials")) == 1
    once = everything(empty_store)
    assert restore(empty_store, path).count("added nothing") == 3
    assert everything(empty_store) == once
    third = Store(Settings(home=tmp_path / "third", database_url=None))
    restore(third, saved(empty_store))
    assert comparable(third) == expected
    third.engine.dispose()


@pytest.mark.postgresql
def test_views_and_exports_are_equal_byte_for_byte(
    laptop, empty_store, saved, restore, monkeypatch
):
    restore(empty_store, saved(laptop))
    for name in ("story", "reviews"):
        assert answers(empty_store, monkeypatch, name) == answers(laptop, monkeypatch, name)


@pytest.mark.postgresql
def test_an_archive_of_the_first_schema_is_migrated(laptop, empty_store, saved, restore):
    add(laptop, MappingRow(owner_id="", signature="s", hints={"x": "Gaze X"}))
    _, tables, files = unzip(path := saved(laptop))
    engine, config = create_engine("sqlite://"), migration_config()
    with engine.begin() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "0001")
        schema = inspect(connection).get_multi_columns()
    engine.dispose()
    old = {}
    for (_, table), columns in schema.items():
        if table in tables:
            names = [column["name"] for column in columns]
            old[table] = [{name: row[name] for name in names} for row in tables[table]]
    assert "users" not in old and "owner_id" not in old["mappings"][0]
    manifest = {
        "format": 1,
        "gazelens": "0.1",
        "revision": "0001",
        "created_at": "2026-01-02T03:04",
    }
    restore(empty_store, rezip(path, manifest, old, files))
    restored, expected = comparable(empty_store), comparable(laptop)
    assert len(restored["job_inputs"]) == len(restored["jobs"])  # which the migration derives
    assert restored["statements"] == []  # the next import into a corpus makes them from its rows
    for table, column in (("trials", "placement"), ("imports", "digest")):
        expected[table] = [{**row, column: None} for row in expected[table]]
    expected["results"] = [{**row, "version": "0.1.0"} for row in expected["results"]]
    newer = {"job_inputs": [], "job_logs": [], "statements": []}
    assert restored | newer == expected | newer


def test_unfinished_jobs_wait_for_a_retry(store, laptop, saved, restore, cli):
    waiting, running = (submit(laptop, Tag(corpus="study")) for _ in range(2))
    with laptop.write() as session:
        leases.claim(session, queue.find_job(session, running.id), "runner")
    assert "Cancelled 2 unfinished jobs" in restore(store, saved(laptop, "study"))
    for job in (waiting, running):
        row = one(store, "jobs", id=job.id)
        assert (row["status"], row["runner"], row["lease_until"]) == ("cancelled", None, None)
    assert cli(store, "retry", running.id)[0] == 0


def test_a_retry_touches_no_path_that_came_with_a_job(
    laptop, empty_store, saved, restore, cli, tmp_path
):
    (private := tmp_path / "private" / "notes.txt").parent.mkdir()
    private.write_text(SENTENCE)
    files = [{"name": "notes.txt", "path": private}]
    job = submit(laptop, Import(corpus="notes", files=files, upload="../../private"))
    submit(laptop, AddCorpus(corpus="etsa2", folder=private.parent))
    restore(empty_store, saved(laptop))
    assert "Add them again" in one(empty_store, "jobs", id=job.id)["error"]
    assert one(empty_store, "jobs", kind="add-corpus")["parameters"]["folder"] is None
    assert cli(empty_store, "retry", job.id)[0] == 1
    assert private.exists() and not rows(empty_store, "corpora", name="notes")
    for row in rows(empty_store, "jobs") + rows(empty_store, "results"):
        assert '"path"' not in json.dumps(row["parameters"])
        assert not row["parameters"].get("upload")


def test_no_other_kind_of_job_takes_a_path():
    with_paths = {
        name
        for name, kind in all_job_kinds().items()
        if '-path"' in (schema := json.dumps(kind.parameters.model_json_schema()))
        or '"format": "path"' in schema
    }
    assert with_paths == {"import", "add-corpus"}, "Teach without_paths about it."
