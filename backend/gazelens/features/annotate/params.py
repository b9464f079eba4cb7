"""What the user chooses for tagging and for segmenting."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, NoTagger
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import CorpusName, Parameters
from gazelens.saliency.maps import open_corpus
from gazelens.settings import Settings
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.annotations import annotated_texts
from gazelens.store.corpora.items import ids_by_key
from gazelens.store.schema import TextRow
from gazelens.tables import Json

# The segmenter's weights fit this model alone.
ENCODER = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
SEGMENTER_TITLES = {"model": "Gazelens's segmenter", "punctuation": "a split at punctuation"}


def _spacy_meta(model: str) -> Json | None:
    """The meta.json of a spaCy package or folder, without loading spaCy. None if it is not here."""
    with suppress(OSError, ValueError, ImportError):
        spec = find_spec(model) if model.isidentifier() else None
        folder = Path(spec.origin).parent if spec and spec.origin else Path(model)
        return {**json.loads((folder / "meta.json").read_bytes())}
    return None


def require_tagger(settings: Settings, language: str) -> bool:
    """Raise if `find_tagger` would find none for the language. Says whether it may also parse.

    Workers are taken to have these settings. A model that is not here may be installed on them.
    """
    if settings.spacy_model:
        meta = _spacy_meta(settings.spacy_model)
        if meta is None:
            return True
        if meta.get("lang") == language:
            return "parser" in meta.get("pipeline", ["parser"])
    if language == "en":
        return False  # HanTa
    raise NoTagger(
        f"No part-of-speech tagger is set for the language {language!r}. Install one of spaCy's "
        "models for it (https://spacy.io/models), set GAZELENS_SPACY_MODEL to its package name or "
        "folder, and start Gazelens again. Or import a CoNLL-U file of the texts."
    )


class Tag(Parameters):
    kind = "tag"
    corpus: CorpusName

    def title(self) -> str:
        return f"Tag the words of {self.corpus}"

    def check(self, session: Session) -> None:
        corpus = open_corpus(session, self.corpus)
        imported = annotated_texts(session, corpus.id, "pos", imported_only=True)
        if ids_by_key(session, TextRow, corpus.id).keys() - imported:
            require_tagger(session.info["settings"], corpus.about.language)


class Segment(Parameters):
    kind = "segment"
    queue = "gpu"
    corpus: CorpusName
    by: Literal["model", "punctuation"] = Field(
        "model",
        title="Segmenter",
        description="The model is for English, and downloads RoBERTa (500 MB). A split at "
        "punctuation suits any language, but finds far fewer of the true boundaries.",
        json_schema_extra=titled(SEGMENTER_TITLES),
    )

    def title(self) -> str:
        return f"Find the discourse units of {self.corpus}"

    def check(self, session: Session) -> None:
        language = open_corpus(session, self.corpus).about.language
        if self.by == "model" and language != "en":
            raise GazelensError(
                f"The segmenter knows only English, and {self.corpus} is in {language!r}. Upload "
                "your own discourse units, or split at punctuation."
            )
        if self.by == "model":
            permitted_model(session, ENCODER)
