import numpy as np
import pytest

from gazelens.store.corpora.misreadings import load_misreadings
from tests import made_up
from tests.support import add_corpus

CLEAN = (
    "reader,text_id,word_index,word,misread\nana,r0,0,A,0\nana,r0,1,wonderful,1\nbo,r1,3,dull,1\n"
)


@pytest.fixture
def labels(lab):
    add_corpus(lab.store, "study", made_up.reviews())
    add_corpus(lab.store, "story", made_up.story())

    def stored(corpus="study"):
        with lab.store.read() as session:
            by_reading = load_misreadings(session, lab.corpus(corpus)[0].id)
        return {
            key: "".join("-" if np.isnan(x) else f"{x:.0f}" for x in misread[:4])
            for key, misread in by_reading.items()
        }

    return stored


@pytest.mark.both_databases
def test_later_labels_count_until_their_import_or_reader_is_deleted(lab, labels):
    first = {("r0", "ana", "", 1): "01--", ("r1", "bo", "", 1): "---1"}
    report = lab.add(lab.write("labels.csv", CLEAN))
    assert (report["labelled_readings"], report["misread_words"], labels()) == (2, 2, first)
    assert "had these labels already: 2" in lab.add(lab.write("again.csv", CLEAN))["notes"]
    later = lab.add(lab.write("later.csv", CLEAN.replace("wonderful,1", "wonderful,0")))
    assert labels() == first | {("r0", "ana", "", 1): "00--"}
    assert lab.run("corpus", "delete", "study", "--import", later["id"], "--yes")[0] == 0
    assert labels() == first
    assert lab.run("corpus", "delete", "study", "--reader", "bo", "--yes")[0] == 0
    assert list(labels()) == [("r0", "ana", "", 1)]


def test_a_teachers_list_counts_from_one_and_names_only_the_errors(lab, labels):
    listed = (
        "Class 3b\n\nParticipant;Text;Word Nr;Word;Misreading\nana;R0;2;Wonderful;x\ncy;r9;1;A;x\n"
    )
    report = lab.add(lab.write("list.csv", listed.encode("utf-16")))
    assert labels() == {("r0", "ana", "", 1): "0100"}
    assert "all unmarked words" in report["warnings"]
    assert "no gaze for 1 reading, first reader cy with r9 (line 5)" in report["warnings"]


def test_the_export_of_trials_comes_back_with_one_more_column(lab, labels):
    export = lab.write("trials.csv", "")
    assert lab.run("export", "story", "--table", "trials", "--output", export)[0] == 0
    header, *rows = export.read_text("utf-8-sig").splitlines()
    rows = [f"{row},{'wrong' if ',rowed,' in row else 'correct'}" for row in rows]
    lab.add(lab.write("marked.csv", "\n".join([f"{header},misread", *rows])), corpus="story")
    trials = lab.corpus("story")[2]
    assert len(trials) == 6 and labels("story") == {trial.reading: "0100" for trial in trials}


@pytest.mark.parametrize(
    ("corpus", "content", "message"),
    [
        (
            "study",
            CLEAN.replace("dull", "jokes"),
            "line 4: word 3 of text r1 is “dull”, not “jokes”",
        ),
        ("study", CLEAN.replace("3,dull", "30,"), "text r1 has no word 30"),
        ("study", CLEAN.replace("A,0", "A,maybe"), "'maybe' in the column 'misread' is no label"),
        ("study", CLEAN + "ana,r0,1,wonderful,0\n", "line 3: word 1 of this text has another"),
        ("study", "reader,text_id,word_nr,misread\nana,r0,2,1\n", "count from 0 or from 1"),
        ("study", CLEAN.replace("ana", "di").replace("bo", "ed"), "Import the gaze first"),
        ("story", "reader,text_id,word_nr,misread\nana,story,0,1\n", "ana has 3 readings"),
    ],
)
def test_labels_that_could_land_on_the_wrong_word_are_refused(
    lab, labels, corpus, content, message
):
    code, _, error = lab.run("import", lab.write("bad.csv", content), "--corpus", corpus)
    assert code and "bad.csv" in error and message in " ".join(error.split())
    assert labels(corpus) == {}


def test_a_reading_without_any_mark_stays_unknown(lab, labels):
    rows = "ana,r0,0,\nana,r0,1,x\nana,r0,2,n/a\nbo,r0,0,\n"
    report = lab.add(lab.write("some.csv", f"reader,text_id,word_index,misread\n{rows}"))
    assert labels() == {("r0", "ana", "", 1): "01-0"}
    assert "Left without labels: 1 reading" in report["warnings"]
