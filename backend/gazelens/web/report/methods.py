"""A methods paragraph and its references, from the settings that were really used."""

from collections.abc import Iterator

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gazelens import __version__
from gazelens.attribution.methods import METHODS
from gazelens.gaze.measures import MEASURES
from gazelens.gaze.recipe import Recipe
from gazelens.jobs.kinds import KINDS
from gazelens.papers import PAPERS, READING_STUDY
from gazelens.store.corpora import Corpus
from gazelens.store.imported_maps import IMPORTED
from gazelens.store.schema import JobRow, Json, ReaderRow, RunRow, TrialRow
from gazelens.views.gaze_titles import gaze_marks
from gazelens.views.recipe import recipe_in_words
from gazelens.views.sources import Source
from gazelens.web.report.origin import Origin
from gazelens.wording import count

# Of a run's provenance, these have sentences of their own, or say nothing about its numbers.
_SAID = {"revision", "architecture", "device", "dtype", "versions", "also_on", "training", "task"}
_SAID |= {"layers", "heads", "usual_prompt"}


def _listed(settings: Json) -> str:
    def written(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} → {own}" for key, own in value.items())
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    own = {name: value for name, value in settings.items() if value not in (None, [], {})}
    return "; ".join(f"{name.replace('_', ' ')}: {written(value)}" for name, value in own.items())


def _of_corpus(session: Session, corpus: Corpus) -> Iterator[str]:
    about, marks = corpus.about, gaze_marks(corpus)
    name = about.title + f" ({about.credit})" * bool(about.credit)
    if not corpus.trials:
        yield f"{name} served as data without gaze."
        return
    yield (
        f"The gaze is from {name}: {count(corpus.trials, 'trial')} of "
        f"{count(len(corpus.readers), 'reader')} on {count(corpus.items, 'item')}."
        + f" It is marked: {', '.join(marks)}."
        * bool(marks)
    )
    yield from (f"In {about.title}: {step}" for step in recipe_in_words(Recipe(**corpus.recipe)))
    excluded = select(func.count(TrialRow.id)).join(ReaderRow).filter_by(corpus_id=corpus.id)
    if trials := session.scalar(excluded.where(TrialRow.excluded | ReaderRow.excluded)):
        yield f"Excluded by hand from {about.title}: {count(trials, 'further trial')}."
    yield from about.caveats


def _of_choices(origin: Origin) -> Iterator[str]:
    source, choices = Source.parse(origin.reference or "baseline:uniform"), origin.choices
    if source.kind == "gaze":
        measure, trials = MEASURES[source.name], dict(source.qualified(skipped=None).qualifiers)
        skipped = "left out" if source.get("skipped") == "omit" else "counted as 0"
        yield (
            f"The gaze map is the readers' mean {measure.title}, with skipped words {skipped}"
            f"{f' ({_listed(trials)})' * bool(trials)}. {measure.definition}"
        )
    if choices and origin.jobs:
        pooled = {"sum": "summed", "mean": "averaged", "max": "reduced to the largest"}
        signs = "kept their sign" if choices.sign == "signed" else "were taken as absolute values"
        yield (
            f"Tokens were attached to words by character offsets and {pooled[choices.pieces]}; in "
            f"correlations, signed scores {signs}."
        )


def _of_run(run: RunRow) -> str:
    if run.method == IMPORTED:
        return f"The map “{run.model}” was made elsewhere and imported."
    made, method = run.provenance, METHODS[run.method]
    settings = {name: value for name, value in run.options.items() if name != "method"}
    if made["task"] != "span":
        settings.pop("boundary", None)
    settings |= {name: value for name, value in made.items() if name not in _SAID}
    versions = ", ".join(f"{name} {number}" for name, number in made["versions"].items())
    return (
        f"{method.title}{f' ({method.paper})' * bool(method.paper)} was computed for {run.model} "
        f"({made['architecture']}, revision {made['revision'][:12]}) with "
        f"{_listed(settings | {'labels': run.label_map})}. It ran in {made['dtype']} on "
        f"{made['device']}{' and other machines' * ('also_on' in made)} with {versions}."
    )


def _of_job(job: JobRow) -> str:
    paper = KINDS[job.kind].paper if job.kind in KINDS else ""
    return f"“{job.title}”{f' (after {paper})' * bool(paper)} ran with {_listed(job.parameters)}."


def methods(session: Session, origin: Origin) -> list[tuple[str, str]]:
    """Sentences, each with its topic, so that a report can say each once and in its place."""
    runs = {job: session.get(RunRow, job.id) for job in origin.jobs}
    return [
        *(("data", each) for corpus in origin.corpora for each in _of_corpus(session, corpus)),
        *(("models", _of_run(run) if run else _of_job(job)) for job, run in runs.items()),
        *(("analysis", each) for each in _of_choices(origin)),
        ("software", f"Figures and tables were made with Gazelens {__version__}."),
    ]


def references(session: Session, origin: Origin) -> list[str]:
    runs = filter(None, (session.get(RunRow, job.id) for job in origin.jobs))
    papers = [METHODS[run.method].paper for run in runs if run.method in METHODS]
    papers += [KINDS[job.kind].paper for job in origin.jobs if job.kind in KINDS]
    papers += [READING_STUDY] * bool(origin.choices and origin.jobs)
    abouts = [corpus.about for corpus in origin.corpora if corpus.about.credit]
    data = [". ".join(filter(None, [a.credit, a.title, a.licence, a.url])) for a in abouts]
    return [*(PAPERS.get(paper, paper) for paper in papers if paper), *data]
