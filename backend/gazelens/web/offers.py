"""What a launch form offers for a field, by the field's widget: values, each with its title."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.jobs.kinds.language.options import language_data
from gazelens.jobs.kinds.train.data import catalogue_data
from gazelens.store.annotations import OWN_TAGS, annotators
from gazelens.store.corpora import Corpus, corpus_rows
from gazelens.store.schema import Json
from gazelens.store.trained import trained_models
from gazelens.store.word_tables import word_table_kinds
from gazelens.text.baselines import BASELINES
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.signals import has_signal
from gazelens.views.sources import baseline

Offer = dict[str, str]


def corpora_where(session: Session, fits: Callable[[Corpus], object]) -> Offer:
    corpora = (open_corpus(session, row.name) for row in corpus_rows(session))
    return {corpus.name: corpus.name for corpus in corpora if fits(corpus)}


def training_data(session: Session) -> Offer:
    fetched = {name: f"{name} (will be fetched)" for name in catalogue_data(session)}
    return fetched | corpora_where(session, lambda corpus: corpus.labels or corpus.has_questions)


def _language_data(session: Session, role: str, fits: Callable[[Corpus], object]) -> Offer:
    entries = language_data(session).items()
    names = [name for name, entry in entries if CATALOGUE[entry].language_data == role]
    return {name: f"{name} (will be fetched)" for name in names} | corpora_where(session, fits)


def _treebanks(maps: Maps) -> Offer:
    def is_gold(corpus: Corpus) -> bool:
        return OWN_TAGS in annotators(maps.session, corpus.id, "syntax")

    return {"": "The gaze corpus itself"} | _language_data(maps.session, "treebank", is_gold)


def _dictionaries(maps: Maps) -> Offer:
    kinds = word_table_kinds(maps.session)
    own = _language_data(maps.session, "dictionary", lambda c: "dictionary" in kinds.get(c.id, ()))
    return {"": "Made from the training split"} | own


def _signals(maps: Maps) -> Offer:
    def fits(corpus: Corpus) -> bool:
        is_other_gaze = bool(corpus.measures) and corpus.id != maps.corpus.id
        alike = corpus.about.language == maps.corpus.about.language
        return alike and (is_other_gaze or has_signal(maps.session, corpus.id))

    return corpora_where(maps.session, fits)


def _other_languages(maps: Maps) -> Offer:
    language = maps.corpus.about.language
    return corpora_where(maps.session, lambda c: c.measures and c.about.language != language)


def _predictors(maps: Maps) -> Offer:
    sources = [
        *maps.run_sources(),
        *(baseline(n) for n in BASELINES if n in ("position", "random")),
    ]
    return {str(source): maps.get(source).title for source in sources}


def _trained(fits: Callable[[Json], object]) -> Callable[[Maps], Offer]:
    def offer(maps: Maps) -> Offer:
        notes = trained_models(maps.session).items()
        return {name: f"{note['family']} ({name})" for name, note in notes if fits(note)}

    return offer


OFFERS: dict[str, Callable[[Maps], Offer]] = {
    "training-data": lambda maps: {
        name: title
        for name, title in training_data(maps.session).items()
        if name != maps.corpus.name
    },
    "treebank": _treebanks,
    "dictionary": _dictionaries,
    "signals": _signals,
    "other-corpus": _other_languages,
    "predictors": _predictors,
    "scanpath-model": _trained(lambda note: note.get("run_with") == "simulate"),
    "misreading-model": _trained(lambda note: note.get("run_with") == "misreading-risk"),
    "tuned-model": _trained(lambda note: "preference" in note),
}
