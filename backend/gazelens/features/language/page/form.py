"""What the experiments' forms offer."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.features.language.params.options import language_data
from gazelens.features.language.params.signal_tables import has_signal
from gazelens.importing.statements import CORPUS_TAGS
from gazelens.jobs.forms import LaunchForm, Offer, corpora_where
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.annotations import annotators
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.word_tables import word_table_kinds


def _language_data(session: Session, role: str, fits: Callable[[Corpus], object]) -> Offer:
    entries = language_data(session).items()
    names = [name for name, entry in entries if CATALOGUE[entry].language_data == role]
    return {name: f"{name} (will be fetched)" for name in names} | corpora_where(session, fits)


def _treebanks(maps: Maps) -> Offer:
    def is_gold(corpus: Corpus) -> bool:
        return CORPUS_TAGS in annotators(maps.session, corpus.id, "syntax")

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


def experiment_form(form: LaunchForm) -> None:
    """Offers the corpora that can serve in each of the experiment's roles."""
    form.offer("treebank", _treebanks)
    form.offer("dictionary", _dictionaries)
    form.offer("signals", _signals)
    form.offer("other-corpus", _other_languages)
