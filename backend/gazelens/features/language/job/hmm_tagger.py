"""Part-of-speech induction with gaze (Barrett 2018), by level, class, feature group and
dictionary size."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.features.language.job.data import ExperimentData, load_data
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.params import HmmTagger
from gazelens.features.language.view.report import Report, accuracy_limits
from gazelens.features.language.view.tables import (
    SYSTEMS,
    ChangeColumns,
    ClassRow,
    DictionarySizeRow,
    ExperimentTables,
    GroupRow,
    LikelihoodRow,
)
from gazelens.features.language.view.verdicts import in_points
from gazelens.gaze.features import FEATURES
from gazelens.jobs.context import Context
from gazelens.saliency.findings.significance import with_holm
from gazelens.stats.systems import Scores
from gazelens.store.jobs.results import Result
from gazelens.text.lexical import LEXICAL
from gazelens.text.word_tables import WordTable

_SYSTEMS_WITH_GAZE = ("gaze", "both", "shuffled")


def induce_tags(parameters: HmmTagger, context: Context) -> Result[ExperimentTables]:
    """Compares the five systems as HMM taggers, and then takes the comparison apart."""
    parameters.prepare(context)
    report = Report()
    data = load_data(
        context,
        report,
        corpus=parameters.corpus,
        treebank=parameters.treebank,
        dictionary=parameters.dictionary,
        needs="tags",
        condition=parameters.condition,
    )
    report.describe_features(data.lexicon.columns)
    has_token_gaze = parameters.treebank in (None, parameters.corpus)
    training_forms = data.forms(data.train)
    entries_in_text = len(
        data.dictionary.most_frequent(len(training_forms), training_forms).entries
    )
    sizes = sorted({size for size in parameters.dictionary_size if 0 < size < entries_in_text})
    groups = _feature_groups(data)

    n_systems = len(SYSTEMS) * (1 + len(sizes))
    n_systems += 1 + 2 * len(set(groups))  # all groups, and each alone and left out
    if has_token_gaze:
        n_systems += len(_SYSTEMS_WITH_GAZE)
    fits = Fits(context, parameters.seed, n_systems, [*data.checkpoint_inputs, report.inputs])
    induction = Induction(
        data, data.dictionary, parameters.iterations, parameters.max_tokens, fits.report_progress
    )

    outcomes = fits.over_systems(SYSTEMS, induction.fit_system)
    scores = data.accuracies(outcomes)
    report.compare_systems("Accuracy with each type's gaze", scores)
    if has_token_gaze:
        _compare_token_level(report, fits, induction, scores)
    else:
        report.add_fact("Token level", "not run: nobody read this treebank's own tokens")
    report.tables["classes"] = _class_rows(induction, outcomes)
    report.tables["likelihood"] = _likelihood_rows(outcomes)
    report.tables["groups"] = _group_rows(fits, induction, groups, scores["none"])

    size_rows = []
    for size in sizes:
        smaller = replace(induction, dictionary=data.dictionary.most_frequent(size, training_forms))
        titles = {system: f"{title}, {size} entries" for system, title in SYSTEMS.items()}
        size_scores = data.accuracies(fits.over_systems(titles, smaller.fit_system))
        size_rows += _dictionary_size_rows(size, size_scores)
    size_rows += _dictionary_size_rows(len(data.dictionary.entries), scores)
    report.tables["dictionary_sizes"] = size_rows
    return report.result()


def _compare_token_level(
    report: Report, fits: Fits, induction: Induction, by_type: dict[str, Scores]
) -> None:
    """Compares the systems again, with each token's own gaze in place of its type's."""
    data = replace(induction.data, level="token")
    outcomes = fits.over_systems(
        {system: f"{SYSTEMS[system]}, by token" for system in _SYSTEMS_WITH_GAZE},
        lambda system, seed: induction.fit(data.extra_features(system, seed), seed),
    )
    by_token, comparison = by_type | data.accuracies(outcomes), "Accuracy with each token's gaze"
    report.compare_systems(comparison, by_token)
    contrast = report.add_contrast(
        comparison, "Gaze by token minus by type", by_token["gaze"], by_type["gaze"]
    )
    report.add_deferred_finding(
        lambda: (
            f"Each token's own gaze differs from its type's by {in_points(contrast)}. It also "
            "covers the test words that no training text has."
        )
    )


def _change(first: Scores, second: Scores) -> ChangeColumns:
    change, low, high, p = (first - second).interval()
    return {"change": change, "low": low, "high": high, "p": p}


def _class_rows(induction: Induction, outcomes: Mapping[str, list[Outcome]]) -> list[ClassRow]:
    rows: list[ClassRow] = []
    for tag, size in Counter(induction.gold).most_common():
        scores = induction.data.accuracies(outcomes, counted=np.array(induction.gold) == tag)
        rows.append(
            {
                "class": tag,
                "tokens": size,
                "none": scores["none"].mean,
                "lexical": scores["lexical"].mean,
                "gaze": scores["gaze"].mean,
                "both": scores["both"].mean,
                "shuffled": scores["shuffled"].mean,
                **_change(scores["both"], scores["lexical"]),
                "p_holm": None,
            }
        )
    return with_holm(rows)


def _likelihood_rows(outcomes: Mapping[str, list[Outcome]]) -> list[LikelihoodRow]:
    rows: list[LikelihoodRow] = []
    for system, by_seed in outcomes.items():
        for iteration, (log_likelihood, with_prior) in enumerate(by_seed[0]["curve"].tolist()):
            rows.append(
                {
                    "system": system,
                    "iteration": iteration,
                    "log_likelihood": log_likelihood,
                    "with_prior": with_prior,
                }
            )
    return rows


def _feature_groups(data: ExperimentData) -> list[str]:
    """The group of each column of `_all_features`."""
    groups = [FEATURES[name].group for name in data.lexicon.columns]
    for name in LEXICAL:
        is_of_the_word = name in ("length", "frequency")
        groups.append("length and frequency" if is_of_the_word else "neighbouring words")
    return groups


def _all_features(data: ExperimentData) -> Floats:
    """(tokens, features): the gaze features, and then those of LEXICAL."""
    # Those of neighbouring words are means by type like the gaze, and from the training text, so
    # that no test token describes another.
    by_token = data.tokens.lexical(data.train)[data.train, 2:]
    neighbours = WordTable("features", "", list(LEXICAL)[2:], data.forms(data.train), by_token)
    length_and_frequency = data.lexical_features[:, :2]
    return np.hstack(
        [data.gaze_features(), length_and_frequency, data.features_from(neighbours.by_type())]
    )


def _group_rows(
    fits: Fits, induction: Induction, groups: Sequence[str], with_none: Scores
) -> list[GroupRow]:
    """Each group alone against no features, and all groups without it against all."""
    features = _all_features(induction.data)

    def accuracy(title: str, columns: Mask) -> Scores:
        fit = partial(induction.fit, features[:, columns])
        return induction.data.accuracy(fits.over_seeds(title, fit))

    with_all = accuracy("All groups", np.ones(len(groups), dtype=bool))
    rows: list[GroupRow] = []
    for group in dict.fromkeys(groups):
        in_group = np.array(groups) == group
        alone = accuracy(f"Only {group}", in_group)
        without = accuracy(f"Without {group}", ~in_group)
        for use, scores, baseline in (("alone", alone, with_none), ("left out", without, with_all)):
            change = _change(scores, baseline)
            rows.append(
                {"group": group, "use": use, "accuracy": scores.mean, **change, "p_holm": None}
            )
    return with_holm(rows)


def _dictionary_size_rows(entries: int, scores: Mapping[str, Scores]) -> list[DictionarySizeRow]:
    rows: list[DictionarySizeRow] = []
    for system, accuracy in scores.items():
        low, high = accuracy_limits(accuracy)
        rows.append(
            {
                "entries": entries,
                "system": system,
                "title": SYSTEMS[system],
                "accuracy": accuracy.mean,
                "low": low,
                "high": high,
            }
        )
    return rows
