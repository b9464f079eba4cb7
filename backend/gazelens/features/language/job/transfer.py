"""Whether what gaze says of parts of speech in one language holds in another (Barrett 2018)."""

from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.arrays import Floats, divide
from gazelens.features.language.job.data import ExperimentData, load_data
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.params import LanguageTransfer
from gazelens.features.language.view.report import Report
from gazelens.features.language.view.tables import SYSTEMS, ExperimentTables
from gazelens.gaze.token_table import standardised
from gazelens.jobs.context import Context
from gazelens.stats.permutation import chance_range
from gazelens.store.jobs.results import Result
from gazelens.text.word_tables import COARSE_TAGS, WordTable
from gazelens.wording import decimal

_MIN_CLASS_TOKENS = 20  # with gaze, in each language
_SHUFFLES = 200


def transfer_tags(parameters: LanguageTransfer, context: Context) -> Result[ExperimentTables]:
    """Trains the five systems' HMMs on each language and tests them on both. Then it compares the
    two languages' gaze on each part of speech."""
    parameters.prepare(context)
    report = Report()
    load = partial(load_data, context, report, needs="tags", condition=parameters.condition)
    first = load(
        corpus=parameters.corpus, treebank=parameters.treebank, dictionary=parameters.dictionary
    )
    second = load(
        corpus=parameters.other,
        treebank=parameters.other_treebank,
        dictionary=parameters.other_dictionary,
    )
    shared = [name for name in first.lexicon.columns if name in second.lexicon.columns]
    report.describe_features(shared)
    by_language = {data.tokens.language: _with_features(data, shared) for data in (first, second)}
    inputs = [*first.checkpoint_inputs, *second.checkpoint_inputs, report.inputs]
    fits = Fits(context, parameters.seed, 2 * len(SYSTEMS), inputs)
    iterations, max_tokens = parameters.iterations, parameters.max_tokens
    inductions = {
        language: Induction(data, data.dictionary, iterations, max_tokens, fits.report_progress)
        for language, data in by_language.items()
    }

    def fit(source: str, system: str, seed: int) -> Outcome:
        """For each language, which test tokens a model of the `source` language gets right."""
        extra = {
            language: data.extra_features(system, seed) for language, data in by_language.items()
        }
        model = inductions[source].train(extra[source], seed, suffixes=False)
        return {
            target: induction.test(model, extra[target], seed, foreign=target != source)
            for target, induction in inductions.items()
        }

    outcomes = {}
    for source in by_language:
        titles = {system: f"{title}, {source}" for system, title in SYSTEMS.items()}
        outcomes[source] = fits.over_systems(titles, partial(fit, source))
    home, abroad = by_language
    for source, target in ((home, abroad), (abroad, home), (home, home), (abroad, abroad)):
        scores = by_language[target].accuracies(outcomes[source], key=target)
        report.compare_systems(f"Trained on {source}, tested on {target}", scores)
    _add_similarity(report, by_language[home], by_language[abroad])
    return report.result()


def _with_features(data: ExperimentData, features: list[str]) -> ExperimentData:
    """With only these gaze features in its lexicon."""
    lexicon = data.lexicon
    values = lexicon.values[:, [lexicon.columns.index(name) for name in features]]
    return replace(data, lexicon=replace(lexicon, columns=features, values=values))


def _add_similarity(report: Report, first: ExperimentData, second: ExperimentData) -> None:
    """Adds the cosines between the two languages' mean gaze on each class.

    Durations are positive, so raw cosines are near 1 even by chance. Centred ones are not.
    """
    first_counts, second_counts = _class_counts(first), _class_counts(second)
    sizes = np.minimum(first_counts.sum(axis=1), second_counts.sum(axis=1))
    tags = [
        number
        for number, tag in enumerate(COARSE_TAGS)
        if tag != "." and sizes[number] >= _MIN_CLASS_TOKENS
    ]
    if len(tags) < 3:
        report.warn("Too few classes have gaze in both languages to compare their gaze.")
        return
    first_means = _class_means(first.lexicon, first_counts[tags], seed=1)
    second_means = _class_means(second.lexicon, second_counts[tags], seed=2)
    norms = np.linalg.norm(first_means, axis=-1) * np.linalg.norm(second_means, axis=-1)
    cosines = divide((first_means * second_means).sum(axis=-1), norms)
    raw, centred = cosines[:, 0], cosines[:, 1]  # each is (1 + shuffles, classes)
    report.tables["similarity"] = [
        {
            "class": COARSE_TAGS[tag],
            "cosine": raw[0, column],
            "cosine_shuffled": raw[1:, column].mean(),
            "centred": centred[0, column],
            "centred_shuffled": centred[1:, column].mean(),
        }
        for column, tag in enumerate(tags)
    ]
    means = centred.mean(axis=1)
    low, high = chance_range(means[1:])
    report.add_finding(
        f"Measured from the average class, the two languages' gaze on a class has a mean cosine of "
        f"{decimal(means[0], 2)}; shuffled gaze gives {decimal(low, 2)} to {decimal(high, 2)} in "
        "95% of tries."
    )


def _class_counts(data: ExperimentData) -> Floats:
    """(COARSE_TAGS, the lexicon's words): how often a word has a tag in the training text."""
    words = data.lexicon.rows_of(data.forms(data.train))
    counts = np.zeros((len(COARSE_TAGS), len(data.lexicon.words) + 1))
    np.add.at(counts, (data.tags[data.train], words), 1)
    return counts[:, :-1]  # the last column has the words that the lexicon lacks


def _class_means(lexicon: WordTable, counts: Floats, seed: int) -> Floats:
    """(1 + shuffles, 2, classes, features): each class's mean gaze, from (classes, words).

    Real gaze comes before shuffled gaze, and raw features before those that are standardised and
    measured from the average class.
    """
    raw = np.where(np.isnan(lexicon.values), np.nanmean(lexicon.values, axis=0), lexicon.values)
    features = np.array([raw, standardised(raw)])
    shares, rng = counts / counts.sum(axis=1, keepdims=True), np.random.default_rng(seed)
    shuffles = [rng.permutation(shares, axis=1) @ features for _ in range(_SHUFFLES)]
    means = np.array([shares @ features, *shuffles])
    means[:, 1] -= means[:, 1].mean(axis=1, keepdims=True)
    return means
