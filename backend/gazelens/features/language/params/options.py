"""The parameters that the language experiments share, and what is checked before a launch."""

from typing import Annotated, Literal

from pydantic import Field
from sqlalchemy.orm import Session

from gazelens.catalogue.entries import CATALOGUE
from gazelens.errors import GazelensError
from gazelens.features.catalogue.params import AddCorpus, name_of_copy
from gazelens.jobs.context import Context
from gazelens.jobs.fields import titled
from gazelens.jobs.kind import Parameters, delegate, enqueue, require_children_done
from gazelens.saliency.maps import open_corpus
from gazelens.saliency.tokens import pooled_conditions
from gazelens.store.corpora.corpus import Corpus, corpus_row, find_corpus
from gazelens.store.corpora.word_tables import word_table_kinds
from gazelens.store.jobs.queue import named_corpora
from gazelens.training.fields import Seeds

Treebank = Annotated[
    str | None,
    Field(
        title="Treebank",
        description="Where the system is trained and tested; gaze carries over by word form. By "
        "default the gaze corpus itself, with its own annotation or else a tagger's.",
        json_schema_extra={"widget": "treebank"},
    ),
]
TagDictionary = Annotated[
    str | None,
    Field(
        title="Tag dictionary",
        description="A corpus that holds one. By default it is made from the training split.",
        json_schema_extra={"widget": "dictionary"},
    ),
]
Level = Annotated[
    Literal["type", "token"],
    Field(
        title="Gaze of a word",
        description="Each token's own gaze needs the gaze corpus itself as the treebank.",
        json_schema_extra=titled({"type": "the mean of its type", "token": "its own"})
        | {"advanced": True},
    ),
]
Iterations = Annotated[
    int,
    Field(
        ge=1, le=200, title="Iterations", description="Of EM.", json_schema_extra={"advanced": True}
    ),
]
MaxTokens = Annotated[
    int,
    Field(
        ge=100,
        le=10**7,
        title="Training tokens",
        description="At most. Each seed draws its own sentences.",
        json_schema_extra={"advanced": True},
    ),
]


def language_data(session: Session) -> dict[str, str]:
    """The catalogue's treebanks and dictionaries, by the name that the user's copy would have."""
    return {name_of_copy(session, n): n for n, entry in CATALOGUE.items() if entry.language_data}


def require_gaze(session: Session, name: str, condition: str | None) -> Corpus:
    corpus = open_corpus(session, name)
    if not corpus.measures:
        raise GazelensError(f"{name} has no gaze on its words. Choose a corpus that has.")
    pooled_conditions(corpus, condition)
    return corpus


def check_companion(session: Session, corpus: Corpus, name: str | None, role: str) -> None:
    """A treebank, dictionary or signal must be one, and in the language of the gaze."""
    if name is None:
        return
    entry = language_data(session).get(name)
    if entry and find_corpus(session, name, changing=False) is None:
        language, fits = CATALOGUE[entry].about.language, CATALOGUE[entry].language_data == role
    else:
        row = corpus_row(session, name, changing=False)
        language, fits = row.about["language"], True
        if role == "dictionary":
            fits = role in word_table_kinds(session).get(row.id, ())
        elif role == "treebank":
            fits = open_corpus(session, name).words > 0
    if not fits:
        raise GazelensError(f"{name} holds no {role}. Upload one into it, or choose another.")
    if language != corpus.about.language:
        raise GazelensError(
            f"The {role} {name} is in {language!r} and {corpus.name} in {corpus.about.language!r}, "
            "so their words would not meet. Choose another, or correct a corpus's language."
        )


class Experiment(Parameters):
    corpus: str = Field(
        title="Gaze corpus",
        description="The name of a corpus with gaze.",
        json_schema_extra={"widget": "corpus"},
    )
    condition: str | None = Field(
        None,
        title="Condition",
        description="By default, all first readings are pooled.",
        json_schema_extra={"advanced": True},
    )
    seed: Seeds = Field([1, 2, 3], description="Each system runs once with each.")

    def check(self, session: Session) -> None:
        self.seed = list(dict.fromkeys(self.seed))
        corpus, given = require_gaze(session, self.corpus, self.condition), self.model_dump()
        for role in ("treebank", "dictionary"):
            check_companion(session, corpus, given.get(role), role)
        if given.get("level") == "token" and given["treebank"] not in (None, self.corpus):
            raise GazelensError(
                f"Nobody read the tokens of {given['treebank']}, so they have no gaze of their "
                "own. Choose the level type, or leave the treebank out."
            )

    def prepare(self, context: Context) -> None:
        """Fetches what it names of the catalogue, and checks again."""
        require_children_done(context)
        named = named_corpora(context.job.parameters)
        delegate(
            context,
            lambda session, job: [
                enqueue(session, AddCorpus(corpus=name, entry=entry), job)
                for name, entry in language_data(session).items()
                if name in named and find_corpus(session, name, changing=False) is None
            ],
        )
        with context.store.read() as session:
            self.check(session)


class OnTreebank(Experiment):
    treebank: Treebank = None

    @property
    def on(self) -> str:
        return f"{self.treebank} with the gaze of " * bool(self.treebank) + self.corpus
