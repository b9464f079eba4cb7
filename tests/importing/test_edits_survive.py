"""One more import, or one fewer, must not move or lose what the user has added."""

import numpy as np
import pytest
from sqlalchemy import select

from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.formats.pointer import PointerRecording
from gazelens.store.corpora import editing, links
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.deletion import deleting
from gazelens.store.imports.datasets import import_rows
from gazelens.store.runs.scores import save_explanations
from gazelens.store.schema import LinkRow, RunRow, ScoreRow
from tests.importing import experiment
from tests.importing.conftest import BOXES, SENTENCE, asc
from tests.importing.experiment import table
from tests.importing.test_any_order import correct_by_hand, delete, stored

WORDS = SENTENCE.split()
PATH = [50, 250, 280, 150, 450]
TIMES = table(
    "subject,trial,word,trt",
    [("ana", 7, word, time) for word, time in zip(WORDS, [105, 115, 253, 0, 145], strict=True)],
)


def fixations(reader, path=range(5), first=200):
    rows = [(reader, "s1", word + 1, WORDS[word], first + 7 * n) for n, word in enumerate(path)]
    return table("subject,item,word_id,word,fix_duration", rows)


def asked(question, more=""):
    return f"id,text,question\ns1,{SENTENCE},{question}\n{more}"


def add(lab, **files):
    """A name ends in its suffix: ana_asc is ana.asc."""
    return lab.add(*(lab.write(name.replace("_", "."), text) for name, text in files.items()))


def edit(lab, change, *arguments):
    with lab.store.write() as session:
        return change(session, corpus_row(session, "study").id, *arguments)


def trials(lab):
    return stored(lab, "study")[1]


def test_fixated_words_spell_each_condition_s_own_wording(lab):
    report = add(lab, gaze_csv=experiment.fixations(range(1, 9), items=1))
    _, items, read_trials = lab.corpus()
    assert len(read_trials) == 8 and report["unaligned_words"] == 0
    for trial in read_trials:
        assert items[trial.item].text.words == experiment.words(0, trial.condition)
        assert trial.measures["total_time"][2] > 0


def test_who_skipped_the_word_that_differs_still_read_their_own_version(lab):
    wordings = {"a": WORDS, "b": ["The", "new", *WORDS[2:]], "c": ["The", "odd", *WORDS[2:]]}
    paths = [("ana", "a", range(5)), ("bo", "b", [0, 2, 3, 4]), ("cy", "b", range(5))]
    paths.append(("di", "c", [0, 1, 3, 4]))
    rows = [(r, "s1", c, n + 1, wordings[c][n], 200 + n) for r, c, path in paths for n in path]
    add(lab, gaze_csv=table("subject,item,condition,word_id,word,fix_duration", rows))
    _, items, read_trials = lab.corpus()
    read = {trial.reader: items[trial.item].text.words for trial in read_trials}
    assert read == {"ana": wordings["a"], "bo": wordings["b"], "cy": wordings["b"], "di": []}


