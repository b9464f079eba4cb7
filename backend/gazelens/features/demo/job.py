"""The first-start demo: real gaze and real models, as ordinary jobs.

They rank below every job that a user launches, and the cheap ones come first.
"""

from collections.abc import Sequence

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from gazelens.attribution.models.hub import describe_model
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import download
from gazelens.errors import GazelensError, Unreachable
from gazelens.features.ablation.params import Ablation
from gazelens.features.attribute.params import Attribute
from gazelens.features.catalogue.params import AddCorpus
from gazelens.features.demo.params import (
    CORPUS,
    EXTRAS_PRIORITY,
    FIRST_PRIORITY,
    LAST_PRIORITY,
    SLOW_PRIORITY,
    Demo,
    DemoExtras,
)
from gazelens.features.rouge.params import MacroAblation
from gazelens.jobs.context import Context
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import Result
from gazelens.store.schema import JobRow

SUMMARY_MODEL = "google-t5/t5-small"  # BART, the default, is seven times the size
_EXTRA_CORPORA = ("zuco-sentiment", "etsa2")


class NoTables(TypedDict):
    """Planning leaves only jobs."""


class ExtraSourceRow(TypedDict):
    """A corpus or a model that the extras need."""

    name: str
    skipped_because: str | None  # None if it was reached


class ExtrasTables(TypedDict):
    sources: list[ExtraSourceRow]


def plan_demo(parameters: Demo, context: Context) -> Result[NoTables]:
    """Queue the demo's corpus, its runs and ablations, and the search for the extras."""

    def attribute(method: str, samples: int = 500) -> Attribute:
        return Attribute(corpus=CORPUS, model=QUESTION_MODEL, method=method, samples=samples)

    first = [
        AddCorpus(corpus=CORPUS, shared=True),
        attribute("gradient"),
        attribute("attention"),
        Ablation(corpus=CORPUS, model=QUESTION_MODEL, repeats=2, sufficiency=False),
    ]
    slow = [
        attribute("occlusion"),
        attribute("integrated-gradients"),
        attribute("lime", samples=300),
        Ablation(corpus=CORPUS, model=QUESTION_MODEL),
    ]
    summaries: list[Parameters] = [
        Attribute(corpus=CORPUS, model=SUMMARY_MODEL, method="attention", too_long="leave-out"),
        MacroAblation(corpus=CORPUS, model=SUMMARY_MODEL, too_long="leave-out"),
    ]
    with context.write() as session:
        if not _has_children(session, context.job):
            first_done = _enqueue_chain(session, context.job, first, FIRST_PRIORITY)
            enqueue(session, DemoExtras(), context.job, priority=EXTRAS_PRIORITY)
            _enqueue_chain(session, context.job, slow, SLOW_PRIORITY, after=first_done)
            _enqueue_chain(session, context.job, summaries, LAST_PRIORITY, after=first_done)
    return Result(NoTables())


def add_extras(parameters: DemoExtras, context: Context) -> Result[ExtrasTables]:
    """Queue the sentiment corpora and runs on them, as far as they can be downloaded.

    It fetches first and queues afterwards, so that a source out of reach leaves no failed job.
    """
    problems = _download_corpora(context)
    corpora = [name for name, problem in problems.items() if problem is None]
    methods: tuple[str, ...] = ()
    if corpora:
        try:
            _load_sentiment_model(context)
            methods = ("gradient", "attention")
        except GazelensError as error:
            problems[SENTIMENT_MODEL] = str(error)
    with context.write() as session:
        if not _has_children(session, context.job):
            for name in corpora:
                steps: list[Parameters] = [AddCorpus(corpus=name, shared=True)]
                for method in methods:
                    steps.append(Attribute(corpus=name, model=SENTIMENT_MODEL, method=method))
                _enqueue_chain(session, context.job, steps, EXTRAS_PRIORITY)
    tables: ExtrasTables = {
        "sources": [
            {"name": name, "skipped_because": problem} for name, problem in problems.items()
        ]
    }
    skipped = [name for name, problem in problems.items() if problem]
    message = f"Out of reach, so skipped: {', '.join(skipped)}" if skipped else "Found"
    return Result(tables, message=message)


def _download_corpora(context: Context) -> dict[str, str | None]:
    """For each extra corpus, why it could not be downloaded; None if it is at hand."""
    with context.store.read() as session:
        present = {row.name for row in corpus_rows(session)}
    problems: dict[str, str | None] = dict.fromkeys(_EXTRA_CORPORA)
    for name in _EXTRA_CORPORA:
        context.say(f"Downloading {name}")
        if name in present:
            continue
        try:
            files = CATALOGUE[name].files
            download(files, context.store.settings, lambda _: context.advance(0), context.say)
        except Unreachable as error:
            problems[name] = str(error)
    return problems


def _load_sentiment_model(context: Context) -> None:
    context.say("Loading the sentiment model (a first use downloads it)")
    # This loads torch, which planning does not need.
    from gazelens.attribution.models.loading import load_model

    load_model(describe_model(SENTIMENT_MODEL), context.store.settings.device)


def _has_children(session: Session, job: JobRow) -> bool:
    """A job that is run again after a restart may have queued them already."""
    return len(queue.family(session, job)) > 1


def _enqueue_chain(
    session: Session,
    parent: JobRow,
    steps: Sequence[Parameters],
    priority: int,
    after: Sequence[JobRow] = (),
) -> Sequence[JobRow]:
    """Queue steps that each wait for the one before, so that one cause makes one failure.

    Gives the `after` for whatever is to follow the chain.
    """
    for step in steps:
        after = [enqueue(session, step, parent, after, priority)]
    return after
