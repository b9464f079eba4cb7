"""A lab's server under load: many clients during a run, and two workers sharing a run.

Set GAZELENS_DATABASE_URL and GAZELENS_BROKER_URL to an empty PostgreSQL database and an empty Redis
database, and GAZELENS_HOME to a new folder. The corpora are simulated; the model is real.

    python benchmarks/lab.py clients [--texts 5000] [--clients 50] [--seconds 60]
    python benchmarks/lab.py workers [--texts 5000] [--rounds 3]
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import generated
import httpx2
import numpy as np
import psutil
from processes import COMMAND, peak_megabytes

from gazelens.attribution.models.defaults import SENTIMENT_MODEL
from gazelens.features.attribute.params import Attribute
from gazelens.jobs.kind import enqueue
from gazelens.settings import Settings
from gazelens.store.accounts import credentials, users
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.database import Store
from gazelens.store.jobs import queue
from gazelens.store.jobs.workers import live_workers
from gazelens.store.schema import JobRow, new_id

ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1"}
ANALYSES = ("overview", "pos", "sdpc", "readers")
PAGES = (*ANALYSES, "texts", "texts?sort=sd&page=3", "trials")


class Visit(NamedTuple):
    outcome: str
    seconds: float
    is_analysis: bool


def add_corpus(store: Store, texts: int) -> str:
    """Import a simulated corpus of this many texts, unless it is there. Returns its name."""
    name = f"simulated-{texts}"
    with store.read() as session:
        if find_corpus(session, name):
            return name
    gaze, table = generated.write_files(store.settings.home / name, texts)
    command = [*COMMAND, "import", str(gaze), "--texts", str(table), "--corpus", name]
    subprocess.run(command, check=True, capture_output=True)
    generated.complete(store, name)
    return name


@contextmanager
def running(*arguments: str, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """A `gazelens` command on one thread, with these variables, until the block ends."""
    environment = {**ONE_THREAD, **variables}
    command = [*COMMAND, *arguments]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def launch(store: Store, corpus: str, method: str = "gradient") -> str:
    """Queue a run of the sentiment model, and return its id."""
    with store.write() as session:
        return enqueue(session, Attribute(corpus=corpus, model=SENTIMENT_MODEL, method=method)).id


def look_up(store: Store, job_id: str) -> JobRow:
    """The job as it is now. If it has failed, the benchmark ends."""
    with store.read() as session:
        job = queue.find_job(session, job_id)
    if job.error:
        sys.exit(job.error)
    return job


def wait_for_end(store: Store, job_id: str) -> float:
    """Seconds from its launch to its end."""
    while (job := look_up(store, job_id)).finished_at is None:
        time.sleep(0.5)
    return (job.finished_at - job.created_at).total_seconds()


def browse(
    address: str, token: str, corpus: str, texts: int, until: float, seed: int
) -> list[Visit]:
    """One client, which never pauses."""
    rng, outcomes = random.Random(seed), []
    headers = {"authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=address, headers=headers, timeout=120, trust_env=False) as client:
        while (began := time.monotonic()) < until:
            views = [*PAGES, *(f"text?item=t{rng.randrange(texts)}" for _ in range(5))]
            path = rng.choice(["/", "/jobs", *(f"/corpora/{corpus}/{view}" for view in views)])
            try:
                outcome = str(client.get(path).status_code)
            except httpx2.HTTPError as error:
                outcome = type(error).__name__
            outcomes.append(Visit(outcome, time.monotonic() - began, path.endswith(ANALYSES)))
    return outcomes


def clients(store: Store, options: argparse.Namespace) -> None:
    """Time the pages that many clients ask for while a worker is busy with a run."""
    texts = options.texts
    corpus = add_corpus(store, texts)
    with store.write() as session:
        user = users.add_user(session, new_id(), "admin", users.hash_password(new_id()))
        _, token = credentials.issue(session, user.id, "token")
    with running("serve", "--port", "0", "--no-demo", "--no-browser") as web, running("worker"):
        assert web.stdout
        (address,) = re.findall(r"http://\S+(?=/)", web.stdout.readline())
        job_id = launch(store, corpus, "integrated-gradients")
        while not (before := look_up(store, job_id).progress):
            time.sleep(0.5)
        # The first round meets a server that has computed nothing yet.
        for stage in ("First", "Later"):
            client = partial(
                browse, address, token, corpus, texts, time.monotonic() + options.seconds
            )
            with ThreadPoolExecutor(options.clients) as pool:
                visits = list(chain.from_iterable(pool.map(client, range(options.clients))))
            print(
                f"{stage} {options.seconds} s: {dict(Counter(visit.outcome for visit in visits))}"
            )
            for analyses, title in ((False, "other pages"), (True, "analyses")):
                seconds = [visit.seconds for visit in visits if visit.is_analysis == analyses]
                middle, high, most = np.percentile(seconds, [50, 95, 100])
                print(f"  {title}: median {middle:.2f} s, 95% {high:.2f} s, most {most:.2f} s")
        peak = peak_megabytes(psutil.Process(web.pid))
        job = look_up(store, job_id)
        with store.write() as session:
            queue.cancel(session, queue.find_job(session, job_id))
    print(f"Web process: {peak:.0f} MB at most")
    print(f"The run is {job.status}: {before:.2%} to {job.progress:.2%}, {job.crashes} crashes")


def workers(store: Store, options: argparse.Namespace) -> None:
    """Against two workers that share nothing: each has its own SQLite file, half as many texts."""
    texts = options.texts
    corpus, half = add_corpus(store, texts), add_corpus(store, texts // 2)
    laptops = [copy_to_laptop(half, store.settings.home / f"apart-{n}") for n in (1, 2)]
    with ExitStack() as stack:
        for worker_store in (store, store, *laptops):
            stack.enter_context(running("worker", **worker_store.settings.as_environment()))
        while True:
            with store.read() as session:
                if sum(bool(worker.device) for worker in live_workers(session)) == 2:
                    break
            time.sleep(0.5)
        warm_up(store, corpus)
        for laptop in laptops:
            warm_up(laptop, half)
        ratios = []
        for _ in range(options.rounds):
            shared = texts / wait_for_end(store, launch(store, corpus))
            launched = [(laptop, launch(laptop, half)) for laptop in laptops]
            alone = sum(texts // 2 / wait_for_end(laptop, job_id) for laptop, job_id in launched)
            ratios.append(shared / alone)
            print(f"Texts a second: {shared:.1f} sharing, {alone:.1f} apart", flush=True)
    print(f"Sharing reaches {statistics.median(ratios):.1%} (median of {options.rounds} rounds)")


def warm_up(store: Store, corpus: str) -> None:
    """Until all of its workers have the model loaded."""
    job_id = launch(store, corpus)
    while True:
        with store.read() as session:
            workers = live_workers(session)
        if workers and all(worker.models for worker in workers):
            break
        time.sleep(0.5)
    with store.write() as session:
        queue.cancel(session, queue.find_job(session, job_id))
    time.sleep(5)


def copy_to_laptop(corpus: str, home: Path) -> Store:
    """A new SQLite store in `home`, into which the corpus is restored from a backup."""
    laptop = Store(Settings(home=home, database_url=None, broker_url=None))
    archive = str(home / f"{new_id()}.zip")
    subprocess.run([*COMMAND, "backup", archive, "--corpus", corpus], check=True)
    environment = {**os.environ, **laptop.settings.as_environment()}
    subprocess.run([*COMMAND, "restore", archive], env=environment, check=True)
    return laptop


def main() -> None:
    """Run the chosen benchmark on the database and broker that the environment names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["clients", "workers"])
    parser.add_argument("--texts", type=int, default=5000)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=3)
    options, settings = parser.parse_args(), Settings()
    if not (settings.database_url and settings.broker_url):
        sys.exit(__doc__)
    {"clients": clients, "workers": workers}[options.what](Store(settings), options)


if __name__ == "__main__":
    main()
