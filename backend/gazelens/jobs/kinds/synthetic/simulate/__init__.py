"""Have a model of scanpaths read a corpus's texts, into a new corpus of simulated readers."""

from pydantic import Field, field_validator
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.jobs.context import Context
from gazelens.jobs.kind import JobKind, Parameters
from gazelens.jobs.kinds.import_files import check_corpus_name
from gazelens.jobs.kinds.synthetic.simulate.privacy import owner_of_copy
from gazelens.store.corpora import corpus_row, name_is_taken, require_free_name
from gazelens.store.models import permitted_model
from gazelens.store.results import Result
from gazelens.store.schema import Json
from gazelens.store.trained import training_note
from gazelens.views.maps import open_corpus

_MOST_WORDS = 5_000_000  # read by all readers together; their trials are stored in one go


class Simulate(Parameters):
    kind = "simulate"
    queue = "gpu"
    corpus: str = Field(
        title="Corpus",
        description="Its texts are read. It needs no gaze, and it stays as it is.",
        json_schema_extra={"widget": "corpus"},
    )
    model: str = Field(
        min_length=1,
        max_length=1000,
        title="Model of scanpaths",
        description="One that the job scanpath-model trained, as models/NAME.",
        json_schema_extra={"widget": "scanpath-model"},
    )
    readers: int = Field(
        10, ge=1, le=200, title="Readers", description="Each of them reads every item once."
    )
    name: str | None = Field(
        None,
        title="New corpus",
        description="The name of the copy that holds the simulated readers. By default, the "
        "corpus's with -simulated.",
    )
    seed: int = Field(1, ge=0, lt=2**32, title="Seed", json_schema_extra={"advanced": True})

    @field_validator("name")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        return check_corpus_name(name) if name else None

    def title(self) -> str:
        return f"Simulate readers of {self.corpus}"

    def note(self, session: Session) -> Json:
        note = training_note(session.info["settings"], permitted_model(session, self.model))
        if note is None or note.get("run_with") != self.kind:
            raise GazelensError(
                f"There is no model of scanpaths named {self.model}. Train one with the job "
                "scanpath-model; the models page then lists it."
            )
        return note

    def new_name(self, session: Session) -> str:
        if self.name:
            require_free_name(session, self.name)
            return self.name
        name, number = f"{self.corpus[:64]}-simulated", 1
        while name_is_taken(session, name):
            number += 1
            name = f"{self.corpus[:64]}-simulated-{number}"
        return name

    def check(self, session: Session) -> None:
        corpus, self.model = open_corpus(session, self.corpus), self.model.strip()
        owner_of_copy(session, corpus_row(session, self.corpus), self.note(session))
        self.new_name(session)
        if not corpus.words:
            raise GazelensError(f"{self.corpus} has no words to read. Choose another corpus.")
        if corpus.words * self.readers > _MOST_WORDS:
            raise GazelensError(
                f"{self.corpus} has {corpus.words:,} words, and all readers together can read "
                f"{_MOST_WORDS:,}. Choose fewer readers or a smaller corpus."
            )


def run(parameters: Simulate, context: Context) -> Result:
    context.say("Loading the model")

    from gazelens.jobs.kinds.synthetic.simulate.work import simulate

    return simulate(parameters, context)


KIND = JobKind(
    "Simulate readers",
    "A model of scanpaths reads a corpus's texts. Its readers go into a new corpus, marked as "
    "simulated, with fixations in order and no durations.",
    Simulate,
    run,
)
