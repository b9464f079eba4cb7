"""Does what gaze says of parts of speech in one language hold in another?"""

from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.arrays import Floats
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.job.setting import Setting, set_up
from gazelens.features.language.params import LanguageTransfer
from gazelens.features.language.view import SYSTEMS, Report
from gazelens.gaze.token_table import standardised
from gazelens.jobs.context import Context
from gazelens.stats.permutation import chance_range
from gazelens.store.jobs.results import Result
from gazelens.text.word_tables import COARSE_TAGS, WordTable
from gazelens.wording import decimal

_FEWEST = 20  # tokens of a class with gaze, in each language
_SHUFFLES = 200


def _only(setting: Setting, features: list[str]) -> Setting:
    table = setting.lexicon
    values = table.values[:, [list(table.columns).index(name) for name in features]]
    return replace(setting, lexicon=replace(table, columns=features, values=values))


def transfer_tags(parameters: LanguageTransfer, context: Context) -> Result:
    parameters.prepare(context)
    report = Report()
    first, second = (
        set_up(context, report, names, "tags", parameters.condition)
        for names in (
            (parameters.corpus, parameters.treebank, parameters.dictionary),
            (parameters.other, parameters.other_treebank, parameters.other_dictionary),
        )
    )
    shared = [name for name in first.lexicon.columns if name in second.lexicon.columns]
    report.describe_features(shared)
    settings = {each.tokens.language: _only(each, shared) for each in (first, second)}
    inputs = [*first.inputs, *second.inputs, report.inputs]
    fits = Fits(context, parameters.seed, 2 * len(SYSTEMS), inputs)
    inductions = {
        language: Induction(
            own, own.dictionary, parameters.iterations, parameters.max_tokens, fits.tick
        )
        for language, own in settings.items()
    }

    def fit(source: str, system: str, seed: int) -> Outcome:
        extra = {language: own.extra(system, seed) for language, own in settings.items()}
        model = inductions[source].train(extra[source], seed, suffixes=False)
        return {
            language: own.test(model, extra[language], seed, foreign=language != source)
            for language, own in inductions.items()
        }

    outcomes = {
        source: fits.by_seed(
            {name: f"{title}, {source}" for name, title in SYSTEMS.items()}, partial(fit, source)
        )
        for source in settings
    }
    one, other = settings
    for source, target in ((one, other), (other, one), (one, one), (other, other)):
        scores = {n: settings[target].scores(own, target) for n, own in outcomes[source].items()}
        report.compare(f"Trained on {source}, tested on {target}", scores)
    _similarity(report, *settings.values())
    return report.result()


def _class_counts(setting: Setting) -> Floats:
    """(COARSE_TAGS, the lexicon's words): how often a word has a tag in the training text."""
    rows = setting.lexicon.rows_of(setting.forms(setting.train))
    counts = np.zeros((len(COARSE_TAGS), len(setting.lexicon.words) + 1))
    np.add.at(counts, (setting.tags[setting.train], rows), 1)
    return counts[:, :-1]


def _class_means(lexicon: WordTable, counts: Floats, seed: int) -> Floats:
    """(real and then shuffled, raw or centred, tags, features)."""
    raw = np.where(np.isnan(lexicon.values), np.nanmean(lexicon.values, axis=0), lexicon.values)
    shares, random = counts / counts.sum(axis=1, keepdims=True), np.random.default_rng(seed)
    both = np.array([raw, standardised(raw)])
    shuffles = (random.permutation(shares, axis=1) @ both for _ in range(_SHUFFLES))
    means = np.array([shares @ both, *shuffles])
    means[:, 1] -= means[:, 1].mean(axis=1, keepdims=True)
    return means


def _similarity(report: Report, one: Setting, other: Setting) -> None:
    """Durations are positive, so raw cosines are near 1 even by chance. Centred ones are not."""
    first, second = _class_counts(one), _class_counts(other)
    sizes = np.minimum(first.sum(axis=1), second.sum(axis=1))
    tags = [n for n, tag in enumerate(COARSE_TAGS) if tag != "." and sizes[n] >= _FEWEST]
    if len(tags) < 3:
        report.warn("Too few classes have gaze in both languages to compare their gaze.")
        return
    a, b = _class_means(one.lexicon, first[tags], 1), _class_means(other.lexicon, second[tags], 2)
    norms = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    cosines = (a * b).sum(axis=-1) / np.where(norms > 0, norms, np.nan)
    for column, tag in enumerate(tags):
        row = {"class": COARSE_TAGS[tag]}
        for kind, own in zip(("cosine", "centred"), cosines[:, :, column].T, strict=True):
            row |= {kind: own[0], f"{kind}_shuffled": own[1:].mean()}
        report.add("similarity", row)
    means = cosines[:, 1].mean(axis=1)
    low, high = chance_range(means[1:])
    report.find(
        f"Measured from the average class, the two languages' gaze on a class has a mean cosine of "
        f"{decimal(means[0], 2)}; shuffled gaze gives {decimal(low, 2)} to {decimal(high, 2)} in "
        "95% of tries."
    )
