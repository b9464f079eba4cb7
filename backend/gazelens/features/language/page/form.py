"""The corpora that an experiment's form offers as a treebank, dictionary, signal or language."""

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


def experiment_form(form: LaunchForm) -> None:
    """Offers the corpora that can serve in each of the experiment's roles."""
    form.offer("treebank", _treebanks)
    form.offer("dictionary", _dictionaries)
    form.offer("signals", _signals)
    form.offer("other-corpus", _other_languages)


def _treebanks(maps: Maps) -> Offer:
    def has_gold_annotation(corpus: Corpus) -> bool:
        return CORPUS_TAGS in annotators(maps.session, corpus.id, "syntax")

    treebanks = _in_role(maps.session, "treebank", has_gold_annotation)
    return {"": "The gaze corpus itself"} | treebanks


def _dictionaries(maps: Maps) -> Offer:
    table_kinds = word_table_kinds(maps.session)

    def has_dictionary(corpus: Corpus) -> bool:
        return "dictionary" in table_kinds.get(corpus.id, ())

    dictionaries = _in_role(maps.session, "dictionary", has_dictionary)
    return {"": "Made from the training split"} | dictionaries


def _in_role(session: Session, role: str, is_suitable: Callable[[Corpus], bool]) -> Offer:
    """The catalogue's entries for this role, and the user's suitable corpora."""
    in_catalogue = {
        name: f"{name} (will be fetched)"
        for name, entry in language_data(session).items()
        if CATALOGUE[entry].language_data == role
    }
    return in_catalogue | corpora_where(session, is_suitable)


def _signals(maps: Maps) -> Offer:
    def is_signal(corpus: Corpus) -> bool:
        if corpus.about.language != maps.corpus.about.language:
            return False
        is_other_gaze = bool(corpus.measures) and corpus.id != maps.corpus.id
        return is_other_gaze or has_signal(maps.session, corpus.id)

    return corpora_where(maps.session, is_signal)


def _other_languages(maps: Maps) -> Offer:
    def has_foreign_gaze(corpus: Corpus) -> bool:
        return bool(corpus.measures) and corpus.about.language != maps.corpus.about.language

    return corpora_where(maps.session, has_foreign_gaze)