def test_a_correction_outlives_another_export_of_its_trial(lab):
    add(lab, ana_asc=asc(PATH), keeper_csv=BOXES)
    correct_by_hand(lab, "study", trials(lab)[0])
    rows = [("ana", 0, "keeper", x, 100, 100 + x // 10) for x in [*PATH, 700]]
    again = add(lab, all_csv=table("subject,trial,item,x,y,duration", rows))
    assert lab.counts() == [[0, 1, 2, 0, 1]]
    delete(lab, "study", again["id"])
    assert lab.counts() == [[0, 1, 2, 0, 1]]


@pytest.mark.parametrize("column", ["", "repetition"])
@pytest.mark.parametrize("later", ["post_csv", "session2_csv"])
def test_labels_stay_on_their_reading_when_another_comes(lab, later, column):
    add(lab, pre_csv=fixations("ana"))
    cells = {"reader": "ana", "text_id": "s1", "word_index": 1, "word": "old", "misread": 1}
    cells |= {column: 1} if column else {}
    add(lab, labels_csv=table(",".join(cells), [cells.values()]))
    assert "became a later reading" in add(lab, **{later: fixations("ana", first=300)})["warnings"]
    (first,) = (t.reading for t in trials(lab) if t.measures["total_time"][0] == 200)
    assert {k: v.tolist() for k, v in edit(lab, load_misreadings).items()} == {
        first: [0, 1, 0, 0, 0]
    }


def test_both_parts_of_a_trial_that_comes_apart_keep_its_edits(lab):
    add(lab, words_csv=TIMES)
    edit(lab, editing.mark_trial, trials(lab)[0].id, {"excluded": True, "group": "natives"})
    add(lab, ana_asc=asc(PATH))
    boxes = add(lab, keeper_csv=BOXES)
    assert len(trials(lab)) == 1
    delete(lab, "study", boxes["id"])
    assert [(t.excluded, t.group) for t in trials(lab)] == [(True, "natives")] * 2


def test_a_later_file_says_that_a_trial_was_aborted_but_only_once(lab):
    add(lab, words_csv=TIMES)
    aborted = asc(PATH).replace("TRIAL_RESULT 0", "TRIAL ABORTED\nMSG\t3000 TRIAL_RESULT 3")
    add(lab, ana_asc=aborted, keeper_csv=BOXES)
    (trial,) = trials(lab)
    assert trial.excluded
    edit(lab, editing.mark_trial, trial.id, {"excluded": False})
    add(lab, other_csv="id,text\nz,Something else entirely.\n")
    assert not trials(lab)[0].excluded


@pytest.mark.parametrize("path", [[0, 2, 3, 4], [0, 1, 2, 3]])
def test_words_that_only_a_deleted_reader_spelled_stay(lab, path):
    add(lab, ana_csv=fixations("ana", path))
    add(lab, bo_csv=fixations("bo"))
    with lab.store.write() as session:
        deleting.delete_reader(session, "study", "bo")
    add(lab, other_csv="id,text\nz,Something else entirely.\n")
    assert lab.counts() == [[word in path for word in range(5)]]


def test_regions_stay_when_a_text_gets_its_last_word(lab):
    add(lab, ana_csv=fixations("ana", range(4)))
    edit(lab, editing.save_regions, {"s1": {"subject": (1, 2)}})
    add(lab, bo_csv=fixations("bo"))
    (item,) = stored(lab, "study")[0]
    assert (item.text.content, item.regions) == (SENTENCE, {"subject": (1, 2)})


def test_a_recording_stays_with_the_question_that_was_shown(lab):
    first = add(lab, first_csv=asked("Who smiled?"))
    design, secret = links.LinkDesign(consent="Yes.").model_dump(), "s" * 32
    edit(lab, lambda session, id: session.add(LinkRow(corpus_id=id, secret=secret, design=design)))
    recording = PointerRecording(
        item="s1",
        end=2000,
        boxes=[(100 * n, 0, 100 * n + 100, 40) for n in range(5)],
        path=[(300 * n, 100 * n + 50, 20) for n in range(5)],
    )
    edit(lab, lambda session, _: links.add_recording(session, secret, "p", recording))

    def question():
        _, items, (trial,) = lab.corpus()
        return items[trial.item].question

    add(lab, second_csv=asked("Was he old?", "s2,Something else entirely.,What?\n"))
    assert question() == "Who smiled?"
    delete(lab, "study", first["id"])
    assert question() is None


def test_scores_go_with_a_question_only_if_they_cover_it(lab):
    add(lab, ana_csv=fixations("ana"))
    question = add(lab, first_csv=asked("Who smiled?"))

    def score(session, corpus_id, segment):
        about = {"options": {}, "label_map": {}, "provenance": {}, "corpus_revision": 1}
        session.add(run := RunRow(corpus_id=corpus_id, model="m", method="attention", **about))
        session.flush()
        tokens = TokenScores(np.array([segment], np.int8), np.array([[0, 3]]), np.ones(1))
        save_explanations(session, run, {"s1": Explanation(None, tokens)})
        return run.id

    of_text, _ = (edit(lab, score, segment) for segment in (Segment.TEXT, Segment.QUESTION))
    delete(lab, "study", question["id"])
    with lab.store.read() as session:
        assert session.scalars(select(ScoreRow.run_id)).all() == [of_text]


def test_an_imported_map_is_restored_and_goes_with_its_import_in_a_copy(lab, tmp_path):
    add(lab, texts_csv=f"id,text\ns1,{SENTENCE}\n")
    add(lab, map_csv="Text;Word Nr;Word;Saliency\ns1;1;The;0,5\ns1;2;old;-2,25\ns1;5;smiled.;1\n")
    assert lab.run("backup", tmp_path / "all.zip")[0] == 0
    add(lab, ana_csv=fixations("ana"))
    code, _, err = lab.run("restore", tmp_path / "all.zip", "--rename", "study=copy")
    assert code == 0, err

    def runs():
        with lab.store.read() as session:
            return len(session.scalars(select(RunRow)).all())

    with lab.store.read() as session:
        of_map = import_rows(session, corpus_row(session, "copy").id)[1].id
    assert runs() == 2
    delete(lab, "copy", of_map)
    assert runs() == 1
