"""The first page, the launch forms, and the pages of jobs."""

from collections.abc import Collection

from fastapi import APIRouter, Request
from fastapi.responses import Response
from sqlalchemy.orm import Session

from gazelens import __version__
from gazelens.catalogue.entries import CATALOGUE
from gazelens.errors import NotFound
from gazelens.jobs.broker import broker_problem
from gazelens.jobs.fields import describe_fields
from gazelens.jobs.kinds import KINDS, demo
from gazelens.jobs.kinds.ablation import default_sources
from gazelens.jobs.kinds.add_corpus import AddCorpus, own_name
from gazelens.jobs.kinds.process import Process
from gazelens.store import queue
from gazelens.store.access import access_of
from gazelens.store.accounts import user_names
from gazelens.store.corpora import corpus_rows
from gazelens.store.database import Store
from gazelens.store.job_logs import job_log
from gazelens.store.models import offered_models
from gazelens.store.results import is_stale
from gazelens.store.schema import Json, ResultRow, RunRow
from gazelens.store.sharing import may_stop, sharing_of
from gazelens.store.workers import current_job, live_workers, unserved_queues
from gazelens.views.maps import Maps, open_corpus
from gazelens.views.recipe import common_messages
from gazelens.web.dependencies import Reading, TheStore
from gazelens.web.pages_corpus import source_titles
from gazelens.web.rendering import render
from gazelens.wording import count

router = APIRouter()


@router.get("/")
def home(request: Request, session: Reading) -> Response:
    rows = corpus_rows(session)
    here = {row.name for row in rows}
    planned = queue.latest_job(session, demo.Demo.kind)
    adding = queue.jobs_with_status(session, (*queue.ACTIVE, "failed"))
    values = {
        "corpora": [Maps(session, open_corpus(session, row.name)) for row in rows],
        "sharings": {row.name: sharing_of(session, row) for row in rows},
        "catalogue": {
            name: entry.about
            for name, entry in CATALOGUE.items()
            if own_name(session, name) not in here and access_of(session).works
        },
        "adding": {
            job.parameters.get("entry") or job.parameters["corpus"]: job
            for job in adding
            if job.kind == AddCorpus.kind
        },
        "demo": queue.family(session, planned) if planned else [],
        "demo_about": CATALOGUE[demo.CORPUS].about,
    }
    return render(request, "home.html", values)


def _obstacles(session: Session, store: Store, queues: Collection[str]) -> Json:
    """Why jobs in these queues cannot start."""
    return {
        "unserved": [name for name in unserved_queues(session) if name in queues],
        "broker_problem": broker_problem(store.settings) if queues else None,
    }


@router.get("/jobs")
def jobs_page(request: Request, store: TheStore, session: Reading) -> Response:
    hidden = queue.hidden_active_jobs(session)
    active = sorted(
        [*queue.jobs_with_status(session, queue.ACTIVE), *hidden],
        key=lambda job: (job.status != "running", -job.priority, job.turn_at or job.created_at),
    )
    values = {
        "active": active,
        "hidden": {job.id for job in hidden},
        "ended": [job for job in queue.recent_jobs(session, 200) if job.status not in queue.ACTIVE],
        "owners": user_names(session),
        "workers": [(worker, current_job(session, worker)) for worker in live_workers(session)],
        "version": __version__,
        **_obstacles(session, store, queue.QUEUES),
    }
    return render(request, "jobs.html", values)


@router.get("/jobs/{job_id}")
def job_page(request: Request, store: TheStore, session: Reading, job_id: str) -> Response:
    job = queue.find_job(session, job_id)
    starved = job.status in queue.ACTIVE and not job.runner
    values = {
        **_obstacles(session, store, [job.queue] if starved else []),
        "job": job,
        "owners": user_names(session),
        "log": job_log(session, job),
        "may_stop": may_stop(session, job),
        "waits_for": queue.prerequisites(session, job),
        "children": queue.family(session, job)[1:],
        "result": session.get(ResultRow, job.id),
        "run": session.get(RunRow, job.id),
        "stale": is_stale(session, job.id),
        "launchable": job.kind in KINDS,
    }
    return render(request, "job.html", values)


def _period_messages(maps: Maps) -> dict[str, dict[str, str]]:
    """By field, the values to offer, each with a remark."""
    found = common_messages(maps.session, maps.corpus.id)
    offered = {message: f"in {count(trials, 'trial')}" for message, trials in found.items()}
    return {"period_start": offered, "period_end": offered}


@router.get("/launch/{kind}")
def launch_page(
    request: Request, session: Reading, kind: str, corpus: str = "", like: str = ""
) -> Response:
    """With `like`, the form starts from an earlier job's parameters."""
    if kind not in KINDS:
        raise NotFound(f"There is no form for {kind!r}. Choose from: {', '.join(KINDS)}.")
    names = [row.name for row in corpus_rows(session)]
    values = {"kind": kind, "about": KINDS[kind], "corpora": names}
    if not names:
        return render(request, "launch.html", values)
    earlier = queue.find_job(session, like).parameters if like else {}
    maps = Maps(session, open_corpus(session, corpus or earlier.get("corpus") or names[0]), [])
    used = [run.row.model for run in reversed(maps.runs)]
    suitable = demo.QUESTION_MODEL if maps.corpus.has_questions else demo.SENTIMENT_MODEL
    models = offered_models(session, [*used, suitable])
    cleaning = kind == Process.kind
    start = {
        "model": models[0] if models else "",
        **(maps.corpus.recipe if cleaning and not like else {}),
        **{key: value for key, value in earlier.items() if value is not None},
    }
    start["corpus"] = maps.corpus.name
    start["source"] = start.get("source") or list(map(str, default_sources(maps, start["model"])))
    form = {
        "fields": describe_fields(KINDS[kind].parameters),
        "start": start,
        "models": models,
        "sources": source_titles(maps),
        "suggestions": _period_messages(maps) if cleaning else {},
    }
    return render(request, "launch.html", {**values, **form})
