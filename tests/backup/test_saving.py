import os
import tracemalloc

import numpy as np
import pytest

from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.store.backup.contents import ARCHIVED, LEFT_OUT, TABLES
from gazelens.store.backup.planning import Choices
from gazelens.store.backup.restoring import restore
from gazelens.store.backup.saving import back_up
from gazelens.store.corpora import check_corpus_name
from gazelens.store.deletion import deleting
from gazelens.store.schema import JobRow, MappingRow, PrerequisiteRow
from tests import made_up
from tests.backup.helpers import add, add_account, everything, one, rows, unzip
from tests.support import add_corpus


def delete(store, name):
    with store.write() as session:
        deleting.delete_corpus(session, name)


def test_every_table_is_archived_or_left_out_on_purpose():
    assert sorted([*ARCHIVED, *LEFT_OUT]) == sorted(TABLES), "See store/backup/contents.py."


def test_the_file_is_private_and_never_overwritten(cli, laptop, tmp_path):
    (folder := tmp_path / "out").mkdir()
    code, out, _ = cli(laptop, "backup", path := folder / "all.zip")
    assert code == 0 and "3 corpora, 31 trials, 8 runs, 14 results, 0 accounts, 3 files" in out
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    written = path.read_bytes()
    for arguments, message in [
        ([path], "exists already"),
        ([folder / "no" / "such.zip"], "Check that its folder exists"),
        ([folder / "typo.zip", "--corpus", "stroy"], "There is no corpus 'stroy'"),
    ]:
        code, _, err = cli(laptop, "backup", *arguments)
        assert code == 1 and message in err
    assert [file.read_bytes() for file in folder.iterdir()] == [written]
    assert cli(laptop, "backup", folder / "small.zip", "--no-models")[0] == 0
    assert {name.split("/")[0] for name in unzip(folder / "small.zip")[2]} == {"originals"}


def test_one_corpus_comes_without_a_trace_of_the_others(cli, laptop, tmp_path):
    user = add_account(laptop, "ana")
    demo = JobRow(id="de", kind="demo", title="Demo", parameters={}, queue="cpu")
    step = {"kind": "tag", "title": "Tag", "queue": "cpu", "parent_id": "de"}
    add(
        laptop,
        demo,
        JobRow(id="a1", parameters={"corpus": "reviews"}, **step),
        JobRow(id="a2", parameters={"corpus": "story"}, **step),
        JobRow(id="a3", parameters={"corpus": "story"}, **step | {"parent_id": "a2"}, share=0.5),
        JobRow(id="a4", parameters={"corpus": "story"}, owner_id=user, **step),  # meant another
        PrerequisiteRow(job_id="a2", after_id="a1"),
        PrerequisiteRow(job_id="a2", after_id="a3"),
        MappingRow(owner_id=user, signature="hers", hints={}),
        MappingRow(owner_id="", signature="mine", hints={}),
    )
    path = tmp_path / "story.zip"
    assert cli(laptop, "backup", path, "--corpus", "story")[0] == 0
    _, tables, files = unzip(path)
    assert not any([files, tables["users"], tables["credentials"], tables["prerequisites"]])
    assert [row["signature"] for row in tables["mappings"]] == ["mine"]
    assert [(j["id"], j["parent_id"]) for j in tables["jobs"] if j["status"] != "done"] == [
        ("a2", None)
    ]
    delete(laptop, "reviews")
    delete(laptop, "study")
    for name in ("corpora", "texts", "annotations", "trials", "outputs", "scores", "results"):
        assert len(tables[name]) == len(rows(laptop, name)) > 0


@pytest.mark.both_databases
def test_changes_during_a_backup_are_not_in_it(store, tmp_path):
    def meddle(step):
        if step == "Copying trials":
            delete(store, "story")
            add_corpus(store, "late", made_up.reviews())

    before = everything(store)
    counts = back_up(store, tmp_path / "all.zip", say=meddle).rows
    assert counts == {name: len(before[name]) for name in ARCHIVED}


def test_it_starts_over_if_an_original_is_deleted_under_it(laptop, tmp_path):
    def meddle(step):
        if rows(laptop, "corpora", name="study"):
            delete(laptop, "study")

    saved = back_up(laptop, tmp_path / "all.zip", say=meddle)
    assert (saved.rows["corpora"], saved.warnings) == (2, [])
    assert len(unzip(tmp_path / "all.zip")[1]["corpora"]) == 2


def test_a_lost_original_is_reported_and_the_rest_is_saved(cli, laptop, empty_store, tmp_path):
    (laptop.settings.originals / one(laptop, "jobs", kind="import")["id"] / "0").unlink()
    code, _, err = cli(laptop, "backup", tmp_path / "all.zip")
    assert code == 0 and "Warning: The original file" in err
    assert "Added 1 original file" in cli(empty_store, "restore", tmp_path / "all.zip")[1]


def test_a_corpus_never_sits_in_memory(empty_store, tmp_path):
    item, measures = made_up.reviews().items[0], {"total_time": np.zeros(1500)}
    trials = [Trial(item.key, "ana", measures, repetition=number) for number in range(1200)]
    add_corpus(empty_store, "large", Dataset([item], trials))
    peaks = []

    def watch(step):  # only the steps that move trials, since tracing is slow
        if tracemalloc.is_tracing():
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
        if "trials" in step:
            tracemalloc.start()

    back_up(empty_store, tmp_path / "all.zip", say=watch)
    delete(empty_store, "large")
    restore(empty_store, tmp_path / "all.zip", Choices(check_corpus_name), watch)
    assert len(peaks) == 3 and max(peaks) < 0.7 * len(trials) * measures["total_time"].nbytes
