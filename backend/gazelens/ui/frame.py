"""What every page of a corpus has around its content."""

from gazelens.jobs.kind import JobKind
from gazelens.registry import job_kinds, view_kinds
from gazelens.saliency.maps import Maps
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import results_on
from gazelens.store.schema import JobRow
from gazelens.ui.navigation import QUESTIONS, tabs

_LISTED_RESULTS = 4  # of each kind


def frame(maps: Maps, tab: str) -> dict[str, object]:
    """The values that ui/frame.html needs for the heading and the tabs."""
    jobs = queue.jobs_with_status(maps.session, queue.ACTIVE)
    kind = view_kinds().get(tab)
    return {
        "maps": maps,
        "corpus": maps.corpus,
        "runs": maps.runs,
        "tab": tab,
        "current_tab": tabs()[kind.detail_of if kind and kind.detail_of else tab],
        "VIEWS": view_kinds(),
        "QUESTIONS": QUESTIONS,
        "tabs": tabs(),
        "active_jobs": [job for job in jobs if job.parameters.get("corpus") == maps.corpus.name],
    }


def listed_jobs(maps: Maps, page: str) -> list[tuple[JobKind, list[JobRow]]]:
    """The job kinds that a page of a corpus offers, each with its latest results on that corpus."""
    listed = []
    for name, kind in job_kinds().items():
        if kind.listed == page and "corpus" in kind.parameters.model_fields:
            results = results_on(maps.session, maps.corpus.id, name)[:_LISTED_RESULTS]
            listed.append((kind, [maps.session.get_one(JobRow, result.id) for result in results]))
    return listed
