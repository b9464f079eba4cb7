"""The first-start demo: real gaze and real models, as ordinary jobs.

They rank below every job that a user launches, and the cheap ones come first. What starts by itself
must end within five minutes on two cores; the rest waits until the user asks for it.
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
    DemoSlowMethods,
)
from gazelens.features.rouge.params import MacroAblation
from gazelens.jobs.context import Context
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import Result
from gazelens.store.schema import JobRow

SUMMARY_MODEL = "google-t5/t5-small"  # BART, the default, is seven times the size
LANGUAGE_MODEL = "distilgpt2"
# For each extra corpus, its model and methods.
_EXTRA_RUNS = {
    "meco": (LANGUAGE_MODEL, ["surprisal"]),
    "zuco-sentiment": (SENTIMENT_MODEL, ["gradient", "attention"]),
    "etsa2": (SENTIMENT_MODEL, ["gradient", "attention"]),
}


class NoTables(TypedDict):
    """Planning leaves only jobs."""


class ExtraSourceRow(TypedDict):
    """A corpus or a model that the extras need."""

    name: str
    skipped_because: str | None  # None if it was reached


class ExtrasTables(TypedDict):
    sources: list[ExtraSourceRow]


def _question_run(method: str, samples: int = 500) -> Attribute:
    return Attribute(corpus=CORPUS, model=QUESTION_MODEL, method=method, samples=samples)


def plan_demo(parameters: Demo, context: Context) -> Result[NoTables]:
    """Queue the demo's corpus, its quick runs and ablation, and the search for the extras."""
    first = [
        AddCorpus(corpus=CORPUS, shared=True),
        _question_run("gradient"),
        _question_run("attention"),
        Ablation(corpus=CORPUS, model=QUESTION_MODEL, repeats=2, sufficiency=False),
    ]
    extras = DemoExtras(corpora=["meco", "zuco-sentiment"])
    with context.write() as session:
        if not _has_children(session, context.job):
            _enqueue_chain(session, context.job, first, FIRST_PRIORITY)
            enqueue(session, extras, context.job, priority=EXTRAS_PRIORITY)
    return Result(NoTables())


def plan_slow_methods(parameters: DemoSlowMethods, context: Context) -> Result[NoTables]:
    """Queue the methods that take many passes, a summariser, and the largest extra corpus."""
    slow = [
        _question_run("occlusion"),
        _question_run("integrated-gradients"),
        _question_run("lime", samples=300),
        Ablation(corpus=CORPUS, model=QUESTION_MODEL),
    ]
    summaries: list[Parameters] = [
        Attribute(corpus=CORPUS, model=SUMMARY_MODEL, method="attention", too_long="leave-out"),
        MacroAblation(corpus=CORPUS, model=SUMMARY_MODEL, too_long="leave-out"),
    ]
    with context.write() as session:
        if not _has_children(session, context.job):
            _enqueue_chain(session, context.job, slow, SLOW_PRIORITY)
            _enqueue_chain(session, context.job, summaries, LAST_PRIORITY)
            enqueue(session, DemoExtras(corpora=["etsa2"]), context.job, priority=LAST_PRIORITY)
    return Result(NoTables())


def add_extras(parameters: DemoExtras, context: Context) -> Result[ExtrasTables]:
    """Queue the corpora and runs on them, as far as they and their models can be downloaded.

    It fetches first and queues afterwards, so that a source out of reach leaves no failed job.
    """
    problems = _download_corpora(parameters.corpora, context)
    corpora = [name for name, problem in problems.items() if problem is None]
    for model in dict.fromkeys(_EXTRA_RUNS[name][0] for name in corpora):
        try:
            _load_model(model, context)
        except GazelensError as error:
            problems[model] = str(error)
    with context.write() as session:
        if not _has_children(session, context.job):
            for name in corpora:
                model, methods = _EXTRA_RUNS[name]
                steps: list[Parameters] = [AddCorpus(corpus=name, shared=True)]
                if model not in problems:
                    steps += [
                        Attribute(corpus=name, model=model, method=method) for method in methods
                    ]
                _enqueue_chain(session, context.job, steps, context.job.priority)
    tables: ExtrasTables = {
        "sources": [
            {"name": name, "skipped_because": problem} for name, problem in problems.items()
        ]
    }
    skipped = [name for name, problem in problems.items() if problem]
    message = f"Out of reach, so skipped: {', '.join(skipped)}" if skipped else "Found"
    return Result(tables, message=message)


def _download_corpora(names: Sequence[str], context: Context) -> dict[str, str | None]:
    """For each extra corpus, why it could not be downloaded; None if it is at hand."""
    with context.store.read() as session:
        present = {row.name for row in corpus_rows(session)}
    problems: dict[str, str | None] = dict.fromkeys(names)
    for name in names:
        context.say(f"Downloading {name}")
        if name in present:
            continue
        try:
            files = CATALOGUE[name].files
            download(files, context.store.settings, lambda _: context.advance(0), context.say)
        except Unreachable as error:
            problems[name] = str(error)
    return problems


def _load_model(name: str, context: Context) -> None:
    context.say(f"Loading {name} (a first use downloads it)")
    # This loads torch, which planning does not need.
    from gazelens.attribution.models.loading import load_model

    load_model(describe_model(name), context.store.settings.device)


def _has_children(session: Session, job: JobRow) -> bool:
    """A job that is run again after a restart may have queued them already."""
    return len(queue.family(session, job)) > 1


def _enqueue_chain(
    session: Session, parent: JobRow, steps: Sequence[Parameters], priority: int
) -> None:
    """Queue steps that each wait for the one before, so that one cause makes one failure."""
    after: list[JobRow] = []
    for step in steps:
        after = [enqueue(session, step, parent, after, priority)]
