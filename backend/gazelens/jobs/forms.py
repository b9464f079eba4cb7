"""What a job's launch form starts with and offers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL, SUMMARY_MODEL
from gazelens.attribution.models.hub import ModelCard, TaskName, describe_model
from gazelens.errors import GazelensError
from gazelens.jobs.fields import FieldInfo
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import offered_models
from gazelens.store.corpora.corpus import Corpus, corpus_rows
from gazelens.store.runs.trained_models import TrainingNote, trained_models
from gazelens.store.schema import RunRow
from gazelens.tables import Json

Offer = dict[str, str]  # a control's options: value -> title
LANGUAGE_MODEL = "distilgpt2"  # for the methods that no model with a task has
_TASKS_OF_DEFAULTS: dict[str, TaskName] = {
    LANGUAGE_MODEL: "causal",
    QUESTION_MODEL: "span",
    SENTIMENT_MODEL: "classification",
    SUMMARY_MODEL: "seq2seq",
}


def corpora_where(session: Session, fits: Callable[[Corpus], object]) -> Offer:
    """The user's corpora for which `fits` is true."""
    corpora = (open_corpus(session, row.name) for row in corpus_rows(session))
    return {corpus.name: corpus.name for corpus in corpora if fits(corpus)}


def trained_models_where(fits: Callable[[TrainingNote], object]) -> Callable[[Maps], Offer]:
    """For `LaunchForm.offer`: the trained models for whose training note `fits` is true."""

    def offer(maps: Maps) -> Offer:
        notes = trained_models(maps.session).items()
        return {name: f"{note['family']} ({name})" for name, note in notes if fits(note)}

    return offer


def can_write(card: ModelCard) -> bool:
    """For `LaunchForm.offer_models`: an encoder-decoder can, and a causal model with a prompt."""
    return card.kind in ("writing", "prompted")


def _card_without_download(session: Session, name: str) -> ModelCard | None:
    """Enough of a card to tell which jobs a model suits. None for a hub model that is new here.

    It raises for a folder that holds no model to explain.
    """
    if name.startswith("models/") or Path(name).is_absolute():
        return describe_model(name, None, session.info["settings"].models)
    provenance = session.scalar(select(RunRow.provenance).filter_by(model=name).limit(1))
    task = (provenance or {}).get("task") or _TASKS_OF_DEFAULTS.get(name)
    return ModelCard(name, "", task, (), writes=task == "seq2seq") if task else None


@dataclass
class LaunchForm:
    """A form while it is put together. A job kind's `form` function changes it in place."""

    session: Session
    fields: Sequence[FieldInfo]
    given: Json  # the parameters in the address, or of the job that it starts from
    corpora: list[str]
    start: Json = field(default_factory=dict)  # the values that it opens with
    models: list[str] = field(default_factory=list)
    sources: dict[str, Offer] = field(default_factory=dict)  # by group
    offers: dict[str, Offer] = field(default_factory=dict)  # by widget
    suggestions: dict[str, Offer] = field(default_factory=dict)  # by field, each with a remark
    suggested_model: str = ""  # the one that it showed for another corpus; it stays if it can serve
    extras: dict[str, object] = field(default_factory=dict)  # for the kind's own template

    @cached_property
    def maps(self) -> Maps:
        """The chosen corpus's runs and sources, with no item loaded."""
        name = self.given.get("corpus") or self.corpora[0]
        return Maps(self.session, open_corpus(self.session, name), [])

    @property
    def random_weights(self) -> int | None:
        """The seed of a control, if the form starts with one."""
        seed = str(self.start.get("random_weights"))[:12]
        return int(seed) if seed.isdecimal() else None

    def offer(self, widget: str, find: Callable[[Maps], Offer]) -> None:
        """Give the fields with this widget their options. `find` is called only if there is one."""
        if any(field.widget == widget for field in self.fields):
            self.offers[widget] = find(self.maps)

    @property
    def usual_model(self) -> str:
        """The default model for the corpus's task."""
        return QUESTION_MODEL if self.maps.corpus.has_questions else SENTIMENT_MODEL

    def offer_models(
        self,
        runs: Sequence[Run],
        *defaults: str,
        serves: Callable[[ModelCard], bool] = lambda card: True,
    ) -> None:
        """Suggest the models of these runs, the newest first, and then the defaults.

        Unless it was given one, the form starts with the first that `serves` and suits the corpus.
        A causal model that serves only with a prompt gets that of its newest run.
        """
        newest_first = [run for run in reversed(runs) if run.has_model]
        names = [self.suggested_model, *(run.row.model for run in newest_first), *defaults]
        self.models = offered_models(self.session, filter(None, names))
        if "model" in self.given:
            return
        self.start["model"] = ""
        for name in self.models:
            if (values := self._values_to_serve(name, newest_first, serves)) is not None:
                self.start |= {"model": name, **values}
                return

    def _values_to_serve(
        self, name: str, runs: Sequence[Run], serves: Callable[[ModelCard], bool]
    ) -> Json | None:
        """What the form must start with for this model to serve, if anything. None if it cannot."""
        try:
            card = _card_without_download(self.session, name)
        except GazelensError:
            return None
        if card is None:
            return {}
        if card.task in ("span", "choice") and not self.maps.corpus.has_questions:
            return None
        if card.task != "causal":
            return {} if serves(card) else None
        if serves(replace(card, prompt=self.given.get("prompt"))):
            return {}
        for run in runs:
            prompt = run.row.provenance.get("prompt")
            if run.row.model == name and prompt and serves(replace(card, prompt=prompt)):
                return {"prompt": prompt, "answer": run.row.provenance.get("answers", [])}
        return None

    def default_sources(self, sources: Iterable[Source]) -> None:
        """Tick these sources, unless the form was given some."""
        self.start["source"] = self.start.get("source") or [str(source) for source in sources]
