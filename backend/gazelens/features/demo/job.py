"""The first-start demo: real gaze and real models, as ordinary jobs.

They rank below every job that a user launches, and the cheap ones come first.
"""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from gazelens.attribution.models.defaults import QUESTION_MODEL, SENTIMENT_MODEL
from gazelens.attribution.models.hub import describe_model
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import download
from gazelens.errors import GazelensError, Unreachable
from gazelens.features.ablation.params import Ablation
from gazelens.features.attribute.params import Attribute
from gazelens.features.catalogue.params import AddCorpus
from gazelens.features.demo.params import CORPUS, EXTRAS, FIRST, LAST, SLOW, Demo, DemoExtras
from gazelens.features.rouge.params import MacroAblation
from gazelens.jobs.context import Context
from gazelens.jobs.kind import Parameters, enqueue
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import Result
from gazelens.store.schema import JobRow

SUMMARY_MODEL = "google-t5/t5-small"  # BART, the default, is seven times the size


def _chain(
    session: Session,
    parent: JobRow,
    steps: Sequence[Parameters],
    priority: int,
    after: Sequence[JobRow] = (),
) -> Sequence[JobRow]:
    """Each step waits for the one before, so one cause makes one failure."""
    for step in steps:
        after = [enqueue(session, step, parent, after, priority)]
    return after


def plan(parameters: Demo, context: Context) -> Result:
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
        if len(queue.family(session, context.job)) == 1:
            ready = _chain(session, context.job, first, FIRST)
            enqueue(session, DemoExtras(), context.job, priority=EXTRAS)
            _chain(session, context.job, slow, SLOW, ready)
            _chain(session, context.job, summaries, LAST, ready)
    return Result({})


def add_extras(parameters: DemoExtras, context: Context) -> Result:
    """Fetch first and queue afterwards, so that a source out of reach leaves no failed job."""
    with context.store.read() as session:
        present = {row.name for row in corpus_rows(session)}
    problems: dict[str, str | None] = {}
    for name in ("zuco-sentiment", "etsa2"):
        context.say(f"Downloading {name}")
        try:
            if name not in present:
                download(
                    CATALOGUE[name].files,
                    context.store.settings,
                    lambda _: context.advance(0),
                    context.say,
                )
            problems[name] = None
        except Unreachable as error:
            problems[name] = str(error)
    reached = [name for name, problem in problems.items() if problem is None]
    methods: tuple[str, ...] = ()
    if reached:
        context.say("Loading the sentiment model (a first use downloads it)")
        from gazelens.attribution.models.loading import load_model

        try:
            load_model(describe_model(SENTIMENT_MODEL), context.store.settings.device)
            methods = ("gradient", "attention")
        except GazelensError as error:
            problems[SENTIMENT_MODEL] = str(error)
    with context.write() as session:
        if len(queue.family(session, context.job)) == 1:
            for name in reached:
                runs = [Attribute(corpus=name, model=SENTIMENT_MODEL, method=m) for m in methods]
                _chain(session, context.job, [AddCorpus(corpus=name, shared=True), *runs], EXTRAS)
    skipped = [name for name, problem in problems.items() if problem]
    return Result(
        {"sources": [{"name": name, "skipped_because": why} for name, why in problems.items()]},
        message=f"Out of reach, so skipped: {', '.join(skipped)}" if skipped else "Found",
    )
