"""Which parts of speech, and which grammatical functions, gaze tells apart (Barrett 2018)."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazelens.arrays import Floats, Ints, Mask
from gazelens.errors import GazelensError
from gazelens.features.language.compute.discrimination import (
    correct_when_held_out,
    selection_rates,
)
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.tokens import annotated_tokens
from gazelens.features.language.params import FunctionDiscrimination, PosDiscrimination
from gazelens.features.language.params.annotation import Annotation
from gazelens.features.language.view.report import Report
from gazelens.features.language.view.tables import (
    SYSTEMS,
    DistributionRow,
    ExperimentTables,
    PairRow,
    SelectionRow,
)
from gazelens.gaze.token_table import Tokens, shuffled
from gazelens.jobs.context import Context
from gazelens.saliency.findings.significance import clear_sign, with_holm
from gazelens.saliency.maps import open_corpus
from gazelens.stats.systems import Scores
from gazelens.store.jobs.results import Result
from gazelens.tables import as_float

_MIN_CLASS_TOKENS = 20


class _Pair(NamedTuple):
    """Two classes to tell apart."""

    first: str
    second: str
    tokens: Ints  # the indices of both classes' tokens
    is_first: Mask  # for each of those


def discriminate(
    parameters: PosDiscrimination | FunctionDiscrimination, context: Context
) -> Result[ExperimentTables]:
    """Classifies each pair of classes with each of the five systems, and ranks the features."""
    parameters.prepare(context)
    report, name, condition = Report(), parameters.corpus, parameters.condition
    needs: Annotation = "tags"
    max_classes = None
    if isinstance(parameters, FunctionDiscrimination):
        needs = "dependencies"
        max_classes = parameters.classes or (11 if parameters.within == "all" else 4)
    tokens, usable = annotated_tokens(context, report, name, needs, condition)
    with context.store.read() as session:
        report.describe_gaze(open_corpus(session, name), condition)
    report.describe_features(tokens.features)

    labels = np.where(usable & tokens.has_gaze, list(map(parameters.class_of, tokens.tokens)), "")
    counts = Counter(labels[labels != ""].tolist())
    frequent = counts.most_common(max_classes)
    classes = [label for label, size in frequent if size >= _MIN_CLASS_TOKENS]
    if len(classes) < 2 or len(set(tokens.units[1][labels != ""])) < 2:
        raise GazelensError(
            f"{name} does not have two classes with gaze on {_MIN_CLASS_TOKENS} words each, in "
            "several sentences. Add texts, or choose a larger corpus."
        )
    n_words = sum(counts[label] for label in classes)
    report.add_fact("Words", f"{n_words:,} in {len(classes)} classes")
    pairs = []
    for first, second in combinations(classes, 2):
        members = np.flatnonzero(np.isin(labels, (first, second)))
        pairs.append(_Pair(first, second, members, labels[members] == first))

    fits = Fits(context, parameters.seed, len(SYSTEMS) + 1, [tokens.tokens, report.inputs])
    accuracies = _classify(fits, tokens, pairs)
    rows = with_holm(list(map(_pair_row, pairs, accuracies)))
    report.tables["pairs"] = rows
    means = {system: Scores.average([pair[system] for pair in accuracies]) for system in SYSTEMS}
    report.compare_systems("Mean accuracy over pairs", means)
    report.add_finding(_finding(rows))
    report.tables["selection"] = _stability_selection(fits, tokens, pairs)
    report.tables["distributions"] = _distributions(tokens, labels, classes)
    return report.result()


def _classify(fits: Fits, tokens: Tokens, pairs: Sequence[_Pair]) -> list[dict[str, Scores]]:
    """For each pair, each system's cross-validated accuracy."""
    # Gaze features reach two words away, so a control without those words would flatter gaze.
    lexical = np.hstack([tokens.lexical()[:, :2], tokens.surroundings()])
    classified = np.unique(np.concatenate([pair.tokens for pair in pairs]))

    def features_of(system: str, seed: int) -> Floats:
        gaze = tokens.gaze.copy()
        if system == "shuffled":
            gaze[classified] = shuffled(gaze[classified], seed)
        blocks = [gaze[:, :0]]  # "none" has no columns
        if system in ("lexical", "both"):
            blocks.append(lexical)
        if system in ("gaze", "both", "shuffled"):
            blocks.append(gaze)
        return np.hstack(blocks)

    def fit(system: str, seed: int) -> Outcome:
        features, folds = features_of(system, seed), tokens.folds(seed)
        outcome: Outcome = {}
        for number, pair in enumerate(pairs):
            fits.report_progress()
            outcome[str(number)] = correct_when_held_out(
                features[pair.tokens], pair.is_first, folds[pair.tokens]
            )
        return outcome

    def accuracy(number: int, by_seed: Sequence[Outcome]) -> Scores:
        # Every pair is scored over all the corpus's units, so that pairs can be averaged.
        all_units = tokens.units[1]
        units, n_units = all_units[pairs[number].tokens], all_units.max() + 1
        correct = [np.bincount(units, outcome[str(number)], n_units) for outcome in by_seed]
        sizes = np.bincount(units, minlength=n_units)
        return Scores.of_ratio(np.array(correct, dtype=float), sizes.astype(float))

    outcomes = fits.over_systems(SYSTEMS, fit)
    return [
        {system: accuracy(number, outcomes[system]) for system in SYSTEMS}
        for number in range(len(pairs))
    ]


