"""The catalogue's loaders, against counts and values taken from the files themselves."""

import re
from collections import Counter

import numpy as np
import pytest

from gazelens.catalogue.loaders.published import read_rows
from gazelens.gaze.measures import fixated_words
from gazelens.store.imports.reports import report_on
from gazelens.text.areas import spelling


def by_reader_and_item(dataset):
    return {(trial.reader, trial.item): trial for trial in dataset.trials}


@pytest.mark.parametrize(
    ("column", "measure"),
    [
        ("IA_FIXATION_COUNT", "fixation_count"),
        ("IA_DWELL_TIME", "total_time"),
        ("IA_FIRST_FIXATION_DURATION", "first_fixation_duration"),
        ("IA_FIRST_RUN_DWELL_TIME", "first_run_time"),
        ("IA_REGRESSION_PATH_DURATION", "regression_path_time"),
    ],
)
def test_onestop_s_measures_from_fixations_equal_data_viewer_s(dataset, published, column, measure):
    trials = by_reader_and_item(dataset("onestop-sample"))
    rows = read_rows(published("onestop-sample")["ia.csv"])
    assert len(rows) == 2614
    for row in rows:
        measures = trials[row["participant_id"], row["unique_paragraph_id"]].measures
        ours, word = measures[measure], int(row["IA_ID"])
        skipped = row["IA_FIXATION_COUNT"] == "0" and measure != "fixation_count"
        assert np.isnan(ours[word]) if skipped else ours[word] == float(row[column])
        assert np.isnan(measures["gaze_duration"][word]) == (row["IA_SKIP"] == "1")


def test_onestop_s_answer_spans_are_the_marked_words(dataset, published):
    items = {item.key: item for item in dataset("onestop-sample").items}
    for row in read_rows(published("onestop-sample")["ia.csv"]):
        item = items[row["unique_paragraph_id"]]
        ((start, end),) = item.answer_spans
        assert (start <= item.text.spans[int(row["IA_ID"]), 0] < end) == (
            row["is_in_aspan"] == "True"
        )
        assert item.question == row["question"]


def test_zuco_sentiment(dataset):
    zuco = dataset("zuco-sentiment")
    counts = report_on(zuco)["counts"]
    assert [counts[key] for key in ("items", "words", "trials", "unaligned_words")] == [
        400,
        7129,
        4695,
        0,
    ]
    assert Counter(item.labels[0] for item in zuco.items) == {
        "negative": 123,
        "neutral": 137,
        "positive": 140,
    }
    third = {int(trial.item) for trial in zuco.trials if trial.reader == "ZDN"}
    assert len(third) == 298 and not third & {*range(150, 250), 399}
    durations = np.concatenate([trial.measures["first_fixation_duration"] for trial in zuco.trials])
    assert 190 < np.nanmedian(durations) < 260, "milliseconds, not samples"


def test_zuco_relations_keeps_every_value_on_its_own_word(dataset, published):
    zuco, files = dataset("zuco-relations"), published("zuco-relations")
    trials = by_reader_and_item(zuco)
    checked = 0
    for row in read_rows(files["task2_NR/ZAB-relfix-feats.csv"]):
        if float(row["TRT"]) and row["sentence_id"] != "10":
            times = trials["ZAB", row["sentence_id"]].measures["total_time"]
            assert times[int(row["word_id"])] == 2 * float(row["TRT"])
            checked += 1
    assert checked > 3000
    # Sentence 10 has one area for two of the label file's words; later words move up by one.
    respaced = trials["ZAB", "10"].measures["total_time"]
    np.testing.assert_equal(respaced[2:6], [468, np.nan, np.nan, 572])
    cut_short = trials["ZAB", "6"].measures["fixated"]
    assert list(np.isnan(cut_short)) == [False] * 10 + [True] * 3
    assert report_on(zuco)["counts"]["items_without_gaze"] == 5
    assert sum(item.labels == ("NO-RELATION",) for item in zuco.items) == 164


def test_every_etsa2_fixation_is_on_the_word_that_it_names_or_on_none(dataset, published):
    etsa = dataset("etsa2")
    texts = {item.key: item.text for item in etsa.items}
    labels = {}
    for row in read_rows(published("etsa2")["Fixation_sequence.csv"]):
        labels.setdefault((row["Participant_ID"], row["Text_ID"]), []).append(row["Word"])
    outcomes = Counter()
    for trial in etsa.trials:
        text = texts[trial.item]
        words = fixated_words(trial.fixations, text.spans)
        for word, label in zip(words, labels[trial.reader, trial.item], strict=True):
            if word < 0:
                outcomes["none"] += 1
            else:
                named = (
                    "." if label.strip() == "0" != text.words[word] else label.replace("\uff92", "")
                ).replace("&#63;", "?")
                outcomes[spelling(named) == spelling(text.words[word])] += 1
    notes = etsa.notes
    assert outcomes[False] == notes["fixations kept under another spelling"] < 500
    assert outcomes[True] > 151_000
    assert outcomes.total() + notes["fixations in dropped trials"] == 161_003
    unaligned = {entry.item: entry for entry in etsa.misalignments()}
    assert "13" not in unaligned and len(unaligned["207"].labels) == 2
    rows = {
        row["Text_ID"]: row for row in read_rows(published("etsa2")["text_and_annorations.csv"])
    }
    for trial in etsa.trials:
        assert trial.correct == (
            rows[trial.item][trial.reader] == rows[trial.item]["Default_Polarity"]
        )


@pytest.mark.parametrize("name", ["etsa2", "conll2000", "writer-summaries"])
def test_no_text_keeps_the_escapes_of_its_source(dataset, name):
    for item in dataset(name).items:
        assert not re.search(r"\\|&#\d+;|-[LR][RC]B-|Â£|â€", item.text.content), item.key


def test_etsa2_s_texts_are_spelled_as_its_screens_were(dataset):
    texts = {item.key: item.text for item in dataset("etsa2").items}
    assert texts["482"].words[:2] == ["It's", "expensive."]
    assert "100%" in texts["781"].words and "booked?!?!" in texts["854"].words
    assert "?' \n She" in texts["148"].content


def test_onestop_s_regressions_against_data_viewer_s(dataset, published):
    trials = by_reader_and_item(dataset("onestop-sample"))
    differences = Counter()
    for row in read_rows(published("onestop-sample")["ia.csv"]):
        measures = trials[row["participant_id"], row["unique_paragraph_id"]].measures
        for direction in ("in", "out"):
            ours = np.nan_to_num(measures[f"regressions_{direction}"][int(row["IA_ID"])])
            if ours != float(row[f"IA_REGRESSION_{direction.upper()}_COUNT"].replace(".", "0")):
                differences[direction, row["IA_SKIP"]] += 1
    # docs/results.md describes these six words.
    assert differences == {("out", "1"): 3, ("out", "0"): 3}
