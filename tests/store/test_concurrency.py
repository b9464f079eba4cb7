"""Concurrent write transactions, which PostgreSQL does not serialise as SQLite does."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from gazelens.features.annotate.params import Tag
from gazelens.store.corpora import editing
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.jobs import leases, queue
from tests.support import submit

pytestmark = pytest.mark.both_databases


def at_once(step, times=8):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(step, range(times)))


def test_each_job_is_claimed_once(store):
    jobs = [submit(store, Tag(corpus="story")).id for _ in range(5)]

    def claim(number):
        with store.write() as session:
            job = leases.claim_next(session, f"runner {number}", queue.QUEUES)
        return job and job.id

    assert sorted(filter(None, at_once(claim))) == sorted(jobs)


def test_no_change_to_a_corpus_is_lost(store):
    def append(number):
        with store.write() as session:
            row = corpus_row(session, "story")
            editing.change_about(session, row, {"title": f"{row.about['title']}{number}"})
            return row.revision

    assert len(set(at_once(append))) == 8
    with store.read() as session:
        assert sorted(corpus_row(session, "story").about["title"][5:]) == list("01234567")


def test_a_reading_session_keeps_one_snapshot(store):
    with store.read() as reading:
        before = corpus_row(reading, "story").revision
        with store.write() as session:
            editing.change_about(session, corpus_row(session, "story"), {"title": "New"})
        reading.expire_all()
        assert corpus_row(reading, "story").revision == before
