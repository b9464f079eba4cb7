"""Which of a corpus's caveats bear on a pin."""

from collections.abc import Sequence

from gazelens.features.report.view.origin import Origin
from gazelens.gaze.measures import MEASURES
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.schema import RunRow

# A stored corpus keeps its caveats as plain sentences, so each is known by a phrase. One with
# none of these is about the corpus's gaze.
TOPICS = {
    "left out of its accuracy": "accuracy",
    "accuracy here says little": "nothing",  # from before they were left out
    "counts as right if it overlaps": "span",
    "As multiple choice": "choice",
    "durations without a unit": "milliseconds",
    "gaze duration and go-past time": "first visit",
    "first fixation has no duration": "duration",
    "suit language models with no task": "nothing",
}
_ACCURACY_COLUMNS = {"accuracy", "outcome", "correct", "right", "wrong", "f1"}


def caveats(origin: Origin, corpus: Corpus, runs: Sequence[RunRow]) -> list[str]:
    """The corpus's caveats about what the pin shows. `runs` are those behind the pin."""
    if not corpus.trials:
        return []
    topics = _pin_topics(origin, runs)
    return [caveat for caveat in corpus.about.caveats if _caveat_topic(caveat) in topics]


def _caveat_topic(caveat: str) -> str:
    for phrase, topic in TOPICS.items():
        if phrase in caveat:
            return topic
    return "gaze"


def _pin_topics(origin: Origin, runs: Sequence[RunRow]) -> set[str]:
    page = origin.state.page if origin.state else None
    measures = {source.name for source in origin.sources if source.kind == "gaze"}
    if page == "contrast":
        measures.add(origin.facts["measure"])
    elif page is None and not origin.address.endswith(tuple(run.id for run in runs)):
        measures |= set(MEASURES)  # a trial, or a job that is no run, may draw on any of them

    topics = set()
    if measures or page == "writers":
        topics.add("gaze")
    if any(MEASURES[name].unit == "ms" for name in measures & MEASURES.keys()):
        topics.add("duration")
        if page in (None, "text", "contrast", "readers"):  # the others compare shapes alone
            topics.add("milliseconds")
    if measures & {"first_run_time", "regression_path_time"}:
        topics.add("first visit")
    rows = origin.first_rows or origin.rows(1)
    has_accuracy = any(_ACCURACY_COLUMNS & row.keys() for row in rows)
    if page == "sdpc" or (runs and has_accuracy):
        topics |= {"accuracy", *(run.provenance["task"] for run in runs)}
    if page == "span":
        topics.add("span")
    return topics
