import gzip
import io
import json
import re
import zipfile

import numpy as np
import pytest

from gazelens.store.corpora.corpus import corpus_rows
from tests.importing.conftest import BOXES, SENTENCE, asc

READING = [50, 250, 280, 150, 450]
COUNTS = [1, 1, 2, 0, 1]


@pytest.fixture
def boxes(lab):
    return lab.write("keeper.csv", BOXES)


def zipped(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_tracker_s_file_and_its_boxes_become_measures(lab, boxes):
    recording = lab.write("ana.asc.gz", gzip.compress(asc(READING, [50, 350, 700]).encode()))
    report = lab.add(recording, "--areas", boxes, "--language", "de")
    corpus, items, trials = lab.corpus()
    assert [report[name] for name in ("readers", "trials", "fixations", "words")] == [1, 2, 8, 5]
    assert "fixations on no word: 1" in report["notes"]
    assert (items["keeper"].text.content, corpus.about.language) == (SENTENCE, "de")
    assert [(trial.reader, trial.repetition) for trial in trials] == [("ana", 1), ("ana", 2)]
    assert lab.counts() == [COUNTS, [1, 0, 0, 1, 0]]
    assert lab.originals() == sorted([recording.read_bytes(), boxes.read_bytes()])


def test_inspect_counts_and_stores_nothing(lab):
    code, out, _ = lab.run("inspect", lab.write("named.xls", asc(READING, [50])), "--json")
    expected = {"format": "eyelink-asc", "readers": 1, "trials": 2, "fixations": 6, "keystrokes": 0}
    assert code == 0 and json.loads(out).items() >= expected.items()
    assert json.loads(lab.run("jobs", "--json")[1]) == {"jobs": []}


def test_the_same_recording_twice_changes_nothing_even_if_it_was_saved_again(lab, boxes):
    lab.add(lab.write("ana.asc", asc(READING)), boxes)
    before = lab.corpus()[0], lab.originals()
    for content in (asc(READING), asc(READING).replace("\n", "\r\n")):
        assert "there already" in lab.add(lab.write("ana.asc", content), boxes)["notes"]
        assert (lab.corpus()[0], lab.originals()) == before


def test_boxes_can_follow_later(lab, boxes):
    recording = lab.write("ana.asc", asc(READING))
    report = lab.add(recording)
    assert "Word boxes are missing for 1 trial" in report["warnings"] and report["fixations"] == 5
    assert lab.corpus()[0].measures == ()
    lab.add(recording, "--areas", boxes)
    assert (list(lab.corpus()[1]), lab.counts()) == (["keeper"], [COUNTS])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "bo.edf",
            b"SR_RESEARCH_1000FILE\n\x00\x01",
            "bo.edf: this is EyeLink's binary EDF.*edf2asc",
        ),
        ("bo.asc", b"", "bo.asc: it is empty"),
        (
            "bo.png",
            b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x01",
            "bo.png: Gazelens does not know",
        ),
        ("bo.asc.gz", gzip.compress(asc(READING).encode())[:-20], "Error: bo.asc.gz"),
    ],
    ids=["edf", "empty", "picture", "cut short"],
)
def test_a_failed_import_leaves_nothing(lab, boxes, name, content, message):
    good, bad = lab.write("ana.asc", asc(READING)), lab.write(name, content)
    code, _, err = lab.run("import", good, bad, boxes, "--corpus", "study")
    assert code == 1 and re.search(message, err)
    with lab.store.read() as session:
        assert (corpus_rows(session), lab.originals()) == ([], [])


def test_an_archive_may_hold_other_things(lab):
    members = {"s/ana.asc": asc(READING), "s/keeper.csv": BOXES, "s/README.md": "Our study."}
    report = lab.add(
        lab.write("week.zip", zipped(**members, **{"s/keeper.png": b"\x89PNG\x00\x01"}))
    )
    assert lab.counts() == [COUNTS] and report["items"] == 1
    assert "week.zip/s/keeper.png is no data" in report["warnings"]


def test_each_reader_gets_their_own_area_files(lab):
    def session(words):
        recording = asc(READING).replace("END\t", "MSG\t2600 !V IAREA FILE aoi/IA_1.ias\nEND\t")
        areas = "".join(
            f"RECTANGLE\t{n + 1}\t{100 * n}\t80\t{100 * n + 100}\t120\t{w}\n"
            for n, w in enumerate(words)
        )
        return recording, areas

    for reader, words in (
        ("ana", SENTENCE.split()),
        ("bo", ["Quite", "another", "text", "came", "first."]),
    ):
        for name, content in zip((f"{reader}.asc", "aoi/IA_1.ias"), session(words), strict=True):
            lab.write(f"results/{reader}/{name}", content)
    lab.add(lab.folder / "results")
    _, items, trials = lab.corpus()
    assert {trial.reader: items[trial.item].text.words[0] for trial in trials} == {
        "ana": "The",
        "bo": "Quite",
    }


def test_gaze_joins_a_text_that_is_there_and_labels_join_gaze(lab, boxes):
    lab.add(lab.write("texts.csv", f"id,text\ns1,{SENTENCE.replace(' ', '  ')}\ns2,Another one.\n"))
    lab.add(lab.write("ana.asc", asc(READING)), boxes)
    lab.add(lab.write("labels.csv", f"id,text,label\nx,{SENTENCE},positive\n"))
    _, items, trials = lab.corpus()
    assert (list(items), trials[0].item, items["s1"].labels) == (["s1", "s2"], "s1", ("positive",))
    assert lab.counts() == [COUNTS]


