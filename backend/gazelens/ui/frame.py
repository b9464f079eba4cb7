"""What every page of a corpus has around its content."""

from typing import NamedTuple

from gazelens.jobs.kind import JobKind
from gazelens.registry import job_kinds, view_kinds
from gazelens.saliency.maps import Maps
from gazelens.saliency.needs import Need
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import results_on
from gazelens.store.schema import JobRow
from gazelens.ui.navigation import QUESTIONS, offers, shown_tabs, tabs, unmet

_LISTED_RESULTS = 4  # of each kind


def frame(maps: Maps, tab: str) -> dict[str, object]:
    """The values that ui/frame.html needs for the heading and the tabs."""
    jobs = queue.jobs_with_status(maps.session, queue.ACTIVE)
    kind = view_kinds().get(tab)
    current = tabs()[kind.detail_of if kind and kind.detail_of else tab]
    return {
        "maps": maps,
        "corpus": maps.corpus,
        "runs": maps.runs,
        "tab": tab,
        "current_tab": current,
        "VIEWS": view_kinds(),
        "QUESTIONS": QUESTIONS,
        "tabs": shown_tabs(maps, current.name),
        "active_jobs": [job for job in jobs if job.parameters.get("corpus") == maps.corpus.name],
    }


class OfferedJob(NamedTuple):
    """A card of ui/parts/experiments.html."""

    kind: JobKind
    results: list[JobRow]  # the latest on this corpus
    needs: list[Need]  # those that are not met


def offered_jobs(maps: Maps, tab: str) -> dict[str, list[OfferedJob]]:
    """The jobs that a tab offers, by the question that they answer."""
    by_question: dict[str, list[OfferedJob]] = {}
    for offer in offers():
        if offer.tab != tab:
            continue
        needs = unmet(maps, [*tabs()[tab].needs, *offer.needs])
        for parameters in offer.jobs:
            results = results_on(maps.session, maps.corpus.id, parameters.kind)[:_LISTED_RESULTS]
            jobs = [maps.session.get_one(JobRow, result.id) for result in results]
            card = OfferedJob(job_kinds()[parameters.kind], jobs, needs)
            by_question.setdefault(offer.asks, []).append(card)
    return by_question
