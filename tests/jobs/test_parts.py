"""A large run as parts, driven step by step."""

import pytest
from sqlalchemy import select

from gazelens.features.attribute.job import _parts
from gazelens.features.attribute.params import Attribute
from gazelens.jobs.workers.polling import work_one
from gazelens.store.jobs import leases, queue, workers
from gazelens.store.jobs.results import find_result
from gazelens.store.schema import JobRow, RunRow, WorkerRow
from tests.jobs.test_queue import act, claim
from tests.jobs.test_resume import assert_same_run, lime, scored
from tests.support import drain, refreshed, run_job, submit

pytestmark = pytest.mark.both_databases


def report_workers(store, *names):
    with store.write() as session:
        for name in ("a", "b"):
            workers.forget(session, name)
        for name in names:
            row = WorkerRow(id=name, name=name, version="", queues=["gpu"], models=[])
            workers.report(session, row)


def parts(store, job):
    with store.read() as session:
        return queue.parts_of(session, job.id)


@pytest.fixture
def job(store, classifier):
    """Split, with its first part done."""
    store.settings.lease_seconds = 3600  # the reported workers must still count as alive
    report_workers(store, "a", "b")
    job = submit(store, lime(classifier, samples=250))
    work_one(store, "a")
    work_one(store, "a")
    assert len(parts(store, job)) > 4 and 0 < scored(store, job.id) < 8
    return job


def test_parts_give_the_result_of_the_whole(store, classifier, job):
    drain(store)
    report_workers(store, "a")
    whole = run_job(store, lime(classifier, samples=250))
    assert_same_run(store, job.id, whole.id)
    with store.read() as session:
        assert (
            find_result(session, job.id).tables["summary"]
            == find_result(session, whole.id).tables["summary"]
        )
        assert len(session.scalars(select(JobRow)).all()) == 2
        assert "also_on" not in session.get(RunRow, job.id).provenance


def test_a_job_in_parts_has_no_more_turns_than_another(store, job, classifier):
    report_workers(store, "a", "b")
    short = submit(store, Attribute(corpus="reviews", model=classifier))
    assert short.id in (claim(store, "a"), claim(store, "b"))


def test_cancelling_drops_the_parts_and_a_retry_goes_on(store, job):
    before = scored(store, job.id)
    act(store, queue.cancel, job)
    assert parts(store, job) == [] and scored(store, job.id) == before
    act(store, queue.retry, job)
    drain(store)
    assert refreshed(store, job).status == "done" and scored(store, job.id) == 8


def test_a_part_that_keeps_killing_its_worker_fails_the_whole(store, job):
    for _ in range(leases.MAX_CRASHES):
        claim(store, "a")
        with store.write() as session:
            leases.release_runner(session, "a", "it was killed by SIGSEGV")
    assert "SIGSEGV" in refreshed(store, job).error and parts(store, job) == []


def test_a_run_says_on_which_other_machines_it_was_computed(store, job):
    with store.write() as session:
        run = session.get(RunRow, job.id)
        run.provenance = {**run.provenance, "device": "cuda:0"}
    drain(store)
    with store.read() as session:
        provenance = session.get(RunRow, job.id).provenance
    assert provenance["device"] == "cuda:0"
    assert [machine["device"] for machine in provenance["also_on"]] == ["cpu"]


def test_parts_cover_every_item_once_and_shrink():
    costs = [(str(number), 10 + number // 100) for number in range(50_000)]
    planned = list(_parts(costs, 768))
    assert [pair for part in planned for pair in part.items()] == costs
    assert len(planned) < 120 and sum(planned[-2].values()) < 2000 < sum(planned[0].values())