def test_a_near_miss_is_reported_and_kept_apart(lab, boxes):
    lab.add(lab.write("texts.csv", f"id,text\nother,{SENTENCE.replace('smiled', 'smiles')}\n"))
    report = lab.add(lab.write("ana.asc", asc(READING)), boxes)
    assert "“smiled.” against “smiles.”" in report["warnings"]
    assert lab.corpus()[2][0].item == "keeper"


def test_a_word_that_the_screen_lacked_has_no_value_and_shifts_nothing(lab, boxes):
    text = lab.write("keeper.txt", SENTENCE.replace("old", "old, grey"))
    report = lab.add(lab.write("ana.asc", asc(READING)), boxes, "--texts", text)
    np.testing.assert_equal(lab.counts(), [[1, 1, np.nan, 2, 0, 1]])
    assert report["misalignments"][0]["words"] == ["grey"]


@pytest.mark.parametrize("base", [0, 1])
def test_numbered_words_are_checked_against_their_labels(lab, base):
    words = SENTENCE.split()
    rows = "".join(f"ana,s1,{n + base},{words[n]},{200 + n}\n" for n in (1, 2, 2, 4))
    table = lab.write("fix.csv", f"subject,text_id,word_id,word,duration\n{rows}")
    lab.add(table, "--texts", lab.write("texts.csv", f"id,text\ns1,{SENTENCE}\n"))
    assert lab.counts() == [[0, 1, 2, 0, 1]]
    report = lab.add(
        table,
        "--texts",
        lab.write("other.csv", "id,text\ns1,Not the text that was read at all.\n"),
        corpus="wrong",
    )
    assert "does not fit the recorded words" in report["warnings"]


def test_word_measures_keep_skipped_apart_from_zero(lab):
    rows = "".join(
        f"ana;s1;{word};{time}\n"
        for word, time in zip(SENTENCE.split(), ["0", "210,5", "0", "300", "90"], strict=True)
    )
    lab.add(lab.write("words.csv", f"Reader;Text_ID;Word;TRT\n{rows}"))
    (trial,) = lab.corpus()[2]
    np.testing.assert_equal(trial.measures["total_time"], [np.nan, 210.5, np.nan, 300, 90])
    np.testing.assert_equal(trial.measures["fixated"], [0, 1, 0, 1, 1])


def test_samples_become_fixations(lab, boxes):
    rows = [f"{2 * n},{[50, 250, 450][n // 100]},100" for n in range(300)]
    report = lab.add(
        lab.write("ana.csv", "\n".join(["time,x,y", *rows])),
        "--areas",
        boxes,
        "--detection",
        "method=idt",
        "--detection",
        "pixels_per_degree=35",
    )
    assert "detected from samples (idt, 35.0 pixels per degree)" in report["notes"]
    assert lab.counts() == [[1, 0, 1, 0, 1]]


def test_corrected_columns_are_remembered_for_the_next_file(lab, boxes):
    def table(reader):
        return lab.write(
            f"{reader}.csv",
            "x,y,duration,dwell\n" + "".join(f"{x},100,7,0.2{x}\n" for x in READING),
        )

    lab.add(table("ana"), "--areas", boxes, "--column", "duration=dwell", "--time-unit", "s")
    assert "chose for its header before" in lab.add(table("bo"), "--areas", boxes)["warnings"]
    assert [trial.measures["total_time"][0] for trial in lab.corpus()[2]] == pytest.approx(
        [250, 250]
    )


def test_a_condition_comes_from_a_named_variable_and_new_trials_follow_the_recipe(lab, boxes):
    lab.add(lab.write("ana.asc", asc(READING, [50, 150])), boxes, "--condition-from", "frame")
    assert lab.corpus()[0].conditions == ("a", "b")
    assert lab.run("run", "process", "--corpus", "study", "--min-duration", 110)[0] == 0
    report = lab.add(lab.write("bo.asc", asc(READING)), boxes)
    assert "fixations shorter than 110 ms: 1" in report["notes"]
    trial = lab.corpus()[2][-1]
    assert (len(trial.fixations), trial.measures["fixation_count"][0]) == (5, 0)


def test_deleting_takes_the_files_along(lab, boxes):
    ana, bo, cy = (
        lab.write(f"{name}.asc", asc([*READING, x]))
        for name, x in (("ana", 10), ("bo", 20), ("cy", 30))
    )
    first = lab.add(ana, bo, boxes)
    lab.add(cy, boxes)
    assert lab.run("corpus", "delete", "study", "--reader", "ana", "--yes")[0] == 0
    assert lab.corpus()[0].readers == ("bo", "cy") and ana.read_bytes() not in lab.originals()
    lab.run("corpus", "delete", "study", "--import", first["id"], "--yes")
    assert lab.corpus()[0].readers == ("cy",) and len(lab.counts()) == 1
    assert lab.originals() == sorted([cy.read_bytes(), boxes.read_bytes()])
    lab.run("corpus", "delete", "study", "--yes")
    assert (lab.originals(), json.loads(lab.run("jobs", "--json")[1])["jobs"]) == ([], [])


def test_a_space_counts_for_the_next_word_on_its_line(lab):
    lines = (("ab cd ", 80), ("ef", 180))
    areas = "".join(
        f"MSG\t1000 REGION CHAR {6 * row + n} 1 {character} "
        f"{100 * n} {top} {100 * n + 100} {top + 40}\n"
        for row, (line, top) in enumerate(lines)
        for n, character in enumerate(line)
    )
    lab.add(lab.write("ana.asc", asc([50, 250, 550]).replace("START", f"{areas}START")))
    assert lab.counts() == [[1, 2, 0]]
