"""What a job's launch form starts with and offers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sqlalchemy.orm import Session

from gazelens.jobs.fields import FieldInfo
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import Run
from gazelens.saliency.sources import Source
from gazelens.store.accounts.allowed_models import offered_models
from gazelens.store.corpora.corpus import Corpus, corpus_rows
from gazelens.store.runs.trained_models import TrainingNote, trained_models
from gazelens.tables import Json

Offer = dict[str, str]  # a control's options: value -> title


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

    def offer_models(self, runs: Sequence[Run], default: str) -> None:
        """Suggest the models of these runs, the newest first, and then the default."""
        used = [run.row.model for run in reversed(runs)]
        self.models = offered_models(self.session, [*used, default])
        self.start["model"] = self.given.get("model", next(iter(self.models), ""))

    def default_sources(self, sources: Iterable[Source]) -> None:
        """Tick these sources, unless the form was given some."""
        self.start["source"] = self.start.get("source") or [str(source) for source in sources]
