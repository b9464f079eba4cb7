"""PostgreSQL, Redis, Celery and the web server as real processes, which are made to fail."""

import shutil
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from sqlalchemy import func, select

from gazelens.errors import DatabaseDown
from gazelens.features.attribute.params import Attribute
from gazelens.features.study.params import Study
from gazelens.jobs.workers.broker import TASK, celery_app
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.jobs import leases, queue
from gazelens.store.schema import JobRow, ResultRow, ScoreRow
from tests import made_up, services
from tests.lab.processes import LEASE_SECONDS, Lab, job_process
from tests.support import add_corpus, run_job, wait_for
from tests.training.made_up_tasks import made_up_task

ITEMS = len(made_up.REVIEWS)
LONG = Attribute(corpus="reviews", model="models/tiny", method="lime", samples=300)
WIDE = Attribute(corpus="reviews", model="models/wide")


@pytest.fixture(scope="module")
def shelf(tmp_path_factory, classifier):
    folder = tmp_path_factory.mktemp("shelf")
    shutil.copytree(classifier, folder / "tiny")
    # Small on disk, but a batch of it takes several hundred megabytes in the first layer.
    sizes = {"hidden_size": 4, "num_hidden_layers": 2, "num_attention_heads": 1}
    made_up.save_model(
        folder / "wide", "ForSequenceClassification", intermediate_size=200_000, **sizes
    )
    return folder


def furnish(store, shelf):
    shutil.copytree(shelf, store.settings.models)
    add_corpus(store, "reviews", made_up.reviews())


def values(store, run_id):
    with store.read() as session:
        return Maps(session, open_corpus(session, "reviews")).get(Source("run", run_id)).values


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, shelf):
    """By model: what a laptop computes, in one piece."""
    store = Store(Settings(home=tmp_path_factory.mktemp("laptop")))
    furnish(store, shelf)
    yield {run.model: values(store, run_job(store, run).id) for run in (LONG, WIDE)}
    store.engine.dispose()


@pytest.fixture(scope="module")
def running_lab(tmp_path_factory, shelf):
    with services.Postgres() as postgres, services.Redis() as redis:
        lab = Lab(tmp_path_factory.mktemp("lab"), postgres, redis)
        furnish(lab.store, shelf)
        add_corpus(lab.store, "other", made_up.reviews())
        yield lab
        lab.close()


@pytest.fixture
def lab(running_lab):
    running_lab.ordinary()
    return running_lab


def row(lab, job_id):
    with lab.store.read() as session:
        return queue.find_job(session, job_id)


def scores(lab, job_id):
    with lab.store.read() as session:
        return session.scalar(select(func.count()).where(ScoreRow.run_id == job_id))


@contextmanager
def under_way(lab, job_id):
    """Lets a job through one write at a time, and holds it up once it has stored some items."""
    while True:
        with lab.holding_up("reviews"):
            assert row(lab, job_id).status in queue.ACTIVE
            if stored := scores(lab, job_id):
                assert stored < ITEMS
                yield
                return
            time.sleep(0.05)


def pages_answer(lab):
    for path in ("/", "/jobs", "/corpora/reviews/overview"):
        assert lab.web.http.get(path).status_code == 200


@pytest.fixture
def ends_well(lab, undisturbed):
    def check(job_id, crashes=0):
        job = lab.web.wait_until_ended(job_id)
        assert job["status"] == "done", job["error"]
        expected = undisturbed[job["parameters"]["model"]]
        np.testing.assert_allclose(values(lab.store, job_id), expected, rtol=1e-4, atol=1e-9)
        assert (scores(lab, job_id), row(lab, job_id).crashes) == (ITEMS, crashes)
        with lab.store.read() as session:
            assert len(session.get(ResultRow, job_id).tables["predictions"]) == ITEMS
            assert queue.parts_of(session, job_id) == []
        pages_answer(lab)

    return check


def test_only_the_spawned_process_has_torch_and_it_reports_its_model(lab, ends_well):
    ends_well(job_id := lab.launch(LONG))
    (worker,) = lab.workers

    def has_torch(pid):
        return any("libtorch" in part.path for part in psutil.Process(pid).memory_maps())

    assert has_torch(job_process(worker).pid)
    assert not has_torch(worker.pid) and not has_torch(lab.web.process.pid)
    wait_for(lambda: lab.row_of(worker).models == ["tiny"])
    page = lab.web.http.get("/jobs").text
    assert "cpu: " in page and "<dd>tiny</dd>" in page
    assert "No worker serves the cpu queue" in page and "serves the gpu queue" not in page
    assert any(line.get("job") == job_id for line in lab.process_log())


