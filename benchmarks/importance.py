"""BERT against ZuCo's reading times, to compare with Hollenstein and Beinborn (2021).

    python benchmarks/importance.py FOLDER_OF_ZUCO [--every N]

Each row changes one more thing from Gazelens's defaults to the paper's choices.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

from gazelens.arrays import Floats
from gazelens.attribution.explain import explain
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import TokenScores
from gazelens.attribution.tasks import task_for
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import read_folder
from gazelens.gaze.measures import FIXATED, with_skipped
from gazelens.text.words import Item

MODEL = "google-bert/bert-base-uncased"
COLUMNS = {
    "relative importance": ("relative-importance", -1),
    "first layer": ("attention", 1),
    "last layer": ("attention", -1),
}


def sentences(folder: Path) -> list[tuple[Item, Floats]]:
    """With each reader's total time on each word."""
    found = []
    for name in ("zuco-sentiment", "zuco-relations"):
        dataset = CATALOGUE[name].read(read_folder(CATALOGUE[name].files, folder))
        for item in dataset.items:
            own = [trial.measures for trial in dataset.trials if trial.item == item.key]
            times = [with_skipped("total_time", m["total_time"], m[FIXATED], "zero") for m in own]
            if times:
                found.append((item, np.array(times)))
    return found


def without_punctuation(item: Item, scores: TokenScores) -> TokenScores:
    pieces = (item.text.content[start:end] for start, end in scores.spans.tolist())
    marks = np.array([not any(map(str.isalnum, piece)) for piece in pieces])
    return replace(scores, values=np.where(marks, np.nan, scores.values))


def mean_spearman(maps: Sequence[Floats], gaze: Sequence[Floats]) -> float:
    pairs = zip(maps, gaze, strict=True)
    known = [(a[both], b[both]) for a, b in pairs for both in [~np.isnan(a + b)]]
    return float(np.nanmean([spearmanr(a, b).statistic for a, b in known if len(a) > 2]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Take every Nth sentence.")
    arguments = parser.parse_args()
    items, times = zip(*sentences(arguments.folder)[:: arguments.every], strict=True)
    model, scores = load_model(describe_model(MODEL)), {}
    for method in {method for method, _ in COLUMNS.values()}:
        task, options = task_for(model, {}, method), MethodOptions(method=method)
        chunks = (items[start : start + 50] for start in range(0, len(items), 50))
        found = [each for chunk in chunks for each in explain(model, task, chunk, options)]
        scores[method] = [each.scores for each in found if each.scores]

    def over_readers(rows: Floats) -> Floats:
        return np.asarray(np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan))

    plain = [over_readers(rows) for rows in times]
    shares = [over_readers(rows / np.nansum(rows, axis=1, keepdims=True)) for rows in times]
    print(f"Mean Spearman on {len(items)} sentences: {', '.join(COLUMNS)}, word length")
    for title, gaze, bare in (
        ("Gazelens's defaults", plain, False),
        ("each reader's share of a sentence's time", shares, False),
        ("and no scores of punctuation", shares, True),
    ):
        columns = [
            [
                (without_punctuation(i, s) if bare else s).on_words(i.text.spans, layer=layer)
                for i, s in zip(items, scores[method], strict=True)
            ]
            for method, layer in COLUMNS.values()
        ]
        columns.append([np.diff(item.text.spans)[:, 0].astype(float) for item in items])
        print(*(f"{mean_spearman(maps, gaze):7.3f}" for maps in columns), title)


if __name__ == "__main__":
    main()
