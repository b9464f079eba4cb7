"""Stop a training job partway, as another job's turn does."""

import pytest

from gazelens.jobs import heartbeat
from gazelens.jobs.resumable import run_resumably
from gazelens.jobs.workers.polling import work_one
from gazelens.store.jobs.results import find_result
from tests.support import refreshed, submit


def tables_of(store, job):
    with store.read() as session:
        return find_result(session, job.id).tables


def paused_at(step, store, parameters, work, key=None):
    """`work` is the kind's module, and `key` that of the training to stop; by default the first."""

    def run_until_outranked(training, context, training_key, about, advance):
        def outrank(share):
            context.outranked = training.step == step and key in (training_key, None)

        context.began = float("inf")
        run_resumably(training, context, training_key, about, outrank)

    job = submit(store, parameters)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "run_resumably", run_until_outranked)
        patch.setattr(heartbeat, "_BEAT_SECONDS", 3600)  # a beat would find that nobody waits
        work_one(store, "test")
    assert refreshed(store, job).status == "queued", refreshed(store, job).error
    return job