def test_the_process_that_runs_the_job_is_killed(lab, ends_well):
    with under_way(lab, job_id := lab.launch(LONG)):
        job_process(lab.workers[0]).kill()
        wait_for(lambda: row(lab, job_id).crashes)
        pages_answer(lab)
    ends_well(job_id, crashes=1)
    assert "The worker died: it was killed by SIGKILL" in lab.job_log(job_id)


def test_the_whole_worker_is_killed(lab, ends_well):
    with under_way(lab, job_id := lab.launch(LONG)):
        lab.workers[0].kill()
        wait_for(lambda: row(lab, job_id).status == "queued")
    wait_for(lambda: "No worker serves the gpu" in lab.web.http.get(f"/jobs/{job_id}").text)
    lab.ordinary()
    ends_well(job_id, crashes=1)


def test_the_web_process_is_killed(lab, ends_well):
    first, second = lab.launch(LONG), lab.launch(LONG)
    with under_way(lab, first):
        lab.web.process.kill()
        with lab.redis.client() as redis:
            redis.delete("gpu")  # so the worker must find the second job by itself
    wait_for(lambda: row(lab, second).status == "done")
    lab.start_web()
    ends_well(first)
    ends_well(second)


def test_redis_is_down_at_submission(lab, ends_well):
    lab.redis.stop()
    job_id = lab.launch(LONG)
    pages_answer(lab)
    for path in ("/jobs", f"/jobs/{job_id}"):
        assert f"Redis at 127.0.0.1:{lab.redis.port} cannot be used" in lab.web.http.get(path).text
    assert lab.web.http.get("/healthz").json()["broker"] == "down"
    wait_for(lambda: lab.row_of(lab.workers[0]).problem)
    assert row(lab, job_id).status == "queued"
    lab.redis.start()
    ends_well(job_id)
    assert lab.row_of(lab.workers[0]).problem is None


def test_redis_restarts_empty(lab, ends_well):
    first, second = lab.launch(LONG), lab.launch(LONG)
    with under_way(lab, first), lab.redis.client() as redis:
        wait_for(lambda: redis.llen("gpu"))
        lab.redis.stop()
        lab.redis.start()
    ends_well(first)
    ends_well(second)


def test_postgresql_crashes_and_stays_down_for_longer_than_a_lease(lab, ends_well):
    with pytest.raises(DatabaseDown), under_way(lab, job_id := lab.launch(LONG)):
        lab.postgres.stop()
    page, answer = lab.web.http.get("/jobs"), lab.web.http.get(f"/api/v1/jobs/{job_id}")
    assert (page.status_code, answer.status_code) == (503, 503)
    assert "The database is down" in page.text and "database" in answer.json()["detail"]
    assert lab.web.http.get("/healthz").status_code == 503
    time.sleep(LEASE_SECONDS + 1)
    lab.postgres.start()
    ends_well(job_id)
    assert any("database was interrupted" in line for line in lab.job_log(job_id))


def test_a_worker_that_starts_a_process_while_postgresql_is_down_is_seen_again(lab, ends_well):
    (worker,), logged = lab.workers, len(lab.process_log())
    lab.postgres.stop()
    job_process(worker).kill()
    wait_for(lambda: "Cannot open the database" in str(lab.process_log()[logged:]))
    lab.postgres.start()
    ends_well(lab.launch(LONG))
    wait_for(lambda: getattr(lab.row_of(worker), "models", None))
    seen = lab.row_of(worker).seen_at
    wait_for(lambda: lab.row_of(worker).seen_at > seen)


def test_a_job_outlives_the_visibility_timeout_and_messages_arrive_twice(lab, ends_well):
    with under_way(lab, job_id := lab.launch(LONG)), lab.redis.client() as redis:
        holder, unacknowledged = row(lab, job_id).runner, set(redis.hkeys("unacked"))
        assert unacknowledged
        time.sleep(LEASE_SECONDS + 1)
        lab.start_worker()  # as it starts, it has overdue messages delivered again
        wait_for(lambda: not unacknowledged & set(redis.hkeys("unacked")))
        with celery_app(lab.store.settings) as app:
            for _ in range(2):
                app.send_task(TASK, [job_id], queue="gpu")
        wait_for(lambda: not redis.llen("gpu") and not redis.hlen("unacked"))
        assert row(lab, job_id).runner == holder
        assert sum(line.startswith("Started") for line in lab.job_log(job_id)) == 1
    ends_well(job_id)


