"""A corpus is its imports plus the user's edits, whatever came first and whatever has gone."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test
from sqlalchemy import select

from gazelens.features.attribute.params import Attribute
from gazelens.features.upload.params import Import
from gazelens.formats.reading import GivenFile, ImportSettings
from gazelens.gaze.processing import process_trial
from gazelens.gaze.recipe import DISCARD, Recipe
from gazelens.store.corpora import editing
from gazelens.store.corpora.corpus import corpus_row, find_corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials, save_processed
from gazelens.store.deletion import consequences, deleting
from gazelens.store.imports.contributions import contribution
from gazelens.store.imports.datasets import import_rows
from gazelens.store.imports.mappings import remembered_mappings
from gazelens.store.schema import ScoreRow
from tests import made_up
from tests.importing import experiment
from tests.importing.conftest import BOXES, SENTENCE, asc
from tests.support import add_corpus, run_job

FILES = {
    "fixations1.csv": experiment.fixations([1]),
    "fixations.csv": experiment.fixations([1, 2]),
    "measures2.csv": experiment.measures([2]),
    "measures.csv": experiment.measures([1, 2, 3]),
    "texts.csv": experiment.texts(),
    "ana.asc": asc([50, 250, 280, 150, 450], [50, 150, 350, 450]),
    "keeper.csv": BOXES,
    "question.csv": f"id,text,question\nsmile,{SENTENCE},Who smiled?\n",
}


def add(lab, corpus, *names, files=FILES):
    given = [GivenFile(name=name, path=lab.write(name, files[name])) for name in names]
    parameters = Import(corpus=corpus, files=given, settings=ImportSettings(language="en"))
    return run_job(lab.store, parameters).id


def delete(lab, corpus, import_id):
    with lab.store.write() as session:
        deleting.delete_import(session, corpus, import_id)


def stored(lab, name):
    with lab.store.read() as session:
        if (corpus := find_corpus(session, name)) is None:
            return [], []
        trials = load_trials(session, corpus.id, raw=True, with_excluded=True)
        return load_items(session, corpus.id), list(trials)


def contents(lab, name):
    """All but the edits, and but the measures of trials that were corrected by hand."""
    items, trials = stored(lab, name)
    return [
        (
            item.key,
            item.id,
            item.version,
            item.text.key,
            item.text.content,
            item.question,
            item.labels,
            item.variables,
        )
        for item in items
    ], [
        {
            "reading": (*trial.reading, trial.name, dict(trial.variables)),
            "fixations": trial.fixations
            and (trial.fixations.duration.tolist(), trial.fixations.offset.tolist()),
            "measures": {name: repr(values.tolist()) for name, values in trial.measures.items()},
        }
        for trial in trials
    ]


def correct_by_hand(lab, name, trial):
    with lab.store.write() as session:
        (item,) = load_items(session, corpus_row(session, name).id, [trial.item])
        moved = replace(trial, moved={0: DISCARD})
        save_processed(session, [process_trial(moved, item.text, Recipe())[0]])


@pytest.mark.both_databases
def test_importing_editing_and_deleting_in_any_order(lab):
    numbers, together = count(), {}

    def expected(names):
        """What one import of all these files gives."""
        if names not in together:
            corpus = f"whole{next(numbers)}"
            if names:
                add(lab, corpus, *sorted(names))
            together[names] = contents(lab, corpus)
        return together[names]

    class History(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.imports = f"c{next(numbers)}", {}
            self.excluded, self.corrected, self.regions, self.groups = set(), {}, set(), set()

        @rule(names=st.frozensets(st.sampled_from(sorted(FILES)), min_size=1, max_size=2))
        def add_files(self, names):
            if names not in self.imports.values():
                before = {trial.id for trial in stored(lab, self.name)[1]}
                self.imports[add(lab, self.name, *sorted(names))] = names
                assert before <= {trial.id for trial in stored(lab, self.name)[1]}
                self.check()

        @precondition(lambda self: self.imports)
        @rule(choice=st.integers(0, 9))
        def delete_one(self, choice):
            import_id = list(self.imports)[choice % len(self.imports)]
            before = {(t.reader, t.name): t.id for t in stored(lab, self.name)[1]}
            delete(lab, self.name, import_id)
            del self.imports[import_id]
            after = {(t.reader, t.name): t.id for t in stored(lab, self.name)[1]}
            assert after.items() <= before.items()
            self.check()

        @precondition(lambda self: self.imports)
        @rule(choice=st.integers(0, 99))
        def edit(self, choice):
            items, trials = stored(lab, self.name)
            if not trials:
                return
            trial, other = trials[choice % len(trials)], trials[choice // 7 % len(trials)]
            with lab.store.write() as session:
                corpus_id = corpus_row(session, self.name).id
                editing.mark_trial(session, corpus_id, other.id, {"excluded": True})
                editing.mark_reader(session, corpus_id, trial.reader, {"group": "natives"})
                worded = [item for item in items if len(item.text)]
                editing.save_regions(session, corpus_id, {i.key: {"r": (1, 2)} for i in worded})
            self.excluded.add(other.id)
            self.groups.add(trial.reader)
            self.regions = {item.text.content for item in worded}
            if trial.fixations:
                correct_by_hand(lab, self.name, trial)
                self.corrected[trial.id] = len(trial.fixations)

        def check(self):
            items, trials = stored(lab, self.name)
            # An edit goes only with what it was made on.
            with_fixations = {trial.id for trial in trials if trial.fixations}
            self.corrected = {k: n for k, n in self.corrected.items() if k in with_fixations}
            self.groups &= {trial.reader for trial in trials}
            self.regions &= {item.text.content for item in items}
            for trial in trials:
                assert trial.excluded == (trial.id in self.excluded)
                assert (trial.group == "natives") == (trial.reader in self.groups)
                assert bool(trial.moved) == (trial.id in self.corrected)
                if trial.moved and trial.has_words:
                    assert np.nansum(trial.measures["fixation_count"]) == len(trial.fixations) - 1
            assert {item.text.content for item in items if item.regions} >= self.regions

            wanted_items, wanted_trials = expected(frozenset().union(*self.imports.values()))
            actual_items, actual_trials = contents(lab, self.name)
            assert actual_items == wanted_items
            for trial, actual, wanted in zip(trials, actual_trials, wanted_trials, strict=True):
                if trial.moved:
                    wanted = wanted | {"measures": actual["measures"]}
                assert actual == wanted

    run_state_machine_as_test(
        History,
        settings=settings(
            max_examples=8,
            stateful_step_count=12,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        ),
    )


def test_fixations_and_measures_of_one_trial_are_one_trial_in_either_order(lab):
    first, second = add(lab, "a", "fixations.csv"), add(lab, "a", "measures.csv")
    add(lab, "b", "measures.csv")
    add(lab, "b", "fixations.csv")
    trials = stored(lab, "a")[1]
    assert contents(lab, "a") == contents(lab, "b") and len(trials) == 12
    assert [trial.reader for trial in trials if not trial.fixations] == ["p3"] * 4
    with lab.store.read() as session:
        one, other = contribution(session, first), contribution(session, second)
    assert (one.readers, one.trials, one.spare) == (["p1", "p2"], 8, 0)
    assert (other.readers, other.trials, other.spare) == (["p1", "p2", "p3"], 4, 8)


def test_boxes_complete_the_trials_that_wait_and_leave_them_waiting_again(lab):
    gaze = add(lab, "study", "ana.asc")
    with lab.store.read() as session:
        assert contribution(session, gaze).waiting == 2
    boxes = add(lab, "study", "keeper.csv")
    assert lab.counts() == [[1, 1, 2, 0, 1], [1, 1, 0, 1, 1]]
    with lab.store.read() as session:
        assert contribution(session, gaze).waiting == 0
        warning = " ".join(consequences.of_import(session, "study", boxes).consequences)
    assert "2 trials whose words or boxes are from this one" in warning
    delete(lab, "study", boxes)
    assert [(t.item, len(t.fixations)) for t in stored(lab, "study")[1]] == [
        ("keeper (no words)", 5),
        ("keeper (no words)", 4),
    ]


def test_each_import_s_own_boxes_go_first(lab):
    other = BOXES.replace("keeper", "captain")
    for reader, boxes in (("ana", BOXES), ("bo", other)):
        files = {f"{reader}.asc": FILES["ana.asc"], "keeper.csv": boxes}
        add(lab, "study", *files, files=files)
    _, items, trials = lab.corpus()
    assert {t.reader: items[t.item].text.words[3] for t in trials} == {
        "ana": "keeper",
        "bo": "captain",
    }


def test_a_second_session_is_not_joined_with_the_first_one_s_report(lab):
    later = asc([50, 250, 450]).replace("!V TRIAL_VAR picture keeper.png", "nothing")
    rows = [("ana", 0, word, 300 + n) for n, word in enumerate(SENTENCE.split())]
    files = {"day1.csv": experiment.table("subject,trial,word,trt", rows), "ana.asc": later}
    add(lab, "study", "day1.csv", files=files)
    add(lab, "study", "ana.asc", files=files)
    assert sorted(trial.has_words for trial in stored(lab, "study")[1]) == [False, True]


def test_a_later_label_counts_until_its_import_is_deleted(lab):
    files = {f"{n}.csv": f"id,text,label\ns1,{SENTENCE},{n}\n" for n in ("sad", "glad")}
    imports = [add(lab, "study", name, files=files) for name in files]
    assert lab.corpus()[1]["s1"].labels == ("glad",)
    delete(lab, "study", imports[1])
    assert lab.corpus()[1]["s1"].labels == ("sad",)


def test_a_remembered_mapping_goes_with_its_import(lab):
    rows = "".join(f"{x},100,7,2{x}\n" for x in (50, 15))
    path = lab.write("ana.csv", f"x,y,duration,dwell\n{rows}")
    imported = lab.add(path, "--column", "duration=dwell")["id"]
    with lab.store.read() as session:
        assert len(remembered_mappings(session)) == 1
    delete(lab, "study", imported)
    with lab.store.read() as session:
        assert remembered_mappings(session) == {}


def scores(lab):
    with lab.store.read() as session:
        return sorted(session.execute(select(ScoreRow.id, ScoreRow.item_id)).all())


def test_runs_survive_new_names_other_white_space_and_deletions(lab, classifier):
    first = add(lab, "study", "measures2.csv")
    run_job(lab.store, Attribute(corpus="study", model=classifier))
    before = scores(lab)
    spaced = {"texts.csv": experiment.texts().replace(" made", "  made")}
    add(lab, "study", "texts.csv", files=spaced)
    add(lab, "study", "fixations.csv")
    delete(lab, "study", first)
    assert len(before) == 4 and scores(lab) == before and len(stored(lab, "study")[0]) == 8


@pytest.mark.both_databases
def test_a_corpus_that_was_given_whole_is_the_same_again_after_an_import_has_gone(lab):
    add_corpus(lab.store, "story", made_up.story())
    before, ids = contents(lab, "story"), [trial.id for trial in stored(lab, "story")[1]]
    item = stored(lab, "story")[0][0]
    quoted = f'id,text,question,label\nx,"{item.text.content}","{item.question}",other\n'
    imported = add(lab, "story", "l.csv", "ana.asc", "keeper.csv", files=FILES | {"l.csv": quoted})
    assert stored(lab, "story")[0][0].labels == ("other",)
    delete(lab, "story", imported)
    assert contents(lab, "story") == before
    assert [trial.id for trial in stored(lab, "story")[1]] == ids


def test_a_deleted_reader_stays_deleted_and_their_texts_stay(lab):
    add(lab, "study", "measures.csv")
    with lab.store.write() as session:
        deleting.delete_reader(session, "study", "p2")
    add(lab, "study", "keeper.csv", "ana.asc")
    items, trials = stored(lab, "study")
    assert {trial.reader for trial in trials} == {"ana", "p1", "p3"} and len(items) == 9
    with lab.store.read() as session:
        first = import_rows(session, corpus_row(session, "study").id)[0]
        assert contribution(session, first.id).readers == ["p1", "p3"]


def test_two_tables_of_different_measures_are_one_trial(lab):
    rows = [("ana", "s1", word, 200 + n, -n) for n, word in enumerate(SENTENCE.split())]
    files = {
        "gaze.csv": experiment.table("subject,item,word,trt", [row[:4] for row in rows]),
        "first.csv": experiment.table("subject,item,word,ffd", [row[:4] for row in rows]),
    }
    for name in files:
        add(lab, "study", name, files=files)
    (trial,) = lab.corpus()[2]
    assert trial.measures.keys() >= {"total_time", "first_fixation_duration"}


def test_equal_values_on_two_items_of_one_file_are_two_trials(lab):
    rows = [("ana", item, x, 100, 200 + x) for item in ("a", "b") for x in (50, 150, 250, 350)]
    lab.add(lab.write("ana.csv", experiment.table("subject,item,x,y,duration", rows)))
    assert len(stored(lab, "study")[1]) == 2


def test_fixations_without_boxes_leave_a_table_s_measures_until_the_boxes_come(lab):
    times = [105, 115, 253, 0, 145]
    rows = [("ana", 0, word, time) for word, time in zip(SENTENCE.split(), times, strict=True)]
    files = FILES | {"words.csv": experiment.table("subject,trial,word,trt", rows)}
    files["ana.asc"] = asc([50, 250, 280, 150, 450])
    add(lab, "study", "words.csv", "ana.asc", files=files)
    (trial,) = stored(lab, "study")[1]
    assert np.nan_to_num(trial.measures["total_time"]).tolist() == times
    add(lab, "study", "keeper.csv")
    assert lab.counts() == [[1, 1, 2, 0, 1]] and stored(lab, "study")[1][0].id == trial.id


def test_what_imports_said_comes_back_from_a_backup(lab, tmp_path):
    add(lab, "study", "ana.asc")
    assert lab.run("backup", tmp_path / "all.zip")[0] == 0
    assert lab.run("corpus", "delete", "study", "--yes")[0] == 0
    assert lab.run("restore", tmp_path / "all.zip")[0] == 0
    add(lab, "study", "keeper.csv")
    assert lab.counts() == [[1, 1, 2, 0, 1], [1, 1, 0, 1, 1]]
