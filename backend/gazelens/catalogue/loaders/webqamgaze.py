"""WebQAmGaze: webcam gaze on XQuAD's paragraphs, for word boxes that OCR found in screenshots."""

import json
from dataclasses import replace
from itertools import pairwise
from statistics import median

import numpy as np

from gazelens.catalogue.loaders.published import Files, Row, group_rows, read_rows
from gazelens.catalogue.loaders.word_totals import word_totals
from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.formats.texts import squad
from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.text.locating import match_characters
from gazelens.text.words import Item, Text

_SUFFIX = "_fix_dict.csv"


def read_webqamgaze(language: str, files: Files) -> Dataset:
    """An item for each question, and trials with fixation counts and total times in ms.

    `language` is a code, such as "en". The data are those of Ribeiro et al. (2023).
    """
    dataset, questions = Dataset([]), _Questions(language, files)
    answers = {
        (row["reader"], row["text_id"]): row for row in read_rows(files.get("trials.csv", b""))
    }
    if not answers:
        dataset.warnings.append(
            "The readers' answers, and whether they were right, are left out. They come from "
            "trials.csv, an extract that the public source does not have."
        )
    for text_set, readers in _readers_by_set(files).items():
        screens = read_rows(files[f"texts/text_settings_mturk_{text_set}.csv"])
        order = _reading_order(read_rows(files[f"boxes/target_dataframe_mturk_{text_set}.csv"]))
        for reader in readers:
            rows = read_rows(files[f"readers/{reader}{_SUFFIX}"])
            by_text = group_rows(rows, lambda row: row["text_id"])
            for text_screen, question_screen in zip(screens[::2], screens[1::2], strict=True):
                name = text_screen["trial_name"]
                if name.startswith("meco_"):
                    dataset.notes["trials left out for a true-or-false question"] += 1
                    continue
                areas = sorted(by_text[name], key=lambda row: order[f"{name}_{row['word_id']}"])
                if trial := _trial(
                    dataset, questions.item(text_screen, question_screen), reader, areas
                ):
                    trial = replace(trial, condition=text_screen["task_type"].lower())
                    dataset.trials.append(_with_answer(trial, answers.get((reader, name))))
    dataset.items = list(questions.items.values())
    return dataset


def _readers_by_set(files: Files) -> dict[str, list[str]]:
    """Each reader saw one set of texts, and is named after it: EN_v01_r01."""
    readers: dict[str, list[str]] = {}
    for name in files:
        if name.endswith(_SUFFIX):
            reader = name.removeprefix("readers/").removesuffix(_SUFFIX)
            readers.setdefault(reader.rpartition("_")[0], []).append(reader)
    return readers


def _reading_order(boxes: list[Row]) -> dict[str, tuple[int, float]]:
    """The line and left edge of each box. OCR read some paragraphs as if they had columns."""
    order: dict[str, tuple[int, float]] = {}
    words = (box for box in boxes if float(box["is_word"]))
    for page in group_rows(words, lambda box: box["text_name"]).values():
        page.sort(key=_middle)
        line, height = 0, median(float(box["height"]) for box in page)
        # A box over several lines is a gap that OCR took for a word. It would join two lines.
        order |= {box["target_name"]: (len(page), 0.0) for box in page}
        in_lines = [box for box in page if float(box["height"]) < 2 * height]
        for above, box in pairwise([in_lines[0], *in_lines]):
            if _middle(box) - _middle(above) > height / 3:
                line += 1
            order[box["target_name"]] = line, float(box["x"])
    return order


def _middle(box: Row) -> float:
    return float(box["y"]) + float(box["height"]) / 2


def _trial(dataset: Dataset, item: Item, reader: str, areas: list[Row]) -> Trial | None:
    labels = [row["word_id"].rpartition("_")[0] for row in areas]
    counts, times = (np.array([float(row[name]) for row in areas]) for name in ("FixCount", "TRT"))
    # A trial's first fixation has no duration: a word with no other stays unknown, not 0.
    times[counts == 0] = 0
    measures = word_totals(dataset, item, labels, counts, times)
    return Trial(item.key, reader, measures) if measures else None


def _with_answer(trial: Trial, row: Row | None) -> Trial:
    if row is None:
        return trial
    variables = {
        "trial_index": int(row["position"]) + 1,
        "sample_rate": float(row["webgazer_sample_rate"]),
        "validation_score": float(row["avg_roi_last_val"]),
    }
    correct = float(row["correct_flag"]) == 1
    return replace(trial, response=row["answer"] or None, correct=correct, variables=variables)


class _Questions:
    """Texts and questions as they were shown, with XQuAD's answer spans."""

    def __init__(self, language: str, files: Files) -> None:
        name = f"xquad/xquad.{language}.json"
        published = squad.read(InputFile.of(name, files[name]), Hints()).items
        self.xquad = {item.key: item for item in published}
        self.ids = json.loads(files[f"xquad/{language}_WebQAMGaze_to_Xquad.json"])
        self.texts: dict[str, Text] = {}
        self.items: dict[str, Item] = {}

    def item(self, text_screen: Row, question_screen: Row) -> Item:
        key, name = (
            question_screen["trial_name"].removeprefix("q_after_"),
            text_screen["trial_name"],
        )
        if key not in self.items:
            text = self.texts.setdefault(name, Text.split(name, text_screen["stimulus"]))
            source = self.xquad[self.ids[key]]
            offsets = match_characters(source.text.content, text).offsets
            spans = tuple(
                (int(offsets[start]), int(offsets[end - 1]) + 1)
                for start, end in source.answer_spans
            )
            # Not "article", which would remove nearly all of XQuAD from a model's test data.
            variables = {"title": source.variables["title"], "xquad_id": source.key}
            question = question_screen["stimulus"].strip()
            self.items[key] = Item(key, text, question, answer_spans=spans, variables=variables)
        return self.items[key]
