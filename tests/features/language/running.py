"""Runs experiments through the API."""

from tests.support import drain


def job_runner(store, client, defaults):
    """`run(kind, **options)` gives a job's id and tables. The same job is run only once.

    `defaults` has each kind's parameters.
    """
    job_ids = {}

    def run(kind, **options):
        body = defaults[kind] | options
        if (key := repr((kind, body))) not in job_ids:
            job_ids[key] = client.post(f"/api/v1/jobs/{kind}", json=body).json()["id"]
            drain(store)
        job = client.get(f"/api/v1/jobs/{job_ids[key]}").json()
        assert job["status"] == "done", job["error"]
        return job["id"], client.get(f"/api/v1/results/{job['id']}").json()["tables"]

    return run
