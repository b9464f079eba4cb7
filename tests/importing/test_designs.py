"""Other labs' designs, in which gaze could land on the wrong word without any error."""

import numpy as np
import pytest

from gazelens.importing import preparing
from tests.importing.conftest import BOXES, SENTENCE, asc
from tests.importing.experiment import table

VERSIONS = {"a": "The key to the cabinet was rusty.", "b": "The key to the cabinets was rusty."}
PAGES = {1: "It was a dark night.", 2: "The rain fell all day."}
BOX = "word_id,word,left,top,right,bottom"


def boxes(content, first=1):
    return [
        (n + first, word, 100 * n, 80, 100 * n + 100, 120) for n, word in enumerate(content.split())
    ]


def read_texts(lab):
    _, items, trials = lab.corpus()
    return {trial.reader: items[trial.item].text.content for trial in trials if trial.has_words}


@pytest.mark.parametrize(
    ("labels", "conditions", "expected"),
    [(False, True, VERSIONS), (True, False, VERSIONS), (False, False, {})],
    ids=["by condition", "by labels", "a tie is refused"],
)
def test_one_id_has_a_text_for_each_condition(lab, labels, conditions, expected):
    if conditions:
        texts = table("item,condition,sentence", [(1, *version) for version in VERSIONS.items()])
    else:
        texts = table("item,sentence", [(1, text) for text in VERSIONS.values()])
    rows = []
    for name, text in VERSIONS.items():
        for n in (0, 4, 1, 6):
            label = [text.split()[n]] if labels else []
            rows.append((name, 1, name, n + 1, *label, 200 + n))
    word_columns = "word_id,word" if labels else "word_id"
    fixations = table(f"subject,item,condition,{word_columns},duration", rows)
    lab.add(lab.write("fix.csv", fixations), "--texts", lab.write("texts.csv", texts))
    assert read_texts(lab) == expected


def test_a_condition_s_text_is_not_taken_for_a_similar_one(lab):
    rows = [
        (name, 1, name, word, 200 + n)
        for name, text in VERSIONS.items()
        for n, word in enumerate(text.split())
    ]
    words = lab.write("words.csv", table("subject,item,condition,word,trt", rows))
    lab.add(words, "--texts", lab.write("texts.csv", f"item,sentence\n1,{VERSIONS['a']}\n"))
    assert read_texts(lab) == VERSIONS


def test_stripped_words_find_their_uploaded_text_and_its_label(lab):
    rows = [
        ("ana", "0_NR", word.strip(".").lower(), 200 + n) for n, word in enumerate(SENTENCE.split())
    ]
    lab.add(
        lab.write("words.csv", table("subject,item,word,trt", rows)),
        "--texts",
        lab.write("texts.csv", f"id,sentence,label\n5,{SENTENCE},positive\n"),
    )
    _, items, (trial,) = lab.corpus()
    assert (items[trial.item].labels, list(trial.measures["total_time"])) == (
        ("positive",),
        [200, 201, 202, 203, 204],
    )


@pytest.mark.parametrize(
    "fixations",
    [
        "subject,item,word_id,duration",
        "RECORDING_SESSION_LABEL,item,CURRENT_FIX_INTEREST_AREA_ID,CURRENT_FIX_DURATION",
    ],
)
@pytest.mark.parametrize("name", ["keeper.csv", "keeper.ias"])
def test_unlabelled_ids_agree_between_kinds_of_file(lab, fixations, name):
    ias = "".join(
        f"RECTANGLE\t{n}\t{a}\t{b}\t{c}\t{d}\t{word}\n" for n, word, a, b, c, d in boxes(SENTENCE)
    )
    areas = lab.write(name, ias if name.endswith("ias") else table(BOX, boxes(SENTENCE)))
    lab.add(
        lab.write(
            "fix.csv", table(fixations, [("ana", "keeper", n, 200 + n) for n in (1, 3, 3, 5)])
        ),
        "--areas",
        areas,
    )
    assert lab.counts() == [[1, 0, 2, 0, 1]]


def test_a_trial_s_own_id_is_not_overruled_by_a_guess(lab):
    areas = lab.write("boxes.csv", table(f"item,{BOX}", [("A", *box) for box in boxes(SENTENCE)]))
    rows = [("ana", "C", "A", 200 + x, x, 100) for x in (50, 150)]
    report = lab.add(
        lab.write("fix.csv", table("subject,item,list,duration,x,y", rows)), "--areas", areas
    )
    assert "Word boxes are missing" in report["warnings"] and read_texts(lab) == {}


def test_files_of_one_name_in_two_folders_are_two_readers(lab):
    paths = [lab.write(f"{who}/rec.asc", asc([50, x])) for who, x in (("p1", 150), ("p2", 250))]
    lab.add(*paths, "--areas", lab.write("keeper.csv", BOXES))
    assert [(trial.reader, trial.repetition) for trial in lab.corpus()[2]] == [
        ("p1/rec", 1),
        ("p2/rec", 1),
    ]


