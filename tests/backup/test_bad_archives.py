"""Each gets one message with the file, the place and what to do, and changes nothing."""

import random

import pytest

from gazelens.settings import Settings
from gazelens.store.backup.saving import back_up
from gazelens.store.database import Store
from tests.backup.helpers import one, rezip, rows, unzip


@pytest.fixture(scope="module")
def good(laptop_home, tmp_path_factory):
    store = Store(Settings(home=laptop_home, database_url=None))
    back_up(store, path := tmp_path_factory.mktemp("good") / "some.zip", ["story", "study"])
    store.engine.dispose()
    return path


@pytest.fixture(scope="module")
def untouched(tmp_path_factory):
    store = Store(Settings(home=tmp_path_factory.mktemp("untouched"), database_url=None))
    yield store
    store.engine.dispose()


def test_files_that_are_no_whole_archive(good, untouched, restore, tmp_path):
    whole, path = good.read_bytes(), tmp_path / "bad.zip"
    assert "Give a file that" in restore(untouched, path, fails=True)
    assert "Give a file that" in restore(untouched, tmp_path, fails=True)
    for content in (b"", b"word,x\n", whole[: len(whole) // 2], whole[:-30]):
        path.write_bytes(content)
        assert "is no backup of Gazelens" in restore(untouched, path, fails=True)
    for start in random.Random(0).sample(range(len(whole) - 64), 3):
        path.write_bytes(whole[:start] + b"\xff" * 64 + whole[start + 64 :])
        assert "Copy the file again" in restore(untouched, path, fails=True)


TRIALS = "tables/trials.jsonl"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda manifest, files: manifest.update(format=2, members=7), "Upgrade Gazelens"),
        (lambda manifest, files: manifest.update(revision="9999"), "Upgrade Gazelens"),
        (lambda manifest, files: manifest.update(revision="head"), "Upgrade Gazelens"),
        (lambda manifest, files: manifest.pop("members"), "manifest.json is wrong at 'members'"),
        (
            lambda manifest, files: manifest["members"][TRIALS].update(sha256="0"),
            "trials.jsonl does not have the ch",
        ),
        (
            lambda manifest, files: manifest["members"][TRIALS].update(size=10),
            "trials.jsonl does not have the size",
        ),
        (lambda manifest, files: manifest["members"][TRIALS].update(rows=1), "the number of rows"),
        (lambda manifest, files: files.pop(TRIALS), "trials.jsonl is missing"),
        (lambda manifest, files: files.update(extra=b""), "does not list 'extra'"),
    ],
)
def test_a_manifest_that_does_not_fit(good, untouched, restore, tmp_path, spoil, message):
    assert message in restore(
        untouched, rezip(tmp_path / "bad.zip", *unzip(good), spoil), fails=True
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("models/../../escaped", "not a safe name"),
        ("/models/a/b", "not a safe name"),
        ("models/a/..\\..\\escaped", "not a safe name"),
        ("models/C:/escaped", "not a safe name"),
        ("models/a/NUL.txt", "not a safe name"),
        ("models/a/b/c", "clashes with"),
        ("gazelens.db", "is no part of a backup"),
        ("tables/alembic_version.jsonl", "is no part of a backup"),
        ("originals/0123/0", "belongs to no import"),
    ],
)
def test_files_that_do_not_belong(good, untouched, restore, tmp_path, name, message):
    manifest, tables, files = unzip(good)
    path = rezip(tmp_path / "bad.zip", manifest, tables, files | {"models/a/b": b"x", name: b"x"})
    assert message in restore(untouched, path, fails=True)
    assert not list(tmp_path.rglob("escaped"))


def foreign_reader(tables):
    reader = next(row for row in tables["readers"] if row["id"] == tables["trials"][0]["reader_id"])
    return next(row["id"] for row in tables["readers"] if row["corpus_id"] != reader["corpus_id"])


@pytest.mark.parametrize(
    ("table", "column", "value", "message"),
    [
        ("trials", "repetition", "one", "trials.jsonl, line 1: 'repetition' cannot be 'one'"),
        ("trials", "repetition", None, "'repetition' is empty"),
        ("trials", "colour", 1, "'colour' is unknown"),
        ("trials", "measures", "gASVAQ==", "'measures' cannot be"),
        ("trials", "variables", [], "'variables' is no object"),
        ("trials", "variables", {"x": float("nan")}, "line 1: it is no JSON object"),
        ("trials", "name", "\ud800", "'name' cannot be"),
        ("trials", "id", lambda tables: tables["trials"][1]["id"], "holds a row twice"),
        ("trials", "reader_id", foreign_reader, "'reader_id' is of another corpus"),
        ("runs", "corpus_id", "0123", "line 1: it refers to a row of corpora"),
        ("scores", "id", "../up", "this is no id"),
        ("imports", "files", [{"name": "a", "kept_as": "../../gazelens.db"}], "not a safe name"),
        ("imports", "files", ["a"], "has no name"),
        ("corpora", "about", {"language": "en"}, "does not describe a corpus"),
        ("corpora", "about", {"title": "", "language": "en", "url": "data:,"}, "no web address"),
        ("jobs", "status", "paused", "'status' is none of"),
        ("jobs", "parent_id", lambda tables: tables["jobs"][0]["id"], "comes after itself"),
        ("jobs", "parameters", {"corpus": "theirs"}, "names 'theirs', which is not its corpus"),
    ],
)
def test_rows_that_are_wrong(good, untouched, restore, tmp_path, table, column, value, message):
    manifest, tables, files = unzip(good)
    tables[table][0][column] = value(tables) if callable(value) else value
    path = rezip(tmp_path / "bad.zip", manifest, tables, files)
    assert message in restore(untouched, path, fails=True)


@pytest.mark.postgresql
def test_ids_that_are_another_corpus_s_here(good, server, restore, tmp_path):
    manifest, tables, files = unzip(good)
    tables["outputs"][0]["id"] = one(server, "outputs")["id"]
    path = rezip(tmp_path / "bad.zip", manifest, tables, files)
    assert "clashes with one that is here" in restore(server, path, fails=True)
    manifest, tables, files = unzip(good)
    tables["jobs"][0]["id"] = rows(server, "imports")[0]["id"]
    tables["job_logs"] = []
    tables["job_inputs"][0]["job_id"] = tables["jobs"][0]["id"]
    path = rezip(tmp_path / "bad.zip", manifest, tables, files)
    assert "is used here for another corpus" in restore(server, path, fails=True)


@pytest.mark.postgresql
def test_a_value_that_only_sqlite_holds(good, empty_store, restore, tmp_path):
    manifest, tables, files = unzip(good)
    tables["scores"][0]["reason"] = "\0"
    path = rezip(tmp_path / "bad.zip", manifest, tables, files)
    assert "cannot hold one of these values" in restore(empty_store, path, fails=True)
