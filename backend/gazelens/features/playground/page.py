"""What the playground's page starts with. Its scripts do the rest through the JSON API."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from gazelens.attribution.models.hub import KIND_TITLES
from gazelens.errors import GazelensError
from gazelens.features.playground.params import MAX_CHARACTERS, MAX_WORDS
from gazelens.features.playground.view.reading import surprisal_runs
from gazelens.features.playground.view.settings import settings_of
from gazelens.saliency.choices import Choices
from gazelens.saliency.gaze_titles import gaze_marks, gaze_title
from gazelens.saliency.layers import one_item
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import offered_models
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.packing import plain
from gazelens.store.runs.outputs import has_references
from gazelens.tables import Json, TemplateValues

EXAMPLE = "The plot is predictable, but the two leads are so charming that I forgave it everything."
_LANGUAGE_MODEL = "distilgpt2"
# One of each kind, each small enough to answer at once on a laptop.
_SMALL_MODELS = (SENTIMENT_MODEL, QUESTION_MODEL, _LANGUAGE_MODEL, "google-t5/t5-small")


class CorpusOption(TypedDict):
    """A corpus to run on, and to predict reading from if it has measures."""

    name: str
    title: str
    measures: list[tuple[str, str]]  # source and title, the default first


class MeasuredMap(TypedDict):
    """A gaze measure on one item."""

    source: str
    title: str
    unit: str
    signed: bool
    values: list[float]


class Original(TypedDict):
    """The corpus's item that was opened."""

    corpus: str
    item: str
    text: str
    spans: list[list[int]]
    question: str
    choices: Sequence[str]
    gaze: list[MeasuredMap]  # the chosen one first


def playground_page(
    session: Session, corpus: str, item: str, question: str, choices: Choices
) -> TemplateValues:
    """With `corpus` and `item`, the page opens on that text, with the run that `choices` name."""
    corpora = [Maps(session, open_corpus(session, row.name), []) for row in corpus_rows(session)]
    corpora.sort(key=_rank_for_predicting)
    maps = Maps(session, open_corpus(session, corpus)) if corpus else None
    original = _original(one_item(maps, item), choices) if maps and item else None
    settings, notices = _run_settings(maps, choices) if maps and choices.run else ({}, [])
    used = [run.row.model for listed in corpora for run in listed.runs if run.has_model]
    # The models in the data folder are offered anyway, and only while they exist.
    models = offered_models(
        session, [*_SMALL_MODELS, *(name for name in used if not name.startswith("models/"))]
    )
    has_question = question or (original and original["question"])
    default = (
        QUESTION_MODEL if has_question and QUESTION_MODEL in models else next(iter(models), "")
    )
    start = {
        "example": EXAMPLE,
        "limits": {"characters": MAX_CHARACTERS, "words": MAX_WORDS},
        "models": models,
        "languageModel": _LANGUAGE_MODEL if _LANGUAGE_MODEL in models else None,
        "methods": {name: {"title": m.title, "options": m.options} for name, m in METHODS.items()},
        "kinds": KIND_TITLES,
        "corpora": [_corpus_option(listed) for listed in corpora],
        "settings": {"model": default, "method": "gradient", **settings},
        "original": original,
    }
    values = {"start": plain(start), "notices": notices, "original": original}
    return {**values, "corpus": maps.corpus} if maps else values


def _rank_for_predicting(maps: Maps) -> tuple[bool, ...]:
    """First come corpora with real reading, in the example's language, and with surprisal."""
    corpus = maps.corpus
    is_english = corpus.about.language == "en"
    return not corpus.measures, bool(gaze_marks(corpus)), not is_english, not surprisal_runs(maps)


def _gaze_sources(maps: Maps) -> list[Source]:
    return sorted(maps.gaze_sources(), key=lambda source: source.name != "total_time")


def _corpus_option(maps: Maps) -> CorpusOption:
    corpus = maps.corpus
    measures = [(str(source), gaze_title(corpus, source)) for source in _gaze_sources(maps)]
    return {"name": corpus.name, "title": corpus.about.title, "measures": measures}


def _original(maps: Maps, choices: Choices) -> Original:
    (item,) = maps.items
    sources = _gaze_sources(maps)
    if choices.gaze or (sources and choices.condition):
        sources.insert(0, choices.applied(maps, Source.parse(choices.gaze or str(sources[0]))))
    measured = [maps.get(source) for source in dict.fromkeys(sources) if source.kind == "gaze"]
    return {
        "corpus": maps.corpus.name,
        "item": item.key,
        "text": item.text.content,
        "spans": item.text.spans.tolist(),
        "question": item.question or "",
        "choices": item.choices,
        "gaze": [
            {
                "source": str(gaze.source),
                "title": gaze.title,
                "unit": gaze.unit,
                "signed": gaze.signed,
                "values": gaze.values.tolist(),
            }
            for gaze in measured
            if not np.isnan(gaze.values).all()  # as in a condition that the item is not in
        ],
    }


def _run_settings(maps: Maps, choices: Choices) -> tuple[Json, list[str]]:
    """The chosen run's settings, and a notice for each way in which its map will differ."""
    try:
        source = choices.applied(maps, Source.parse(choices.run or ""))
        if source.kind != "run":
            return {}, []
        run, pieces, layer, head = maps.run_selection(source)
        if not run.has_model:
            raise GazelensError("Its model is not here to be loaded.")
        settings = settings_of(maps.session, run)
    except GazelensError as error:
        return {}, [f"That run's settings cannot be used, so these are the usual ones. {error}"]
    if layer:
        settings["layer"] = layer
    if head:
        settings["head"] = head
    if pieces != "sum":
        settings["pieces"] = pieces
    notices = []
    if settings.get("target") == "gold":
        del settings["target"]
        notices.append("The run explained the right answer. Here it is the model's own.")
    if run.decoding == "forced":
        notices.append("The run followed people's texts. Here the model writes its own.")
    elif run.decoding and "length" not in settings and has_references(maps.session, maps.corpus.id):
        notices.append("The run wrote as much as the references. Here it may write another text.")
    return settings, notices
