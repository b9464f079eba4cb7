"""What the user chooses for tagging and for segmenting."""

from typing import Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import CorpusName, Parameters
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import permitted_model

# The segmenter's weights fit this model alone.
ENCODER = "FacebookAI/roberta-base"
REVISION = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
SEGMENTER_TITLES = {"model": "Gazelens's segmenter", "punctuation": "a split at punctuation"}


class Tag(Parameters):
    kind = "tag"
    corpus: CorpusName

    def title(self) -> str:
        return f"Tag the words of {self.corpus}"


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
