"""A job kind: a parameter model and a function. Forms, the API and CLI options follow from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal, NoReturn

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError, explain_invalid
from gazelens.jobs.context import Context, Stopped
from gazelens.jobs.forms import LaunchForm
from gazelens.jobs.progress import JobPage
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.corpus import corpus_row, find_corpus
from gazelens.store.jobs import queue
from gazelens.store.runs.trained_models import inherit_privacy
from gazelens.store.schema import JobRow
from gazelens.wording import count

CorpusName = Annotated[
    str,
    Field(
        title="Corpus", description="The name of a corpus.", json_schema_extra={"widget": "corpus"}
    ),
]
ModelName = Annotated[
    str,
    Field(
        min_length=1,
        max_length=1000,
        title="Model",
        description="A Hugging Face id or a folder: a classifier, a question-answering model, "
        "a masked or causal language model, or an encoder-decoder.",
        json_schema_extra={"widget": "model"},
    ),
]
LabelMapping = Annotated[
    dict[str, str | None] | None,
    Field(
        title="Labels",
        description="What each of the model's labels means in the corpus. By default, as in "
        "its last run, or by their names. Labels such as LABEL_0 give no accuracy until mapped.",
        json_schema_extra={"widget": "label-map"},
    ),
]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Parameters(BaseModel):
    """The base of each job kind's parameters. `kind` is its name, and `queue` is cpu or gpu."""

    model_config = ConfigDict(extra="forbid")
    kind: ClassVar[str]
    queue: ClassVar[str] = "cpu"
    changes_corpus: ClassVar[bool] = False  # if so, only its owner or an admin may launch it

    def title(self) -> str:
        """The job's line in lists of jobs."""
        raise NotImplementedError

    def check(self, session: Session) -> None:
        """Refuse before launch what is sure to fail."""
        if "corpus" in type(self).model_fields:
            corpus_row(session, self.model_dump()["corpus"])


@dataclass(frozen=True)
class JobKind:
    """A feature's job. It has a form, a route, a command and a page.

    `run` names a function of (parameters, context) in the feature's `job` module, which the web
    process never imports. It is called again after a restart, and must skip what it has stored.
    """

    title: str
    description: str
    parameters: type[Parameters]
    run: str
    offered: bool = True  # False if it has a command of its own, or only other jobs start it
    paper: str = ""  # that a report cites; `papers.py` has its full reference
    form: Callable[[LaunchForm], None] | None = None  # fills in what only this kind needs
    page: JobPage | None = None  # the figures of its page, while it runs and afterwards
    template: str = ""  # of its result, under frontend/; by default FEATURE/KIND-result.html
    provenance_table: str = ""  # of its result: the page lists its first row among the settings
    folds_children: bool = False  # whether its page folds the list of its jobs once it is done
    reword: Callable[[str], str] | None = None  # its errors and log lines, as pages show them
    feature: str = ""  # set by the registry

    def template_of(self, part: Literal["result", "form", "settings", "outdated"]) -> str:
        """The template FEATURE/KIND-PART.html, which need not exist.

        `result` shows what the job left. `form` extends web/launch.html. On the job's page,
        `settings` and `outdated` replace web/job-settings.html and web/job-outdated.html.
        """
        if part == "result" and self.template:
            return self.template
        return f"features/{self.feature}/{self.parameters.kind}-{part}.html"


def enqueue(
    session: Session,
    parameters: Parameters,
    parent: JobRow | None = None,
    after: Sequence[JobRow] = (),
    priority: int = 0,
) -> JobRow:
    """Queue a job for the session's user, without checking its parameters.

    It starts once the jobs in `after` are done. A higher `priority` goes first.
    """
    job = _job_row(parameters, priority=priority, owner_id=access_of(session).user_id)
    job.parent_id = parent.id if parent else None
    queue.add_job(session, job, [prerequisite.id for prerequisite in after])
    link_corpus(session, job, parameters)
    return job


def _job_row(parameters: Parameters, **columns: Any) -> JobRow:
    return JobRow(
        kind=parameters.kind,
        title=parameters.title(),
        parameters=parameters.model_dump(mode="json"),
        queue=parameters.queue,
        **columns,
    )


def link_corpus(session: Session, job: JobRow, parameters: Parameters) -> None:
    """Record the job's corpora and those of its models: only who sees them all sees the job."""
    for name in queue.named_corpora(parameters.model_dump(include=set(queue.CORPUS_KEYS))):
        if corpus := find_corpus(session, name, parameters.changes_corpus):
            queue.add_inputs(session, job.id, [corpus.id])
    inherit_privacy(session, job.id, job.parameters)


def split(context: Context, parts: Sequence[tuple[Parameters, float]]) -> NoReturn:
    """Stop here and queue parts, each with its share (0 to 1) of the job's work.

    The job is run again after the last part.
    """
    with context.releasing() as (session, job):
        queue.split(session, job, [_job_row(part, share=share) for part, share in parts])
    raise Stopped


def delegate(context: Context, plan: Callable[[Session, JobRow], Sequence[JobRow]]) -> None:
    """`plan` queues children. If there are any, the job stops here and is run again after them."""
    with context.releasing() as (session, job):
        if children := plan(session, job):
            queue.wait_for(session, job, children)
    if children:
        raise Stopped


def require_children_done(context: Context) -> None:
    """Raise if one of the jobs that this job queued has failed or was cancelled."""
    with context.store.read() as session:
        children = queue.family(session, context.job)[1:]
    unfinished = [child for child in children if child.status != "done"]
    if unfinished:
        failed = [child for child in unfinished if child.status == "failed"]
        first = (failed or unfinished)[0]
        raise GazelensError(
            f"{len(unfinished):,} of its {count(len(children), 'job')} did not finish. "
            f"{first.title}: {first.error or 'Cancelled.'} A retry repeats only those; a new "
            "launch reuses the others."
        )


def parse_parameters(kind: JobKind, values: object) -> Parameters:
    """Validate a mapping as this kind's parameters. The error is written for the user."""
    try:
        return kind.parameters.model_validate(values)
    except ValidationError as error:
        raise GazelensError(explain_invalid(error.errors())) from None