def test_two_workers_share_a_large_job_and_one_may_leave(lab, ends_well, tmp_path):
    # Another machine has the shared folder at another path.
    shutil.copytree(lab.store.settings.models, tmp_path / "mounted" / "models")
    second_worker = lab.start_worker(GAZELENS_HOME=str(tmp_path / "mounted"))
    job_id = lab.launch(LONG)

    def busy_parts():
        with lab.store.read() as session:
            return [part for part in queue.parts_of(session, job_id) if part.status == "running"]

    with under_way(lab, job_id):
        wait_for(lambda: len(busy_parts()) == 2)
        wait_for(lambda: "parts done, 2 running" in lab.web.job(job_id)["message"])
        assert lab.web.job(job_id)["status"] == "running"
        assert {job["kind"] for job in lab.web.jobs()} == {"attribute"}
        second_worker.terminate()
        wait_for(lambda: len(busy_parts()) == 1)
    assert second_worker.wait(60) == 0
    ends_well(job_id)


@pytest.mark.skipif(sys.platform != "linux", reason="Limits another process's memory")
def test_out_of_memory_halves_the_batch(lab, ends_well):
    ends_well(lab.launch(WIDE))
    process = job_process(lab.workers[0])
    limits = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 350 * 2**20, limits[1]))
    try:
        ends_well(job_id := lab.launch(WIDE))
    finally:
        process.rlimit(psutil.RLIMIT_AS, limits)
    assert any(
        line.startswith("Out of memory; the batch is halved") for line in lab.job_log(job_id)
    )


def test_a_job_that_always_kills_its_worker_fails_with_the_reason(lab, ends_well):
    with under_way(lab, job_id := lab.launch(LONG)):
        for crashes in range(1, leases.MAX_CRASHES + 1):
            wait_for(lambda: row(lab, job_id).status == "running")
            job_process(lab.workers[0]).kill()  # as the system does when memory runs out
            wait_for(lambda crashes=crashes: row(lab, job_id).crashes == crashes)
    job = lab.web.wait_until_ended(job_id)
    assert job["status"] == "failed"
    assert "died 3 times" in job["error"] and "SIGKILL" in job["error"]
    assert lab.web.http.post(f"/api/v1/jobs/{job_id}/retry").status_code == 200
    ends_well(job_id)


def test_a_short_job_does_not_wait_for_the_end_of_a_long_one(lab):
    lab.stop_worker(lab.workers[0])
    lab.start_worker(GAZELENS_TURN_SECONDS="1")
    long = lab.launch(LONG.model_copy(update={"samples": 5000}))
    wait_for(lambda: row(lab, long).status == "running")
    short = lab.launch(Attribute(corpus="other", model="models/tiny"))
    assert lab.web.wait_until_ended(short)["status"] == "done"
    assert scores(lab, long) < ITEMS
    wait_for(lambda: row(lab, long).status == "running")
    assert lab.web.http.post(f"/api/v1/jobs/{long}/cancel").json()["status"] == "cancelled"
    with lab.store.read() as session:
        assert not session.scalars(select(JobRow).where(JobRow.status.in_(queue.ACTIVE))).all()


def test_a_study_moves_between_the_queues_and_its_training_outlives_a_worker(lab):
    add_corpus(lab.store, "moods", made_up_task("classification"))
    planner = lab.start_worker("cpu")
    design = {"corpus": ["reviews"], "data": ["moods"], "architecture": ["lstm"]}
    job_id = lab.launch(Study(**design, method=["gradient"], base="models/tiny"))
    saved = None
    while not saved:  # one write at a time, so that the training cannot end unseen
        with lab.holding_up("reviews"):
            assert row(lab, job_id).status in queue.ACTIVE
            time.sleep(0.05)
            if saved := list(lab.store.settings.training.glob("*/*.safetensors")):
                job_process(lab.workers[0]).kill()
    job = lab.web.wait_until_ended(job_id)
    assert job["status"] == "done", job["error"]
    (model,) = [entry for entry in lab.web.http.get("/api/v1/models").json() if entry["training"]]
    assert any("goes on from step" in line for line in lab.job_log(model["training"]["job"]))
    lab.stop_worker(planner)
