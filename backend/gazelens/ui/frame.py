"""What every page of a corpus has around its content."""

from gazelens.jobs.kind import JobKind
from gazelens.registry import job_kinds, view_kinds
from gazelens.saliency.maps import Maps
from gazelens.store.jobs import queue
from gazelens.store.jobs.results import results_on
from gazelens.store.schema import JobRow
from gazelens.tables import Json
from gazelens.ui.navigation import QUESTIONS, tabs


def frame(maps: Maps, tab: str) -> Json:
    """What every page of a corpus has around its content."""
    jobs = queue.jobs_with_status(maps.session, queue.ACTIVE)
    return {
        "maps": maps,
        "corpus": maps.corpus,
        "runs": maps.runs,
        "tab": tab,
        "VIEWS": view_kinds(),
        "QUESTIONS": QUESTIONS,
        "tabs": tabs(),
        "active_jobs": [job for job in jobs if job.parameters.get("corpus") == maps.corpus.name],
    }


_LISTED = 4  # results of each kind


def listed_jobs(maps: Maps, page: str) -> list[tuple[JobKind, list[JobRow]]]:
    def latest(kind: str) -> list[JobRow]:
        results = results_on(maps.session, maps.corpus.id, kind)[:_LISTED]
        return [maps.session.get_one(JobRow, result.id) for result in results]

    kinds = {
        name: kind for name, kind in job_kinds().items() if "corpus" in kind.parameters.model_fields
    }
    return [(kind, latest(name)) for name, kind in kinds.items() if kind.listed == page]
