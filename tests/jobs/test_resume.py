"""Jobs that are stopped on the way, in this process and in real ones."""

import numpy as np
import psutil
import pytest
from sqlalchemy import delete, func, select

from gazelens.features.ablation.params import Ablation
from gazelens.features.annotate.params import Tag
from gazelens.features.attribute.params import Attribute
from gazelens.importing.dataset import Dataset
from gazelens.jobs.runner import execute
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.store.imports.datasets import add_dataset
from gazelens.store.jobs import leases, queue
from gazelens.store.jobs.results import find_result
from gazelens.store.runs.scores import scored_items
from gazelens.store.schema import ImportRow, ItemRow, ScoreRow
from gazelens.text.words import Item, Text
from tests import made_up
from tests.support import drain, refreshed, run_job, serving, submit, wait_for


def lime(model, samples=300):
    return Attribute(corpus="reviews", model=model, method="lime", samples=samples)


def scored(store, job_id):
    with store.read() as session:
        return len(scored_items(session, job_id))


def assert_same_run(store, *job_ids):
    with store.read() as session:
        maps = Maps(session, open_corpus(session, "reviews"))
        np.testing.assert_allclose(
            *(maps.get(Source("run", job_id)).values for job_id in job_ids), atol=1e-5
        )
        assert session.scalar(select(func.count()).select_from(ScoreRow)) == 8 * len(job_ids)


def run_until_half(store, parameters, interrupt):
    """Run a job here, and call `interrupt` once when it is half done."""
    job, pending = submit(store, parameters), [interrupt]
    with store.write() as session:
        leases.claim_next(session, "test", queue.QUEUES)

    def watcher(status):
        if status.progress > 0.5 and pending:
            pending.pop()(job)

    execute(store, job, "test", queue.QUEUES, watcher)
    return job


def cancel_half_way(store, parameters):
    def cancel(job):
        with store.write() as session:
            queue.cancel(session, queue.find_job(session, job.id))

    job = run_until_half(store, parameters, cancel)
    assert refreshed(store, job).status == "cancelled"
    return job


def retry(store, job):
    with store.write() as session:
        queue.retry(session, queue.find_job(session, job.id))
    drain(store)
    return refreshed(store, job)


def test_a_cancelled_run_stays_hidden_and_goes_on_where_it_stopped(store, classifier):
    job = cancel_half_way(store, lime(classifier))
    assert 0 < scored(store, job.id) < 8
    with store.read() as session:
        assert Maps(session, open_corpus(session, "reviews")).runs == []
        stored = set(session.scalars(select(ScoreRow.id)))
    assert retry(store, job).status == "done"
    with store.read() as session:
        assert stored < set(session.scalars(select(ScoreRow.id)))
    assert_same_run(store, job.id, run_job(store, lime(classifier)).id)


def test_a_resumed_ablation_equals_an_undisturbed_one(store, classifier):
    ablation = Ablation(corpus="reviews", model=classifier)
    expected, job = run_job(store, ablation), cancel_half_way(store, ablation)
    run_job(store, Attribute(corpus="reviews", model=classifier))  # must not join its sources
    retry(store, job)
    with store.read() as session:
        assert find_result(session, job.id).tables == find_result(session, expected.id).tables


def test_one_run_never_mixes_two_models(store, tmp_path):
    model = made_up.save_model(tmp_path / "model", "ForSequenceClassification")
    job = cancel_half_way(store, lime(model))
    made_up.save_model(tmp_path / "model", "ForSequenceClassification", limit=100)
    assert "have changed" in retry(store, job).error


def test_a_job_makes_way_for_a_more_urgent_one(store, classifier):
    def outrank(job):
        submit(store, Tag(corpus="story"), priority=1)
        for _ in range(2):  # two heartbeats, so that one has surely seen it
            lease = refreshed(store, job).lease_until
            wait_for(lambda lease=lease: refreshed(store, job).lease_until != lease)

    job = run_until_half(store, lime(classifier), outrank)
    assert refreshed(store, job).status == "queued"
    drain(store)
    assert refreshed(store, job).status == "done"


def test_a_run_survives_the_death_of_its_worker_and_of_the_server(store, classifier):
    job = submit(store, lime(classifier, samples=1500))

    def worker_once_further(server):
        before = scored(store, job.id)
        wait_for(lambda: scored(store, job.id) > before)
        (worker,) = psutil.Process(server.process.pid).children()
        return worker

    with serving(store.settings.home) as server:
        worker_once_further(server).kill()
        wait_for(lambda: refreshed(store, job).crashes == 1)
        assert server.http.get("/").status_code == 200
        orphan = worker_once_further(server)
        server.process.kill()
    wait_for(lambda: not orphan.is_running() or orphan.status() == psutil.STATUS_ZOMBIE)
    assert refreshed(store, job).status == "queued"
    with serving(store.settings.home) as server:
        assert server.wait_until_ended(job.id)["status"] == "done"
    assert_same_run(store, job.id, run_job(store, lime(classifier, samples=1500)).id)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        ("reviews", {}, "answers questions, but reviews has none"),
        ("story", {"method": "occlusion", "removal": "delete"}, "mask or unknown token"),
        ("story", {"target": "contrast", "contrast": ["a", "b"]}, "no labels to contrast"),
    ],
)
def test_a_job_that_cannot_work_says_what_to_do(store, span_model, corpus, options, message):
    job = run_job(store, Attribute(corpus=corpus, model=span_model, **options), expect="failed")
    assert message in job.error


def test_scores_never_land_on_another_text_that_took_an_items_key(store, classifier):
    def replace_items(job):
        with store.write() as session:
            corpus_id = open_corpus(session, "reviews").id
            session.execute(delete(ItemRow).filter_by(corpus_id=corpus_id, key="r0"))
            other = Item("r0", Text.split("other", "Quite another film."))
            add_dataset(session, ImportRow(corpus_id=corpus_id, files=[]), Dataset([other]))

    job = run_until_half(store, Attribute(corpus="reviews", model=classifier), replace_items)
    with store.read() as session:
        assert scored_items(session, job.id) == {f"r{number}" for number in range(1, 8)}


def test_a_worker_with_a_broken_device_takes_no_model_jobs(store, classifier):
    model, tag = submit(store, lime(classifier)), submit(store, Tag(corpus="story"))
    with serving(store.settings.home, GAZELENS_DEVICE="cuda:99") as server:
        assert server.wait_until_ended(tag.id)["status"] == "done"
        page = server.http.get("/jobs").text
    assert "No worker serves the gpu queue" in page and "Set GAZELENS_DEVICE" in page
    assert refreshed(store, model).status == "queued"


def test_a_cuda_error_ends_the_process_and_not_the_job(store, classifier):
    def fail(job):
        raise RuntimeError("CUDA error: unspecified launch failure")  # as a GPU would

    with pytest.raises(SystemExit):
        run_until_half(store, lime(classifier), fail)
    with store.read() as session:
        (job,) = queue.jobs_with_status(session, ["queued"])
    drain(store)
    assert (refreshed(store, job).status, job.crashes) == ("done", 1)
