"""Gaze, typing, speech and word vectors in one space, for inducing tags or chunks (Barrett 2018,
chapter 8)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.features.language.compute.combining import (
    MIN_SHARED_WORDS,
    combine,
    most_frequent_words,
    nearest_neighbours,
    retrieval_ranks,
    tsne_coordinates,
)
from gazelens.features.language.job.data import ExperimentData, load_data, shuffled_table
from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.job.tokens import gaze_tokens
from gazelens.features.language.params import METHODS, CombineSignals
from gazelens.features.language.params.signal_tables import signal_table
from gazelens.features.language.view.report import Report
from gazelens.features.language.view.tables import SYSTEMS, ContrastRow, ExperimentTables
from gazelens.features.language.view.verdicts import in_points, is_gain, why_no_verdict
from gazelens.formats.annotations.vectors import read_vectors
from gazelens.jobs.context import Context
from gazelens.saliency.maps import open_corpus
from gazelens.stats.systems import Scores
from gazelens.store.accounts.allowed_models import vectors_path
from gazelens.store.jobs.results import Result
from gazelens.text.word_tables import COARSE_TAGS, WordTable, word_type

_MAX_VECTORS = 100_000  # words that are read from a file of word vectors
_MAP_WORDS = 200
_NEIGHBOUR_NOUNS = 15
_COMPARISON = "Accuracy with the other signals"


def combine_signals(parameters: CombineSignals, context: Context) -> Result[ExperimentTables]:
    """Compares HMMs with the five systems' features, with each other signal, and with all signals
    combined in each way. Then it describes the spaces."""
    parameters.prepare(context)
    report, chunks = Report(), parameters.task == "chunks"
    data = load_data(
        context,
        report,
        corpus=parameters.corpus,
        treebank=parameters.treebank,
        dictionary=parameters.dictionary,
        needs="chunks" if chunks else "tags",
        condition=parameters.condition,
    )
    report.describe_features(data.lexicon.columns)
    others, other_gaze = _load_other_signals(parameters, context, report)
    for signal in others:
        what = f"{signal.name}, {len(signal.columns)} features"
        report.add_fact(what, data.describe_coverage(signal))
    signals = [data.lexicon, *others]
    spaces = {method: combine(signals, method) for method in parameters.method}

    checksums = [np.nansum(signal.values) for signal in others]
    n_systems = len(SYSTEMS) + len(others) + 2 * len(spaces)
    inputs = [*data.checkpoint_inputs, report.inputs, checksums]
    fits = Fits(context, parameters.seed, n_systems, inputs)
    iterations = parameters.iterations or (48 if chunks else 30)
    induction = Induction(
        data, data.dictionary, iterations, parameters.max_tokens, fits.report_progress, chunks
    )

    def accuracy_with(title: str, table: WordTable) -> Scores:
        fit = partial(induction.fit, data.features_from(table))
        return data.accuracy(fits.over_seeds(title, fit))

    def fit_with_shuffled_gaze(method: str, seed: int) -> Outcome:
        controls = _with_gaze_shuffled(signals, [data.lexicon, *other_gaze], seed)
        return induction.fit(data.features_from(combine(controls, method)), seed)

    system_scores = data.accuracies(fits.over_systems(SYSTEMS, induction.fit_system))
    report.compare_systems("Accuracy", system_scores)
    scores = {SYSTEMS["none"]: system_scores["none"]}  # by title
    for signal in others:
        title = f"Only {signal.name}"
        scores[title] = accuracy_with(title, signal)
    for method, space in spaces.items():
        title, control = METHODS[method], f"{METHODS[method]}, gaze shuffled"
        scores[title] = accuracy_with(title, space)
        fit_control = partial(fit_with_shuffled_gaze, method)
        scores[control] = data.accuracy(fits.over_seeds(control, fit_control))
        over_none = report.add_contrast(
            _COMPARISON, f"{title} minus no extra features", scores[title], system_scores["none"]
        )
        over_shuffled = report.add_contrast(
            _COMPARISON, f"{title} minus gaze shuffled", scores[title], scores[control]
        )
        report.add_deferred_finding(partial(_finding, title, over_none, over_shuffled))
    for title, accuracy in scores.items():
        report.add_system(_COMPARISON, title, title, accuracy)

    context.say("Drawing the spaces")
    _add_retrieval(report, signals, parameters.seed[0])
    combined = [replace(space, name=METHODS[method]) for method, space in spaces.items()]
    _add_neighbours_and_maps(report, data, [*signals, *combined], parameters.seed[0])
    return report.result()


def _load_other_signals(
    parameters: CombineSignals, context: Context, report: Report
) -> tuple[list[WordTable], list[WordTable]]:
    """The signals to combine the gaze with, and those of them that are gaze too."""
    signals, gaze_signals = [], []
    for name in parameters.signal:
        with context.store.read() as session:
            corpus = open_corpus(session, name)
            report.add_input(corpus)
            signal = signal_table(session, corpus)
        if signal is None:
            signal = replace(gaze_tokens(context, name).lexicon(), name=name)
            report.describe_gaze(corpus, None)
            gaze_signals.append(signal)
        else:
            signal = replace(signal, name=name)
        signals.append(signal)
    if parameters.vectors:
        with context.store.read() as session:
            path = vectors_path(session, parameters.vectors)
        words, values = read_vectors(path, _MAX_VECTORS)
        columns = [str(column) for column in range(values.shape[1])]
        signals.append(WordTable("features", "word vectors", columns, words, values).by_type())
    return signals, gaze_signals


def _with_gaze_shuffled(
    signals: Sequence[WordTable], gaze_signals: Sequence[WordTable], seed: int
) -> list[WordTable]:
    """Each gets another permutation, or two corpora of the same texts would stay paired."""
    return [
        shuffled_table(signal, seed + 2**32 * number) if signal in gaze_signals else signal
        for number, signal in enumerate(signals)
    ]


def _finding(title: str, over_none: ContrastRow, over_shuffled: ContrastRow) -> str:
    if reason := why_no_verdict(over_shuffled):
        verdict = reason.lower()
    elif is_gain(over_none) and is_gain(over_shuffled):
        verdict = "the gaze counted, though perhaps only for the length and frequency in it"
    else:
        verdict = "gaze did not clearly help in it"
    return (
        f"{title} of all signals changes accuracy by {in_points(over_none)}. Against the same with "
        f"gaze shuffled, it is {in_points(over_shuffled)}: {verdict}."
    )


def _add_retrieval(report: Report, signals: Sequence[WordTable], seed: int) -> None:
    reference, *smaller = sorted(signals, key=lambda signal: -len(signal.words))
    for signal in smaller:
        if len(set(signal.words) & set(reference.words)) < MIN_SHARED_WORDS:
            continue
        ranks = retrieval_ranks(reference, signal, seed)
        report.tables.setdefault("retrieval", []).append(
            {
                "signal": signal.name,
                "reference": reference.name,
                "words": len(ranks),
                "first": float((ranks == 1).mean()),
                "beaten": float(ranks.mean()),
            }
        )


def _add_neighbours_and_maps(
    report: Report, data: ExperimentData, spaces: Sequence[WordTable], seed: int
) -> None:
    """Both are of frequent words that have one tag throughout the training text."""
    training_words = list(map(word_type, data.forms(data.train)))
    tag_of = _unambiguous_tags(training_words, data.tags[data.train].tolist())
    words = [word for word in training_words if word in tag_of]
    nouns = [word for word in words if tag_of[word] == "NOUN"]
    for space in spaces:
        frequent_nouns = most_frequent_words(nouns, space, _NEIGHBOUR_NOUNS)
        for word, nearest, cosine in nearest_neighbours(space, frequent_nouns):
            report.tables.setdefault("neighbours", []).append(
                {"space": space.name, "word": word, "nearest": nearest, "cosine": cosine}
            )
        frequent_words = most_frequent_words(words, space, _MAP_WORDS)
        points = tsne_coordinates(space, frequent_words, seed).tolist()  # none for too few words
        for word, (x, y) in zip(frequent_words, points, strict=False):
            report.tables.setdefault("map", []).append(
                {"space": space.name, "word": word, "class": tag_of[word], "x": x, "y": y}
            )


def _unambiguous_tags(words: Sequence[str], tags: Sequence[int]) -> dict[str, str]:
    """The tag of each word that has only one, and is not punctuation."""
    tags_of: dict[str, set[str]] = {}
    for word, tag in zip(words, tags, strict=True):
        tags_of.setdefault(word, set()).add(COARSE_TAGS[tag])
    return {
        word: word_tags.pop()
        for word, word_tags in tags_of.items()
        if len(word_tags) == 1 and "." not in word_tags
    }
