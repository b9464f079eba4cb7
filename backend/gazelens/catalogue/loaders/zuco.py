"""ZuCo 1.0, from other researchers' CSV exports of its word measures.

Gaze joins the label files by row position; their `sentence_id` numbers something else.
"""

from collections.abc import Mapping

import numpy as np

from gazelens.arrays import Floats
from gazelens.catalogue.loaders.published import Files, Row, group_rows, read_rows
from gazelens.gaze.measures import from_zero_filled
from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.text.areas import place_areas
from gazelens.text.words import Item, Text

READERS = ("ZAB", "ZDM", "ZDN", "ZGW", "ZJM", "ZJN", "ZJS", "ZKB", "ZKH", "ZKW", "ZMG", "ZPH")
SENTIMENTS = {"-1": "negative", "0": "neutral", "1": "positive"}
# The exports state no unit, and their durations are half the usual: samples at 500 Hz.
MS_PER_SAMPLE = 2.0
# ZuCo gives GD and GPT for every fixated word, so they are not our first-pass measures.
_DURATIONS = {
    "TRT": "total_time",
    "FFD": "first_fixation_duration",
    "SFD": "single_fixation_duration",
    "GD": "first_run_time",
    "GPT": "regression_path_time",
}


def read_zuco_sentiment(files: Files) -> Dataset:
    """Task 1: film reviews' sentences with their sentiment, and word measures with times in ms."""
    rows = read_rows(files["labels/sentiment_labels_task1.csv"], ";")
    sentences = [row for row in rows if not row["sentence_id"].startswith("#")]
    dataset = Dataset(
        [
            _item(position, row, (SENTIMENTS[row["sentiment_label"]],))
            for position, row in enumerate(sentences)
        ]
    )
    for number, reader in enumerate(READERS, start=1):
        rows = read_rows(files[f"task1_SR/{number}_SR.csv"])
        by_sentence = group_rows(rows, lambda row: int(row["Sent_ID"].split("_")[0]))
        for sentence, words in by_sentence.items():
            # This reader lacks sentences 150 to 249, and the export closed the gap.
            if reader == "ZDN" and sentence >= 150:
                sentence += 100
                dataset.notes["trials of reader ZDN given back their sentence numbers"] += 1
            areas = {int(row["Word_ID"]): row for row in words}
            labels = {area: row["Word"] for area, row in areas.items() if row["Word"]}
            values = {
                area: {"fixation_count": float(row["nFixations"]), **_durations(row)}
                for area, row in areas.items()
            }
            _add_trial(dataset, dataset.items[sentence], reader, labels, values)
    return dataset


def read_zuco_relations(files: Files) -> Dataset:
    """Task 2: Wikipedia's sentences with their relations, and each word's total time in ms."""
    sentences = read_rows(files["labels/relations_labels_task2.csv"])
    dataset = Dataset(
        [
            _item(position, row, tuple(row["relation_types"].split(";")))
            for position, row in enumerate(sentences)
        ]
    )
    for reader in READERS:
        rows = read_rows(files[f"task2_NR/{reader}-relfix-feats.csv"])
        for sentence, words in group_rows(rows, lambda row: int(row["sentence_id"])).items():
            # Final punctuation has a row of its own, under the number of the next word and
            # before that word's row. The last row of each number is therefore the word.
            areas = {int(row["word_id"]): row for row in words}
            last = areas[max(areas)]
            if not any(map(str.isalnum, last["word"])) and float(last["TRT"]) == 0:
                del areas[max(areas)]
            labels = {area: row["word"] for area, row in areas.items()}
            values = {area: _durations(row) for area, row in areas.items()}
            _add_trial(dataset, dataset.items[sentence], reader, labels, values)
    return dataset


def _item(position: int, row: Row, labels: tuple[str, ...]) -> Item:
    text = Text.split(str(position), row["sentence"])
    return Item(text.key, text, labels=labels, variables={"control": bool(row["control"])})


def _durations(row: Row) -> dict[str, float]:
    return {
        name: float(row[column]) * MS_PER_SAMPLE
        for column, name in _DURATIONS.items()
        if column in row
    }


def _add_trial(
    dataset: Dataset,
    item: Item,
    reader: str,
    labels: Mapping[int, str],
    values: Mapping[int, Mapping[str, float]],
) -> None:
    """`labels` and `values` are by area number, and an area's values by measure."""
    if not any(measures["total_time"] for measures in values.values()):
        dataset.notes["trials dropped as lost recordings (zero on every word)"] += 1
        return
    placement = place_areas(labels, item.text.words)
    reported: dict[str, Floats] = {}
    for area, measures in values.items():
        for name, value in measures.items():
            column = reported.setdefault(name, np.full(len(item.text), np.nan))
            if area in placement.words:
                column[placement.words[area]] = value
    if strays := [label for area, label in labels.items() if area not in placement.words]:
        dataset.stray_labels[item.key] = strays
    dataset.notes["word values dropped because their label fits no word"] += len(strays)
    dataset.notes["word values kept under another spelling"] += len(placement.respelled)
    dataset.trials.append(Trial(item.key, reader, from_zero_filled(reported)))