def _pair_row(pair: _Pair, accuracy: Mapping[str, Scores]) -> PairRow:
    share_of_first = float(pair.is_first.mean())
    majority = max(share_of_first, 1 - share_of_first)
    reduction = {
        system: (scores.mean - majority) / (1 - majority) for system, scores in accuracy.items()
    }
    # The margins are those of the paired gain over the model without features.
    gain = (accuracy["gaze"] - accuracy["none"]).interval()
    high = reduction["gaze"] + (gain.high - gain.mean) / (1 - majority)
    return {
        "first": pair.first,
        "second": pair.second,
        "error_reduction": reduction["gaze"],
        "low": reduction["gaze"] + (gain.low - gain.mean) / (1 - majority),
        "high": float(np.minimum(1, high)),  # unlike `min`, this keeps NaN
        "p": gain.p,
        "accuracy": accuracy["gaze"].mean,
        "majority": majority,
        "words": len(pair.tokens),
        "lexical": reduction["lexical"],
        "both": reduction["both"],
        "shuffled": reduction["shuffled"],
    }


def _finding(rows: Sequence[PairRow]) -> str:
    signs = [clear_sign(row["error_reduction"], row["p_holm"]) for row in rows]
    tally = f"Gaze alone clearly beats the majority class for {signs.count(1)} of {len(rows)} pairs"
    if None in signs:
        tally += f"; {signs.count(None)} could not be tested"
    best = max(rows, key=lambda row: as_float(row["error_reduction"]))
    return (
        f"{tally}. It does best on {best['first']} against {best['second']}, with an "
        f"error reduction of {best['error_reduction']:z.0%}."
    )


def _stability_selection(fits: Fits, tokens: Tokens, pairs: Sequence[_Pair]) -> list[SelectionRow]:
    """The gaze features, those first that are kept most often over all seeds and pairs."""

    def fit(seed: int) -> Outcome:
        by_pair = []
        for pair in pairs:
            fits.report_progress()
            by_pair.append(selection_rates(tokens.gaze[pair.tokens], pair.is_first, seed))
        return {"rates": np.array(by_pair)}

    outcomes = fits.over_seeds("Stability selection", fit)
    rates = np.mean([outcome["rates"] for outcome in outcomes], axis=(0, 1))
    ranked = sorted(zip(rates.tolist(), tokens.features, strict=True), reverse=True)
    total = float(rates.sum())
    return [
        {"feature": feature, "selected": rate, "share_of_votes": rate / total if total else 0.0}
        for rate, feature in ranked
    ]


def _distributions(
    tokens: Tokens, labels: NDArray[np.str_], classes: Sequence[str]
) -> list[DistributionRow]:
    rows: list[DistributionRow] = []
    for label in classes:
        for feature, values in zip(tokens.features, tokens.gaze[labels == label].T, strict=True):
            known = values[~np.isnan(values)]
            if not len(known):
                continue
            p5, q1, median, q3, p95 = np.percentile(known, [5, 25, 50, 75, 95]).tolist()
            rows.append(
                {
                    "class": label,
                    "feature": feature,
                    "words": len(known),
                    "p5": p5,
                    "q1": q1,
                    "median": median,
                    "q3": q3,
                    "p95": p95,
                    "mean": float(known.mean()),
                }
            )
    return rows