@pytest.mark.parametrize("together", [True, False])
def test_a_trial_in_two_shapes_counts_once_and_keeps_its_fixations(lab, together):
    rows = [("ana", 1, n + 1, word, 200 + n) for n, word in enumerate(SENTENCE.split())]
    words = lab.write("words.csv", table("subject,item,word_id,word,trt", rows))
    fixations = lab.write(
        "fix.csv",
        table("subject,trial,item,word_id,word,duration", [(r[0], 7, *r[1:]) for r in rows[::-1]]),
    )
    for files in [[words, fixations]] if together else [[words], [fixations], [words]]:
        lab.add(*files)
    (trial,) = lab.corpus()[2]
    assert (len(trial.fixations), trial.repetition) == (5, 1)


def test_equal_counts_on_different_texts_are_different_trials(lab):
    rows = [("ana", page, word, 1) for page, text in PAGES.items() for word in text.split()]
    assert lab.add(lab.write("words.csv", table("subject,item,word,nfix", rows)))["trials"] == 2


@pytest.mark.parametrize(
    ("seen", "expected"),
    [([2], [np.nan] * 5 + [1, 0, 1, 0, 0]), ([1, 2], [1, 0, 1, 0, 0] * 2)],
    ids=["an unseen page is not skipped", "a trial for each page is one reading"],
)
def test_pages(lab, seen, expected):
    areas = [
        ("story", page, *box) for page, text in PAGES.items() for box in boxes(text, 5 * page - 4)
    ]
    rows = [("ana", page, "story", page, 200 + x, x, 100) for page in seen for x in (50, 250)]
    lab.add(
        lab.write("fix.csv", table("subject,trial,text_id,page,duration,x,y", rows)),
        "--areas",
        lab.write("boxes.csv", table(f"text_id,page,{BOX}", areas)),
    )
    np.testing.assert_equal(lab.counts(), [expected])


def test_bare_word_numbers_on_several_pages_are_not_guessed_at(lab):
    rows = [("ana", "story", page, 200, n) for page, n in ((1, 1), (1, 2), (2, 4), (2, 5))]
    texts = lab.write("texts.csv", f"text_id,text\nstory,{' '.join(PAGES.values())}\n")
    lab.add(
        lab.write("fix.csv", table("subject,text_id,page,duration,word_id", rows)), "--texts", texts
    )
    assert read_texts(lab) == {}


def test_a_table_that_leaves_out_skipped_words(lab):
    rows = [
        (who, 1, n + 1, SENTENCE.split()[n], 200)
        for who, read in (("ana", (0, 1, 2)), ("bo", (0, 2, 4)))
        for n in read
    ]
    words = lab.write("words.csv", table("subject,item,word_id,word,trt", rows))
    lab.add(words, "--texts", lab.write("texts.csv", f"item,sentence\n1,{SENTENCE}\n"))
    assert [list(trial.measures["fixated"]) for trial in lab.corpus()[2]] == [
        [1, 1, 1, 0, 0],
        [1, 0, 1, 0, 1],
    ]


def test_words_are_never_summed_into_an_earlier_import_s_regions(lab):
    for who, units in (
        ("ana", ["The old", "lighthouse keeper", "smiled."]),
        ("bo", SENTENCE.split()),
    ):
        lab.add(lab.write(f"{who}.csv", table("item,word,trt", [(1, unit, 200) for unit in units])))
    assert [len(trial.measures["total_time"]) for trial in lab.corpus()[2]] == [3, 5]


def test_labels_can_be_corrected_and_outlive_the_gaze(lab):
    gaze = lab.add(lab.write("ana.asc", asc([50, 150])), lab.write("keeper.csv", BOXES))
    for label in ("negative", "positive"):
        lab.add(lab.write("labels.csv", f"id,text,label\nx,{SENTENCE},{label}\n"))
    lab.run("corpus", "delete", "study", "--import", gaze["id"], "--yes")
    assert [item.labels for item in lab.corpus()[1].values()] == [("positive",)]


def test_rows_of_words_may_not_make_a_longer_text_than_a_file_may_hold(lab, monkeypatch):
    words = lab.write("words.csv", table("item,word,trt", [(1, w, 200) for w in SENTENCE.split()]))
    monkeypatch.setattr(preparing, "MAX_TEXT_CHARACTERS", len(SENTENCE) - 1)
    assert "words.csv: the 5 words that begin 'The old lighthouse' make" in lab.refusal(words)
    assert "keeper.csv: the 5 words" in lab.refusal(lab.write("keeper.csv", BOXES))
    monkeypatch.setattr(preparing, "MAX_TEXT_CHARACTERS", len(SENTENCE))
    assert lab.add(words)["trials"] == 1
