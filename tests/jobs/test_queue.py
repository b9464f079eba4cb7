from datetime import timedelta

import pytest
from sqlalchemy import select

from gazelens.errors import GazelensError
from gazelens.features.annotate.params import Tag
from gazelens.features.attribute.params import Attribute
from gazelens.jobs.context import Context, Stopped
from gazelens.store.jobs import leases, queue
from gazelens.store.schema import SummaryRow, now
from tests.support import drain, refreshed, run_job, submit

pytestmark = pytest.mark.both_databases

TAG = Tag(corpus="story")


def claim(store, runner="a", queues=queue.QUEUES):
    with store.write() as session:
        job = leases.claim_next(session, runner, queues)
    return job and job.id


def act(store, action, job):
    with store.write() as session:
        action(session, queue.find_job(session, job.id))


def expire(session, job):
    # No lease lapses until PostgreSQL has been up for the length of one.
    session.info["settings"].lease_seconds = 0.1
    job.lease_until = now() - timedelta(seconds=1)


def statuses(store, *jobs):
    return [refreshed(store, job).status for job in jobs]


def test_jobs_are_claimed_once_by_priority_queue_and_prerequisite(store):
    low = submit(store, TAG, priority=-1)
    waiting = submit(store, TAG, after=[low], priority=5)
    on_gpu = submit(store, Attribute(corpus="story", model="m"))
    usual = submit(store, TAG)
    assert [claim(store, queues=["cpu"]) for _ in range(3)] == [usual.id, low.id, None]
    act(store, lambda session, job: queue.end(job, "done"), low)
    assert [claim(store) for _ in range(3)] == [waiting.id, on_gpu.id, None]


def test_a_runner_that_lost_its_lease_can_store_nothing(store):
    job = submit(store, TAG)
    claim(store, "slow")
    act(store, expire, job)
    assert claim(store, "other") == job.id
    with pytest.raises(Stopped):
        Context(store, job, "slow").checkpoint("piece", {})
    Context(store, job, "other").checkpoint("piece", {"value": 1})
    assert Context(store, job, "other").checkpoints() == {"piece": {"value": 1}}


def test_a_job_that_keeps_killing_its_worker_fails_with_the_reason(store):
    job = submit(store, TAG)
    for _ in range(leases.MAX_CRASHES):
        assert claim(store) == job.id
        act(store, expire, job)
    assert claim(store) is None
    assert "out of memory" in refreshed(store, job).error


def test_cancel_and_retry_carry_along_the_jobs_that_wait(store):
    first = submit(store, TAG)
    second = submit(store, TAG, after=[first])
    third = submit(store, TAG, after=[second])
    act(store, queue.cancel, second)
    assert statuses(store, first, second, third) == ["queued", "cancelled", "cancelled"]
    act(store, queue.retry, third)
    drain(store)
    assert statuses(store, first, second, third) == ["done"] * 3
    with pytest.raises(GazelensError, match="only a failed or cancelled"):
        act(store, queue.retry, third)


def test_time_left_follows_the_pace(store, monkeypatch):
    context = Context(store, submit(store, TAG), "a")
    for moment, progress in ((100.0, 0.5), (110.0, 0.6)):  # resumed half-way
        monkeypatch.setattr("gazelens.jobs.context.time.monotonic", lambda moment=moment: moment)
        context.advance(progress)
    assert context.status.seconds_left == pytest.approx(40)


def test_a_job_leaves_the_summaries_that_pages_open_with(store, classifier):
    job = run_job(store, Attribute(corpus="reviews", model=classifier))
    with store.read() as session:
        assert f"answers of {job.id}" in session.scalars(select(SummaryRow.name)).all()
