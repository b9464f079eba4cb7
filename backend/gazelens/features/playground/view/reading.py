"""How people would read a text, predicted from a corpus's readers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazelens.attribution.models.hub import short_name
from gazelens.errors import GazelensError, NotFound
from gazelens.features.playground.compute import ReadingModel, Regression, fit_reading
from gazelens.features.playground.params import Explain, PredictReading
from gazelens.features.playground.view.explanation import Word, word_rows
from gazelens.features.playground.view.settings import settings_of
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import Source, baseline
from gazelens.tables import Statistic
from gazelens.text.baselines import BASELINES
from gazelens.text.languages import UNDETERMINED, identify_languages, word_list
from gazelens.text.words import Text


class HeldOutAccuracy(TypedDict):
    """By cross-validation, with whole texts in each fold."""

    r_squared: Statistic
    spearman: Statistic  # the mean within an item
    folds: int
    texts: int
    words: int


class PredictedReading(TypedDict):
    """A gaze measure for each word, predicted and not measured."""

    predicted: Literal[True]
    corpus: str
    gaze: str
    title: str  # the measure's
    unit: str
    signed: bool
    words: list[Word]
    predictors: list[str]  # of length, frequency and surprisal
    coefficients: dict[str, float]  # the intercept, and per character, negated Zipf and bit
    surprisal_run: str | None  # null if surprisal is not among the predictors
    surprisal_model: str | None
    has_surprisal_run: bool  # whether the corpus has one, even if it could not be used
    accuracy: HeldOutAccuracy
    warnings: list[str]


@dataclass(frozen=True)
class Surprisal:
    """A corpus's surprisal run, and the request that gives the same for the typed text."""

    run_id: str
    revision: str
    request: Explain


def surprisal_runs(maps: Maps) -> list[Run]:
    """Those that could be repeated on a new text, oldest first."""
    return [run for run in maps.runs if run.is_surprisal and run.has_model and not run.is_control]


def newest_surprisal(maps: Maps, asked: PredictReading) -> Surprisal | None:
    """None if the corpus has no such run. Raises if the user may not load its model."""
    if not (runs := surprisal_runs(maps)):
        return None
    run = runs[-1]
    request = Explain(text=asked.text, spans=asked.spans, **settings_of(maps.session, run))
    return Surprisal(run.id, run.row.provenance["revision"], request)


def chosen_gaze(maps: Maps, asked: PredictReading) -> SaliencyMap:
    """The measure to predict. Raises if the corpus lacks it."""
    gaze = Choices.parsed({"gaze": asked.gaze}).reference(maps)
    if gaze.source.kind != "gaze":
        raise GazelensError(f"{gaze.source} is no gaze measure. Give one such as gaze:total_time.")
    return gaze


def predicted_reading(
    maps: Maps,
    asked: PredictReading,
    surprisal: tuple[str, Sequence[Statistic]] | None,
    warnings: Sequence[str] = (),
) -> PredictedReading:
    """`surprisal` is a run's id, and each typed word's bits by that run's model and options."""
    gaze, text, language = chosen_gaze(maps, asked), asked.split_text(), maps.corpus.about.language
    names = ["length", "frequency"] if word_list(language) else ["length"]
    sources = [baseline(name) for name in names]
    columns = [BASELINES[name].values(text, language, 0) for name in names]
    run = None
    if surprisal:
        run = maps.run(surprisal[0])
        names.append("surprisal")
        sources.append(Source("run", run.id))
        columns.append(np.array(surprisal[1], dtype=float))

    def fit() -> ReadingModel:
        predictors = np.column_stack([maps.get(source).values for source in sources])
        return fit_reading(predictors, gaze.values, maps.rows, maps.texts)

    model = maps.cached(("predicted reading", gaze.source, *sources), fit)
    regression = _regression_for(maps, model, asked.item)
    coefficients = zip(["intercept", *names], regression.coefficients.tolist(), strict=True)
    return {
        "predicted": True,
        "corpus": maps.corpus.name,
        "gaze": str(gaze.source),
        "title": gaze.title,
        "unit": gaze.unit,
        "signed": gaze.signed,
        "words": word_rows(text, regression.predict(np.column_stack(columns))),
        "predictors": names,
        "coefficients": dict(coefficients),
        "surprisal_run": run.id if run else None,
        "surprisal_model": short_name(run.row.model) if run else None,
        "has_surprisal_run": bool(surprisal_runs(maps)),
        "accuracy": {
            "r_squared": model.r_squared,
            "spearman": model.spearman,
            "folds": len(model.without_fold),
            "texts": len(model.text_numbers),
            "words": model.words,
        },
        "warnings": [*warnings, *_language_warnings(text, language)],
    }


def _regression_for(maps: Maps, model: ReadingModel, item: str | None) -> Regression:
    if item is None:
        return model.on_all_texts
    if item not in maps.outline.keys:
        raise NotFound(f"{maps.corpus.name} has no item {item!r}.")
    return model.without_text(maps.texts[maps.outline.keys.index(item)])


def _language_warnings(text: Text, language: str) -> list[str]:
    warnings = []
    if not word_list(language):
        warnings.append("There are no word frequencies for this corpus's language.")
    if language == UNDETERMINED:
        return warnings
    for found in identify_languages([text.content]):
        # Some languages have two codes, as Norwegian does, which share a word list.
        if (word_list(found) or found) != (word_list(language) or language):
            warnings.append(
                f"This text seems to be in another language ({found}) than the corpus "
                f"({language}). If so, the prediction and its accuracy do not hold for it."
            )
    return warnings
