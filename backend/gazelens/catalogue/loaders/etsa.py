"""ETSA-II: which word was fixated when, and how each reader rated the text.

The screen showed an aspect label before the text, and `Word_ID` counts its words too. The
published texts sometimes differ from the displayed ones, so labels are the check.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np

from gazelens.catalogue.loaders.published import Files, Row, group_rows, read_rows
from gazelens.formats.contents import UNRECORDED
from gazelens.gaze.measures import measure_words
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout, Trial
from gazelens.importing.dataset import Dataset
from gazelens.text.areas import place_areas, spelling, usual_labels
from gazelens.text.words import Item, Text

POLARITIES = {"-1": "negative", "1": "positive"}


def read_etsa2(files: Files) -> Dataset:
    """Texts labelled with their polarity, and trials with fixations (Mishra et al., 2016)."""
    dataset = Dataset([])
    by_text = group_rows(read_rows(files["Fixation_sequence.csv"]), lambda row: row["Text_ID"])
    for row in read_rows(files["text_and_annorations.csv"]):
        text = Text.split(row["Text_ID"], _unescape(row["Text"]))
        variables = {"aspect": row["Aspect"], "sarcasm": row["Sarcasm"] == "Yes"}
        item = Item(
            text.key, text, labels=(POLARITIES[row["Default_Polarity"]],), variables=variables
        )
        recorded = _add_trials(dataset, item, row, by_text.get(text.key, []))
        # Most lost recordings are of wrong judgements, so without these the readers look better.
        lost = [name for name in row if re.fullmatch(r"P\d+", name) and name not in recorded]
        if lost:
            variables[UNRECORDED] = " ".join(f"{name}={POLARITIES[row[name]]}" for name in lost)
        dataset.items.append(item)
    return dataset


def _unescape(published: str) -> str:
    """The published texts keep the backslashes and HTML references of the sites they came from."""
    return html.unescape(published.replace("\\n", "\n").replace("\\", ""))


def _label(row: Row) -> str:
    # U+FF92 is an apostrophe of Windows-1252 that was once decoded as Shift JIS.
    return html.unescape(row["Word"]).strip().replace("\uff92", "'")


def _first_word_id(labels: Mapping[int, str], aspect: str, text: Text) -> int:
    """Most screens began `Aspect--Movie`; some began `Aspect : Movie`, two areas more."""
    usual = len(aspect.split()) + 1

    def matches(first: int) -> int:
        return sum(
            spelling(labels.get(first + index, "")) == spelling(word)
            for index, word in enumerate(text.words)
        )

    return max(usual, usual + 2, key=matches)


def _screen_labels(rows: list[Row]) -> dict[int, str]:
    """By `Word_ID`, the label that most of a text's fixations recorded for it."""
    label_counts: dict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        label_counts[int(row["Word_ID"])][_label(row)] += 1
    return usual_labels(label_counts)


def _add_trials(dataset: Dataset, item: Item, judgements: Row, rows: list[Row]) -> set[str]:
    """Adds a trial for each reader of the item whose recording is not lost, and gives those."""
    text, recorded = item.text, set()
    screen = _screen_labels(rows)
    aspect = judgements["Aspect"]
    first_id = _first_word_id(screen, aspect, text)
    labels = {
        # A spreadsheet turned lone full stops into zeros.
        word_id - first_id: "." if label == "0" and "0" not in text.words else label
        for word_id, label in screen.items()
        if word_id >= first_id
    }
    placement = place_areas(labels, text.words)
    if strays := [labels[area] for area in sorted(labels.keys() - placement.words.keys())]:
        dataset.stray_labels[item.key] = strays
    layout = Layout(text.spans[sorted(placement.words.values())])

    def locate(row: Row) -> tuple[int, str | None]:
        """A fixation's offset, and what the report should say about it."""
        word_id = int(row["Word_ID"])
        if word_id == 0:
            return OFF_TEXT, "fixations on no word"
        if word_id < first_id:
            return OFF_TEXT, "fixations on the aspect label above the text"
        word = placement.words.get(word_id - first_id)
        if word is None or spelling(_label(row)) != spelling(screen[word_id]):
            return OFF_TEXT, "fixations left unaligned because their label fits no word"
        note = None
        if word_id - first_id in placement.respelled:
            note = "fixations kept under another spelling"
        elif word != word_id - len(aspect.split()) - 1:
            note = "fixations placed by their label, since their Word_ID points at another word"
        return int(text.spans[word, 0]), note

    for reader, reader_rows in group_rows(rows, lambda row: row["Participant_ID"]).items():
        offsets, notes = zip(*map(locate, reader_rows), strict=True)
        if all(offset == OFF_TEXT for offset in offsets):
            dataset.notes["trials dropped as lost recordings (no fixation on any word)"] += 1
            dataset.notes["fixations in dropped trials"] += len(reader_rows)
            continue
        dataset.notes.update(note for note in notes if note)
        fixations = Fixations(
            duration=np.array([float(row["Fixation_Duration"]) for row in reader_rows]),
            offset=np.array(offsets, dtype=np.int32),
            area=np.array([int(row["Word_ID"]) for row in reader_rows], dtype=np.int32),
        )
        recorded.add(reader)
        response = POLARITIES[judgements[reader]]
        dataset.trials.append(
            Trial(
                item.key,
                reader,
                measure_words(fixations, layout, text.spans),
                response=response,
                correct=response in item.labels,
                layout=layout,
                fixations=fixations,
            )
        )
    return recorded
