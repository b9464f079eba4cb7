"""Which parts of speech, and which grammatical functions, gaze tells apart."""

from collections import Counter
from functools import partial
from itertools import combinations

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.errors import GazelensError
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.setting import annotated_tokens
from gazelens.features.language.params import FunctionDiscrimination, PosDiscrimination
from gazelens.features.language.view import SYSTEMS, Report
from gazelens.gaze.token_table import Tokens, shuffled
from gazelens.jobs.context import Context
from gazelens.saliency.findings.significance import clear_sign, with_holm
from gazelens.saliency.maps import open_corpus
from gazelens.stats.systems import Scores
from gazelens.store.jobs.results import Result

_FEWEST = 20  # tokens of a class
_QUANTILES = {"p5": 5, "q1": 25, "median": 50, "q3": 75, "p95": 95}
Pair = tuple[str, str]


def discriminate(
    parameters: PosDiscrimination | FunctionDiscrimination, context: Context
) -> Result:
    parameters.prepare(context)
    report, most, needs = Report(), None, "tags"
    if isinstance(parameters, FunctionDiscrimination):
        most = parameters.classes or (11 if parameters.within == "all" else 4)
        needs = "dependencies"
    name, condition = parameters.corpus, parameters.condition
    tokens, usable = annotated_tokens(context, report, name, needs, condition)
    with context.store.read() as session:
        report.describe_gaze(open_corpus(session, name), condition)
    report.describe_features(tokens.features)
    labels = np.where(usable & tokens.has_gaze, list(map(parameters.class_of, tokens.tokens)), "")
    counts = Counter(labels[labels != ""].tolist())
    classes = [label for label, size in counts.most_common(most) if size >= _FEWEST]
    if len(classes) < 2 or len(set(tokens.units[1][labels != ""])) < 2:
        raise GazelensError(
            f"{name} does not have two classes with gaze on {_FEWEST} words each, in several "
            "sentences. Add texts, or choose a larger corpus."
        )
    report.fact("Words", f"{sum(counts[label] for label in classes):,} in {len(classes)} classes")
    fits = Fits(context, parameters.seed, len(SYSTEMS) + 1, [tokens, report.inputs])
    pairs: dict[Pair, Ints] = {
        pair: np.flatnonzero(np.isin(labels, pair)) for pair in combinations(classes, 2)
    }
    firsts = {pair: labels[own] == pair[0] for pair, own in pairs.items()}
    _tell_apart(report, fits, tokens, pairs, firsts)
    _select(report, fits, tokens, pairs, firsts)
    for label in classes:
        for feature, values in zip(tokens.features, tokens.gaze[labels == label].T, strict=True):
            if len(known := values[~np.isnan(values)]):
                row = {"class": label, "feature": feature, "words": len(known)}
                row |= {key: np.percentile(known, share) for key, share in _QUANTILES.items()}
                report.add("distributions", row | {"mean": known.mean()})
    return report.result()


def _features(tokens: Tokens, lexical: Floats, used: Ints, system: str, seed: int) -> Floats:
    gaze = tokens.gaze.copy()
    if system == "shuffled":
        gaze[used] = shuffled(gaze[used], seed)
    parts = {"none": [], "lexical": [lexical], "both": [lexical, gaze]}.get(system, [gaze])
    return np.hstack([gaze[:, :0], *parts])


def _tell_apart(
    report: Report, fits: Fits, tokens: Tokens, pairs: dict[Pair, Ints], firsts: dict[Pair, Mask]
) -> None:
    from gazelens.features.language.compute.discrimination import cross_validated

    # Gaze features reach two words away, so a control without those words would flatter gaze.
    lexical = np.hstack([tokens.lexical()[:, :2], tokens.surroundings()])
    used, units = np.unique(np.concatenate(list(pairs.values()))), tokens.units[1]

    def fit(system: str, seed: int) -> Outcome:
        features, folds, right = (
            _features(tokens, lexical, used, system, seed),
            tokens.folds(seed),
            {},
        )
        for number, (pair, own) in enumerate(pairs.items()):
            fits.tick()
            right[str(number)] = cross_validated(features[own], firsts[pair], folds[own])
        return right

    outcomes = fits.by_seed(SYSTEMS, fit)
    overall: dict[str, list[Scores]] = {name: [] for name in SYSTEMS}
    rows = []
    for number, (pair, own) in enumerate(pairs.items()):
        majority = max(firsts[pair].mean(), 1 - firsts[pair].mean())
        tally = partial(np.bincount, units[own], minlength=units.max() + 1)
        for name, by_seed in outcomes.items():
            totals = np.array([tally(right[str(number)]) for right in by_seed], dtype=float)
            overall[name].append(Scores.of_ratio(totals, tally().astype(float)))
        accuracy = {name: scores[-1].mean for name, scores in overall.items()}
        reduction = {name: (value - majority) / (1 - majority) for name, value in accuracy.items()}
        gain = (overall["gaze"][-1] - overall["none"][-1]).interval()
        low, high = reduction["gaze"] + (np.array(gain[1:3]) - gain.mean) / (1 - majority)
        rows.append(
            {"first": pair[0], "second": pair[1], "error_reduction": reduction["gaze"]}
            | {"low": low, "high": np.minimum(1, high), "p": gain.p}
            | {"accuracy": accuracy["gaze"], "majority": majority, "words": len(own)}
            | {name: reduction[name] for name in ("lexical", "both", "shuffled")}
        )
    rows = with_holm(rows)
    report.add("pairs", *rows)
    report.compare("Mean accuracy over pairs", {n: Scores.average(s) for n, s in overall.items()})
    signs = [clear_sign(row["error_reduction"], row["p_holm"]) for row in rows]
    tally_in_words = (
        f"Gaze alone clearly beats the majority class for {signs.count(1)} of {len(rows)} pairs"
    )
    if None in signs:
        tally_in_words += f"; {signs.count(None)} could not be tested"
    best = max(rows, key=lambda row: row["error_reduction"])
    report.find(
        f"{tally_in_words}. It does best on {best['first']} against {best['second']}, with an "
        f"error reduction of {best['error_reduction']:z.0%}."
    )


def _select(
    report: Report, fits: Fits, tokens: Tokens, pairs: dict[Pair, Ints], firsts: dict[Pair, Mask]
) -> None:
    from gazelens.features.language.compute.discrimination import selection_rates

    def fit(seed: int) -> Outcome:
        rates = []
        for pair, own in pairs.items():
            fits.tick()
            rates.append(selection_rates(tokens.gaze[own], firsts[pair], seed))
        return {"rates": np.array(rates)}

    rates = np.mean([own["rates"] for own in fits.over_seeds("Stability selection", fit)], (0, 1))
    for rate, feature in sorted(zip(rates.tolist(), tokens.features, strict=True), reverse=True):
        votes = rate / rates.sum() if rate else 0.0
        report.add("selection", {"feature": feature, "selected": rate, "share_of_votes": votes})
