"""A methods paragraph and its references, from the settings that were really used."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gazelens import __version__
from gazelens.attribution.methods import METHODS
from gazelens.features.report.view.analysis import analysis
from gazelens.features.report.view.caveats import caveats
from gazelens.features.report.view.inference import inference
from gazelens.features.report.view.origin import Origin, parameters_of
from gazelens.gaze.recipe import Recipe
from gazelens.gaze.recipe_in_words import recipe_in_words
from gazelens.papers import PAPERS, READING_STUDY
from gazelens.registry import job_kinds
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.imports.imported_maps import IMPORTED
from gazelens.store.schema import JobRow, ReaderRow, RunRow, TrialRow
from gazelens.tables import Json
from gazelens.wording import count

# Of a run's provenance, these have sentences of their own, or say nothing about its numbers.
_SAID = {"revision", "architecture", "device", "dtype", "versions", "also_on", "training", "task"}
_SAID |= {"layers", "heads", "usual_prompt"}
_RUN = re.compile(r"run:([0-9a-f]{16})")
_TOPICS = ("data", "models", "analysis", "software")


def _listed(settings: Json) -> str:
    def written(value: object) -> str:
        if isinstance(value, dict):
            return ", ".join(f"{key} → {own}" for key, own in value.items())
        return ", ".join(map(str, value)) if isinstance(value, list) else str(value)

    own = {name: value for name, value in settings.items() if value not in (None, [], {})}
    return "; ".join(f"{name.replace('_', ' ')}: {written(value)}" for name, value in own.items())


def _of_corpus(session: Session, corpus: Corpus, is_current: bool) -> Iterator[str]:
    about, marks = corpus.about, gaze_marks(corpus)
    name = about.title + f" ({about.credit})" * bool(about.credit)
    if not corpus.trials:
        yield f"{name} served as data without gaze."
        return
    marked = f" It is marked: {', '.join(marks)}." * bool(marks)
    if not is_current:
        yield (
            f"The gaze is from {name}.{marked} That corpus has changed since the numbers were "
            "computed, so its trials and their cleaning at the time cannot be stated."
        )
        return
    yield (
        f"The gaze is from {name}: {count(corpus.trials, 'trial')} of "
        f"{count(len(corpus.readers), 'reader')} on {count(corpus.items, 'item')}.{marked}"
    )
    yield from (f"In {about.title}: {step}" for step in recipe_in_words(Recipe(**corpus.recipe)))
    excluded = select(func.count(TrialRow.id)).join(ReaderRow).filter_by(corpus_id=corpus.id)
    if trials := session.scalar(excluded.where(TrialRow.excluded | ReaderRow.excluded)):
        yield f"Excluded by hand from {about.title}: {count(trials, 'further trial')}."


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


def _of_job(session: Session, job: JobRow) -> str:
    if job.kind == "tag":  # the analysis names the tagger
        return ""
    paper = job_kinds()[job.kind].paper if job.kind in job_kinds() else ""
    runs = _RUN.findall(settings := _listed(parameters_of(session, job)))
    for run_id in runs:  # an id tells a paper's reader nothing
        if run := session.get(JobRow, run_id):
            settings = settings.replace(f"run:{run_id}", f"“{run.title}”")
    return f"“{job.title}”{f' (after {paper})' * bool(paper)} ran with {settings}."


def methods(session: Session, origin: Origin) -> list[Json]:
    """Passages with their `topic`. Two that are `about` the same may contradict each other."""
    runs = {job: session.get(RunRow, job.id) for job in origin.jobs}
    passages: list[tuple[str, str, str]] = []
    for corpus in origin.corpora:
        sentences = _of_corpus(session, corpus, origin.is_current(corpus))
        passages += [("data", corpus.id, " ".join(sentences))]
        bearing = caveats(origin, corpus, list(filter(None, runs.values())))
        passages += [("data", "", caveat) for caveat in bearing]
    for job, run in runs.items():
        passages.append(("models", "", _of_run(run) if run else _of_job(session, job)))
    passages += [
        ("analysis", about, text) for about, text in [*analysis(origin), *inference(origin)]
    ]
    passages += [
        ("software", "version", f"Figures and tables were made with Gazelens {__version__}.")
    ]
    return [{"topic": t, "about": about, "text": text} for t, about, text in passages if text]


def paragraphs(pins: Sequence[Sequence[Json]]) -> list[str]:
    """Each passage once. Where pins differ about something, it says which pins it holds for."""
    numbers: dict[tuple[str, str, str], list[str]] = {}
    for number, rows in enumerate(pins, 1):
        for row in rows:
            numbers.setdefault((row["topic"], row["about"], row["text"]), []).append(str(number))
    versions = Counter(about for _, about, _ in numbers if about)
    found: dict[str, list[str]] = {topic: [] for topic in _TOPICS}
    # What holds for all comes first, or it would seem to be under the "For pin" before it.
    in_order = sorted(numbers.items(), key=lambda passage: versions[passage[0][1]] > 1)
    for (topic, about, text), own in in_order:
        scope = f"For pin{'s' * (len(own) > 1)} {', '.join(own)}: " * (versions[about] > 1)
        found[topic].append(scope + text)
    return [" ".join(passages) for passages in found.values() if passages]


def references(session: Session, origin: Origin) -> list[str]:
    runs = filter(None, (session.get(RunRow, job.id) for job in origin.jobs))
    papers = [METHODS[run.method].paper for run in runs if run.method in METHODS]
    papers += [job_kinds()[job.kind].paper for job in origin.jobs if job.kind in job_kinds()]
    papers += [READING_STUDY] * bool(origin.state and origin.jobs)
    abouts = [corpus.about for corpus in origin.corpora if corpus.about.credit]
    data = [". ".join(filter(None, [a.credit, a.title, a.licence, a.url])) for a in abouts]
    return [*(PAPERS.get(paper, paper) for paper in papers if paper), *data]
