"""Into an installation that is in use."""

import json
import os
import subprocess

import pytest
from sqlalchemy import update

from gazelens.errors import GazelensError
from gazelens.features.attribute.params import Attribute
from gazelens.features.trials.params import Process
from gazelens.store.backup import restoring
from gazelens.store.backup.planning import Choices
from gazelens.store.corpora import check_corpus_name, editing
from gazelens.store.deletion import deleting
from gazelens.store.jobs.results import is_stale
from gazelens.store.schema import AllowedModelRow, CorpusRow, JobRow, MappingRow, RunRow
from tests import made_up
from tests.backup.helpers import add, add_account, answers, everything, keeps_all, one, rows
from tests.support import COMMAND, add_corpus, environment, run_job, submit


def exclude(store, name, excluded=True, reader="ana"):
    corpus_id = one(store, "corpora", name=name)["id"]
    with store.write() as session:
        editing.mark_reader(session, corpus_id, reader, {"excluded": excluded})


@pytest.mark.both_databases
def test_a_laptop_s_work_becomes_its_owner_s(laptop, server, saved, restore):
    add(laptop, MappingRow(owner_id="", signature="s", hints={"x": "Gaze X"}))
    with laptop.write() as session:
        session.execute(update(CorpusRow).values(shared=True))
    path, before, ana = saved(laptop), everything(server), one(server, "users", name="ana")["id"]
    assert "Choose from: ana, root" in restore(server, path, "--owner", "anna", fails=True)
    assert "Only admins" not in restore(server, path, "--owner", "Ana")
    assert keeps_all(before, server)
    for table in ("corpora", "jobs"):
        hers = rows(server, table, owner_id=ana)
        assert [row["id"] for row in hers] == [row["id"] for row in rows(laptop, table)]
    assert not rows(server, "corpora", shared=True)
    assert one(server, "mappings")["owner_id"] == ana


@pytest.mark.postgresql
def test_accounts_arrive_only_when_asked_for(laptop, server, saved, restore):
    namesake, bo = add_account(laptop, "ana", "admin"), add_account(laptop, "bo")
    add(laptop, AllowedModelRow(pattern="*"))
    with laptop.write() as session:
        session.execute(update(CorpusRow).values(owner_id=bo, shared=True))
    path, before = saved(laptop), everything(server)
    assert "has no account here" in restore(server, path, fails=True)
    assert everything(server) == before
    output = restore(server, path, "--skip", "study", "--owner", "root")
    assert "Left out 2 accounts and 1 allowed model" in output
    assert not rows(server, "corpora", shared=True)
    for table in ("users", "credentials", "allowed_models"):
        assert rows(server, table) == before[table]
    assert "names are taken here: ana" in restore(server, path, "--accounts")
    assert keeps_all(before, server) and not rows(server, "users", id=namesake)
    assert [
        row["user_id"] for row in rows(server, "credentials") if row not in before["credentials"]
    ] == [bo]
    assert one(server, "corpora", name="study")["owner_id"] == bo
    assert one(server, "allowed_models")["pattern"] == "*"


def test_a_clash_of_names_needs_an_answer(laptop, store, saved, restore):
    path, before = saved(laptop), everything(store)
    for options, message in [
        ("", "--rename story=NEW with a free name, or --skip story"),
        ("--rename story=study", "another corpus is named study"),
        ("--rename story=../up", "is no name for a corpus"),
        ("--rename story=x --rename reviews=x", "another corpus is named x"),
        ("--rename story=x --skip story", "both renamed and skipped"),
        ("--skip stroy", "Choose from those it holds: story, reviews, study"),
    ]:
        assert message in restore(store, path, *options.split(), fails=True)
    options = ["--rename", "story=Mara 2", "--skip", "reviews"]
    assert "Restored story as Mara 2" in restore(store, path, *options)
    assert keeps_all(before, store)
    assert one(store, "corpora", name="Mara 2")["id"] == one(laptop, "corpora", name="story")["id"]
    for row in rows(store, "jobs") + rows(store, "results"):
        assert (name := row["parameters"]["corpus"]) in ("Mara 2", "study")
        assert row.get("title", name).endswith(name)
    once = everything(store)
    restore(store, path, *options)
    assert everything(store) == once


