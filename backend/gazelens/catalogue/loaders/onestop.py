"""The OneStop sample: EyeLink Data Viewer reports with questions and marked answer spans."""

import re
from itertools import groupby

import numpy as np

from gazelens.arrays import Floats
from gazelens.catalogue.loaders.published import Files, Row, group_rows, read_rows
from gazelens.errors import GazelensError
from gazelens.gaze.measures import measure_words
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout, Trial
from gazelens.importing.dataset import Dataset
from gazelens.text.syntax import Parse, Token
from gazelens.text.words import Item, Text

# The manifest's answer_a to answer_d are shuffled. These are their letters in OneStopQA's order,
# where the right option comes first; `selected_answer` counts in that order too.
_CHOICES = {
    "2_1_1_Ele": "dcab",
    "2_1_2_Ele": "bcda",
    "2_1_3_Adv": "bdac",
    "2_1_4_Adv": "dcba",
    "2_1_5_Adv": "dcab",
    "2_1_6_Ele": "bcda",
    "2_2_1_Adv": "cbda",
    "2_2_2_Adv": "bcad",
    "2_2_3_Adv": "cbda",
    "2_2_4_Ele": "dbac",
    "2_2_5_Ele": "badc",
    "2_2_6_Ele": "acbd",
}


def read_onestop(files: Files) -> Dataset:
    """An item for each paragraph, its parse, and trials with fixations (Berzak et al., 2025)."""
    areas = read_rows(files["ia.csv"])
    fixations = group_rows(read_rows(files["fixations.csv"]), lambda row: row["unique_trial_id"])
    by_paragraph = group_rows(areas, lambda row: row["unique_paragraph_id"])
    manifest = group_rows(read_rows(files["manifest.csv"]), lambda row: row["unique_paragraph_id"])
    dataset = Dataset([], parser="OneStop's automatic parser")
    for key, parts in manifest.items():
        trials = group_rows(by_paragraph[key], lambda row: row["unique_trial_id"])
        words = next(iter(trials.values()))
        item = _item(key, {part["role"]: part["text"] for part in parts}, words[0])
        dataset.items.append(item)
        dataset.annotate(item.text, _parse(item.text, words))
        for name, trial_areas in trials.items():
            if [row["IA_LABEL"] for row in trial_areas] != item.text.words:
                raise GazelensError(f"ia.csv: the words of trial {name} are not its paragraph's.")
            dataset.trials.append(_trial(item, trial_areas, fixations[name]))
    dataset.notes["fixations on no word"] = sum(
        row["CURRENT_FIX_INTEREST_AREA_ID"] == "." for rows in fixations.values() for row in rows
    )
    return dataset


def _item(key: str, parts: dict[str, str], row: Row) -> Item:
    text = Text.split(key, parts["paragraph"])
    marked = re.findall(r"\((\d+),\s*(\d+)\)", row["critical_span_indices"])  # ends are exclusive
    return Item(
        key,
        text,
        question=parts["question"],
        choices=tuple(parts[f"answer_{letter}"] for letter in _CHOICES[key]),
        answer_spans=tuple(
            (int(text.spans[int(start), 0]), int(text.spans[int(end) - 1, 1]))
            for start, end in marked
        ),
        variables={
            "article": row["article_title"],
            "level": row["difficulty_level"],
            "right_choice": 0,
        },
    )


def _parse(text: Text, rows: list[Row]) -> Parse:
    """A token for each word. Heads count from 1 in the paragraph, and a root is its own head."""
    heads = [int(row["head_word_index"]) - 1 for row in rows]

    def root(word: int) -> int:
        return word if heads[word] == word else root(heads[word])

    def token(word: int, first: int) -> Token:
        written, tag = text.words[word], rows[word]["universal_pos"]
        # As in a treebank, the form is without the punctuation around it.
        start, end = text.spans[word].tolist()
        if core := re.search(r"\w(.*\w)?", written):
            start, end = start + core.start(), start + core.end()
        head = 0 if heads[word] == word else heads[word] - first + 1
        relation = rows[word]["dependency_relation"].lower()
        return Token(start, end, text.content[start:end], tag, head, relation)

    sentences = [list(words) for _, words in groupby(range(len(rows)), root)]
    return [[token(word, words[0]) for word in words] for words in sentences]


def _column(rows: list[Row], name: str) -> Floats:
    return np.array([np.nan if row[name] == "." else float(row[name]) for row in rows])


def _trial(item: Item, areas: list[Row], rows: list[Row]) -> Trial:
    spans = item.text.spans
    sides = [_column(areas, f"IA_{side}") for side in ("LEFT", "TOP", "RIGHT", "BOTTOM")]
    layout = Layout(spans, boxes=np.column_stack(sides))
    # The fixation report counts areas from 1, although the area report counts them from 0.
    area = np.nan_to_num(_column(rows, "CURRENT_FIX_INTEREST_AREA_ID")).astype(np.int32)
    fixations = Fixations(
        duration=_column(rows, "CURRENT_FIX_DURATION"),
        offset=np.where(area > 0, spans[area - 1, 0], OFF_TEXT).astype(np.int32),
        onset=_column(rows, "CURRENT_FIX_START"),
        x=_column(rows, "CURRENT_FIX_X"),
        y=_column(rows, "CURRENT_FIX_Y"),
        area=area,
    )
    first = areas[0]
    return Trial(
        item.key,
        first["participant_id"],
        measure_words(fixations, layout, spans),
        repetition=2 if first["repeated_reading_trial"] == "True" else 1,
        response=first["selected_answer"],
        correct=first["is_correct"] == "True",
        variables={
            "question_preview": first["question_preview"] == "True",
            "trial_index": int(first["TRIAL_INDEX"]),
            "eye": rows[0]["EYE_TRACKED"].lower(),
        },
        layout=layout,
        fixations=fixations,
    )
