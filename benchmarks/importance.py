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
    """Each sentence with its total reading times, (readers, words) in ms; 0 where skipped."""
    rows = []
    for name in ("zuco-sentiment", "zuco-relations"):
        dataset = CATALOGUE[name].read(read_folder(CATALOGUE[name].files, folder))
        for item in dataset.items:
            measures = [trial.measures for trial in dataset.trials if trial.item == item.key]
            times = [
                with_skipped("total_time", m["total_time"], m[FIXATED], "zero") for m in measures
            ]
            if times:
                rows.append((item, np.array(times)))
    return rows


def without_punctuation(item: Item, scores: TokenScores) -> TokenScores:
    """NaN for the tokens that have no letter or digit."""
    pieces = (item.text.content[start:end] for start, end in scores.spans.tolist())
    marks = np.array([not any(map(str.isalnum, piece)) for piece in pieces])
    return replace(scores, values=np.where(marks, np.nan, scores.values))


def mean_spearman(maps: Sequence[Floats], gaze: Sequence[Floats]) -> float:
    """The mean over the sentences in which more than two words have both values."""
    correlations = []
    for scores, times in zip(maps, gaze, strict=True):
        known = ~np.isnan(scores + times)
        if known.sum() > 2:
            correlations.append(spearmanr(scores[known], times[known]).statistic)
    return float(np.nanmean(correlations))


def word_maps(
    items: Sequence[Item], scores: Sequence[TokenScores], layer: int, drops_punctuation: bool
) -> list[Floats]:
    """Each item's scores on its words."""
    maps = []
    for item, token_scores in zip(items, scores, strict=True):
        if drops_punctuation:
            token_scores = without_punctuation(item, token_scores)
        maps.append(token_scores.on_words(item.text.spans, layer=layer))
    return maps


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Take every Nth sentence.")
    arguments = parser.parse_args()
    items, times = zip(*sentences(arguments.folder)[:: arguments.every], strict=True)
    model, scores = load_model(describe_model(MODEL)), {}
    for method in {method for method, _ in COLUMNS.values()}:
        task, options = task_for(model, {}, method), MethodOptions(method=method)
        chunks = (items[start : start + 50] for start in range(0, len(items), 50))
        results = [result for chunk in chunks for result in explain(model, task, chunk, options)]
        scores[method] = [result.scores for result in results if result.scores]

    def over_readers(rows: Floats) -> Floats:
        return np.asarray(np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan))

    plain = [over_readers(rows) for rows in times]
    shares = [over_readers(rows / np.nansum(rows, axis=1, keepdims=True)) for rows in times]
    print(f"Mean Spearman on {len(items)} sentences: {', '.join(COLUMNS)}, word length")
    for title, gaze, drops_punctuation in (
        ("Gazelens's defaults", plain, False),
        ("each reader's share of a sentence's time", shares, False),
        ("and no scores of punctuation", shares, True),
    ):
        columns = [
            word_maps(items, scores[method], layer, drops_punctuation)
            for method, layer in COLUMNS.values()
        ]
        columns.append([np.diff(item.text.spans)[:, 0].astype(float) for item in items])
        print(*(f"{mean_spearman(maps, gaze):7.3f}" for maps in columns), title)


if __name__ == "__main__":
    main()
