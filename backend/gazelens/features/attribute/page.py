"""The form that launches a run."""

from dataclasses import replace

from typing_extensions import TypedDict

from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.defaults import SUMMARY_MODEL
from gazelens.attribution.models.fit import offered_methods
from gazelens.attribution.models.hub import ModelCard
from gazelens.jobs.forms import LANGUAGE_MODEL, LaunchForm, can_write
from gazelens.saliency.maps import Maps
from gazelens.saliency.writings import has_writers, writing_runs
from gazelens.store.corpora.items import item_sizes, load_items
from gazelens.store.runs.outputs import has_references
from gazelens.text.words import Item

_SAMPLES = 3
_MAX_SAMPLE_WORDS = 600  # that POST /api/v1/explain takes


class Sample(TypedDict):
    """An item on which the form's settings can be tried."""

    key: str
    text: str
    spans: list[list[int]]  # of its words, in characters
    question: str | None
    choices: list[str]
    answers: list[str]  # its labels, or else its marked answers


def attribute_form(form: LaunchForm) -> None:
    """Starts with a model that has the given method, and finds items to try it on.

    Where texts were written on the corpus, a model that writes comes first.
    """
    maps, method, must_write = form.maps, form.given.get("method"), form.given.get("decoding")

    def serves(card: ModelCard) -> bool:
        if must_write and not can_write(card):
            return False
        card = replace(card, writes=True) if must_write else card
        return method not in METHODS or method in offered_methods(card)

    if must_write or has_writers(maps) or has_references(maps.session, maps.corpus.id):
        runs, default = writing_runs(maps), SUMMARY_MODEL
    else:
        runs, default = list(maps.runs), form.usual_model
    form.offer_models(runs, default, form.usual_model, LANGUAGE_MODEL, serves=serves)
    form.extras["samples"] = [_sample(item) for item in _sample_items(maps)]


def _sample_items(maps: Maps) -> list[Item]:
    """A short, a middling and a long item: those at the quartiles of length."""
    sizes = item_sizes(maps.session, maps.corpus.id)
    keys = [key for key, words in sizes if 0 < words <= _MAX_SAMPLE_WORDS]
    if len(keys) > _SAMPLES:
        keys = [keys[len(keys) * part // (_SAMPLES + 1)] for part in range(1, _SAMPLES + 1)]
    return load_items(maps.session, maps.corpus.id, keys)


def _sample(item: Item) -> Sample:
    marked = [item.text.content[start:end] for start, end in item.answer_spans]
    return {
        "key": item.key,
        "text": item.text.content,
        "spans": item.text.spans.tolist(),
        "question": item.question,
        "choices": list(item.choices),
        "answers": list(item.labels) or marked,
    }
