"""Gaze, typing, speech and word vectors in one space, for inducing tags or chunks."""

from dataclasses import replace
from functools import partial

import numpy as np

from gazelens.features.language.job.fits import Fits, Outcome
from gazelens.features.language.job.induction import Induction
from gazelens.features.language.job.setting import Setting, gaze_tokens, mixed_up, set_up
from gazelens.features.language.params import METHODS, CombineSignals
from gazelens.features.language.params.signal_tables import signal_table
from gazelens.features.language.view import SYSTEMS, Report, is_gain, points, why_no_verdict
from gazelens.formats.annotations.vectors import read_vectors
from gazelens.jobs.context import Context
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import vectors_path
from gazelens.store.jobs.results import Result
from gazelens.tables import Json
from gazelens.text.word_tables import COARSE_TAGS, WordTable, word_type

_MOST_VECTORS, _MAPPED, _NOUNS = 100_000, 200, 15
_COMBINED = "Accuracy with the other signals"


def _others(
    parameters: CombineSignals, context: Context, report: Report
) -> tuple[list[WordTable], list[WordTable]]:
    """The other signals, and those of them that are gaze."""
    tables, gazes = [], []
    for name in parameters.signal:
        with context.store.read() as session:
            report.use(corpus := open_corpus(session, name))
            table = signal_table(session, corpus)
        tables.append(replace(table or gaze_tokens(context, name).lexicon(), name=name))
        if table is None:
            report.describe_gaze(corpus, None)
            gazes.append(tables[-1])
    with context.store.read() as session:
        path = parameters.vectors and vectors_path(session, parameters.vectors)
    if path:
        words, values = read_vectors(path, _MOST_VECTORS)
        columns = list(map(str, range(values.shape[1])))
        tables.append(WordTable("features", "word vectors", columns, words, values).by_type())
    return tables, gazes


def combine_signals(parameters: CombineSignals, context: Context) -> Result:
    from gazelens.features.language.compute.combining import combine

    parameters.prepare(context)
    report, chunks = Report(), parameters.task == "chunks"
    names = (parameters.corpus, parameters.treebank, parameters.dictionary)
    setting = set_up(context, report, names, "chunks" if chunks else "tags", parameters.condition)
    report.describe_features(setting.lexicon.columns)
    gaze, (others, other_gaze) = setting.lexicon, _others(parameters, context, report)
    for table in others:
        report.fact(f"{table.name}, {len(table.columns)} features", setting.coverage(table))
    joined = {method: combine([gaze, *others], method) for method in parameters.method}
    inputs = [*setting.inputs, report.inputs, [np.nansum(table.values) for table in others]]
    fits = Fits(context, parameters.seed, len(SYSTEMS) + len(others) + 2 * len(joined), inputs)
    iterations = parameters.iterations or (48 if chunks else 30)
    induction = Induction(
        setting, setting.dictionary, iterations, parameters.max_tokens, fits.tick, chunks
    )

    def with_shuffled_gaze(method: str, seed: int) -> Outcome:
        # Each by another permutation, or two corpora of the same texts would stay paired.
        rest = [
            mixed_up(table, seed + 2**32 * place) if table in other_gaze else table
            for place, table in enumerate(others, 1)
        ]
        space = combine([mixed_up(gaze, seed), *rest], method)
        return induction.fit(setting.carried(space), seed)

    five = fits.by_seed(SYSTEMS, lambda name, seed: induction.fit(setting.extra(name, seed), seed))
    report.compare("Accuracy", {name: setting.scores(own) for name, own in five.items()})
    scores = {SYSTEMS["none"]: (none := setting.scores(five["none"]))}
    for table in others:
        title, fit = f"Only {table.name}", partial(induction.fit, setting.carried(table))
        scores[title] = setting.scores(fits.over_seeds(title, fit))
    for method, space in joined.items():
        title, control = METHODS[method], f"{METHODS[method]}, gaze shuffled"
        fit = partial(induction.fit, setting.carried(space))
        scores[title] = own = setting.scores(fits.over_seeds(title, fit))
        scores[control] = setting.scores(
            fits.over_seeds(control, partial(with_shuffled_gaze, method))
        )
        gain = report.contrast(_COMBINED, f"{title} minus no extra features", own, none)
        real = report.contrast(_COMBINED, f"{title} minus gaze shuffled", own, scores[control])
        report.conclude(partial(_finding, title, gain, real))
    report.systems(_COMBINED, scores, {title: title for title in scores})
    context.say("Drawing the spaces")
    _retrieval(report, [gaze, *others], parameters.seed[0])
    spaces = [gaze, *others, *(replace(space, name=METHODS[m]) for m, space in joined.items())]
    for space in spaces:
        _views(report, setting, space, parameters.seed[0])
    return report.result()


def _finding(title: str, gain: Json, real: Json) -> str:
    verdict = why_no_verdict(real).lower() or "gaze did not clearly help in it"
    if is_gain(gain) and is_gain(real) and not why_no_verdict(real):
        verdict = "the gaze counted, though perhaps only for the length and frequency in it"
    return (
        f"{title} of all signals changes accuracy by {points(gain)}. Against the same with gaze "
        f"shuffled, it is {points(real)}: {verdict}."
    )


def _retrieval(report: Report, signals: list[WordTable], seed: int) -> None:
    from gazelens.features.language.compute.combining import FEWEST_SHARED, retrieval

    reference, *rest = sorted(signals, key=lambda signal: -len(signal.words))
    for signal in rest:
        if len(set(signal.words) & set(reference.words)) >= FEWEST_SHARED:
            ranks = retrieval(reference, signal, seed)
            row = {"signal": signal.name, "reference": reference.name, "words": len(ranks)}
            report.add("retrieval", row | {"first": (ranks == 1).mean(), "beaten": ranks.mean()})


def _views(report: Report, setting: Setting, space: WordTable, seed: int) -> None:
    """Of frequent words that have one tag throughout the training text."""
    from gazelens.features.language.compute.combining import frequent, nearest, two_dimensions

    words = list(map(word_type, setting.forms(setting.train)))
    tags: dict[str, str] = {}
    for word, tag in zip(words, setting.tags[setting.train].tolist(), strict=True):
        tags[word] = (
            COARSE_TAGS[tag] if tags.get(word, COARSE_TAGS[tag]) == COARSE_TAGS[tag] else "."
        )
    nouns = frequent([word for word in words if tags[word] == "NOUN"], space, _NOUNS)
    for word, other, cosine in nearest(space, nouns):
        report.add(
            "neighbours", {"space": space.name, "word": word, "nearest": other, "cosine": cosine}
        )
    mapped = frequent([word for word in words if tags[word] != "."], space, _MAPPED)
    for word, (x, y) in zip(mapped, two_dimensions(space, mapped, seed).tolist(), strict=False):
        report.add("map", {"space": space.name, "word": word, "class": tags[word], "x": x, "y": y})