@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminal")
def test_at_a_terminal_it_asks(laptop, store, saved):
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"reviews\n/\ntale\n\n")
    try:
        done = subprocess.run(
            [*COMMAND, "restore", saved(laptop)],
            stdin=terminal,
            env=environment(store.settings.home, GAZELENS_DATABASE_URL=""),
            capture_output=True,
            text=True,
            timeout=120,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert done.returncode == 0 and done.stderr.count("Type a new name") == 4, done.stderr
    assert "Restored story as tale" in done.stdout and "Skipped reviews" in done.stdout


@pytest.mark.postgresql
def test_the_same_data_gains_only_new_work(laptop, server, saved, restore, classifier):
    exclude(laptop, "reviews")
    restore(server, saved(laptop, "reviews"), "--rename", "reviews=films")
    exclude(server, "films", False)
    exclude(server, "films")  # the same data again, under another revision
    job = run_job(laptop, Attribute(corpus="reviews", model=classifier, method="gradient"))
    before = everything(server)
    output = restore(server, saved(laptop, "reviews"), "--owner", "ana")
    assert "does not change who owns what was here: films" in output
    assert "Found reviews as films here with the same data; added 1 run, 1 result, 1 job." in output
    assert keeps_all(before, server)
    assert rows(server, "scores", run_id=job.id) == rows(laptop, "scores", run_id=job.id) != []
    assert one(server, "jobs", id=job.id)["title"].endswith(" on films")
    with server.read() as session:
        assert [r["id"] for r in rows(server, "results") if not is_stale(session, r["id"])] == [
            job.id
        ]


@pytest.mark.postgresql
def test_diverged_data_comes_as_a_copy(laptop, server, saved, restore, monkeypatch):
    restore(server, saved(laptop))
    for name in ("reviews", "study"):
        exclude(laptop, name, name == "study")
        exclude(server, name, name != "study")
    assert (
        one(laptop, "corpora", name="study")["revision"]
        == (one(server, "corpora", name="study")["revision"])
    )
    cleaned = run_job(laptop, Process(corpus="reviews"))
    path, before = saved(laptop), everything(server)
    assert "reviews is here already, but the two have diverged" in restore(server, path, fails=True)
    restore(server, path, "--rename", "reviews=copy", "--rename", "study=study2")
    assert keeps_all(before, server) and not rows(server, "jobs", id=cleaned.id)
    copy, original = answers(server, monkeypatch, "copy"), answers(laptop, monkeypatch, "reviews")
    assert copy["/export?table=trials"] == original["/export?table=trials"]
    runs = {run["id"] for run in json.loads(copy[""])["runs"]}
    assert len(runs) == 4 and all(run.encode() in copy["/ablation"] for run in runs)
    listed = one(server, "results", kind="process")["tables"]["trials"][0]["id"]
    assert rows(server, "trials", id=listed) and not rows(laptop, "trials", id=listed)
    imported = one(server, "imports", corpus_id=one(server, "corpora", name="study2")["id"])
    assert (server.settings.originals / imported["id"] / "0").is_file()
    once = everything(server)
    assert "Found reviews as copy here" in restore(server, path)
    assert everything(server) == once


def test_a_run_that_came_unfinished_does_not_keep_out_the_finished(laptop, server, saved, restore):
    run, finished = rows(laptop, "runs")[0], saved(laptop)
    with laptop.write() as session:
        session.get(RunRow, run["id"]).finished = False
        session.get(JobRow, run["id"]).status = "running"
    restore(server, saved(laptop))
    before = everything(server)
    assert "added 1 run, 1 result, 1 job" in restore(server, finished)
    assert keeps_all(before, server) and len(rows(server, "runs", finished=True)) == 8
    with server.write() as session:
        deleting.delete_run(session, session.get(CorpusRow, run["corpus_id"]).name, run["id"])
    assert restore(server, finished).count("added nothing") == 3


def test_a_job_without_a_corpus_does_not_adopt_one_of_the_server(laptop, server, saved, restore):
    job = submit(laptop, Process(corpus="theirs"))
    restore(server, saved(laptop))
    assert not rows(server, "jobs", id=job.id)


@pytest.mark.postgresql
def test_a_name_that_is_taken_during_the_question_stops_it(laptop, store, saved):
    def ask(name, problem):
        add_corpus(store, "tale", made_up.story())
        return "tale"

    with pytest.raises(GazelensError, match="tale was made or changed meanwhile"):
        restoring.restore(store, saved(laptop, "story"), Choices(check_corpus_name, ask=ask))
    assert rows(store, "runs") == []


def test_files_that_are_here_stay_and_lost_ones_return(laptop, saved, restore):
    path = saved(laptop)
    first, second = sorted(laptop.settings.originals.glob("*/*"))
    content, config = first.read_bytes(), next(laptop.settings.models.rglob("config.json"))
    first.unlink()
    config.write_text("trained again")
    second.write_text("edited")
    assert "is here with other content" in restore(laptop, path, fails=True)
    second.unlink()
    assert "here with other files: tiny" in restore(laptop, path)
    assert (first.read_bytes(), config.read_text()) == (content, "trained again")
