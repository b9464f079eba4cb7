"""How much longer the playground's answer takes than the model's own passes.

    python benchmarks/playground.py [--model NAME] [--method gradient] [--repeats 20]

A real server and its worker answer, with the model warm: first idle, then during a run of the
same model. The exit status says whether a target was missed. docs/results.md has the figures.
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from processes import Server, serving

from gazelens.attribution.explain import explain
from gazelens.attribution.models.defaults import SENTIMENT_MODEL
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.tasks import task_for
from gazelens.catalogue.entries import About
from gazelens.features.playground.page import EXAMPLE
from gazelens.features.playground.params import Explain
from gazelens.importing.dataset import Dataset
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.imports.datasets import create_corpus
from gazelens.text.words import Item, Text

IDLE_TARGET, BUSY_TARGET = 0.1, 1.0  # seconds beyond the model's passes
ITEMS, WORDS = 5000, 20  # enough that the run outlasts the measurement on a CPU


def add_corpus(settings: Settings) -> None:
    chance, vocabulary = random.Random(0), EXAMPLE.split()
    texts = [" ".join(chance.choices(vocabulary, k=WORDS)) for _ in range(ITEMS)]
    items = [Item(str(n), Text.split(str(n), text)) for n, text in enumerate(texts)]
    store = Store(settings)
    with store.write() as session:
        create_corpus(session, "shuffled", About("Shuffled words"), Dataset(items))
    store.engine.dispose()


def timed(work: Callable[[], object], repeats: int, longest_pause: float) -> list[float]:
    """Seconds for each call. Random pauses keep the calls from falling in step with the worker."""
    chance, seconds = random.Random(0), []
    for _ in range(repeats):
        time.sleep(chance.uniform(0, longest_pause))
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return seconds


def own_passes(asked: Explain, device: str, repeats: int) -> float:
    """The median seconds that the method takes in this process, with no server."""
    model = load_model(describe_model(asked.model), device)
    task = task_for(model, dict.fromkeys(model.card.labels), asked.method)
    work = partial(explain, model, task, [asked.item()], asked.options())
    work()
    return statistics.median(timed(work, repeats, 0.1))


def during_a_run(
    server: Server, asked: Explain, ask: Callable[[], object], repeats: int
) -> list[float]:
    """The seconds of each answer while the worker runs the same settings on a corpus."""
    run = {"corpus": "shuffled", "model": asked.model, "method": asked.method}
    job_id = server.http.post("/api/v1/jobs/attribute", json=run).raise_for_status().json()["id"]
    path = f"/api/v1/jobs/{job_id}"
    while (job := server.http.get(path).json())["status"] in ("queued", "running"):
        if job["progress"] > 0:
            break
        time.sleep(0.2)
    seconds = timed(ask, repeats, 0.5)
    if (job := server.http.get(path).json())["status"] != "running":
        raise SystemExit(f"The run did not last: it is {job['status']}. {job['error'] or ''}")
    server.http.post(f"{path}/cancel")
    return seconds


def report(title: str, seconds: list[float], base: float, target: float) -> bool:
    """Print a row of the table, and return whether the median meets the target."""
    median, longest = statistics.median(seconds), max(seconds)
    cells = (median, median - base, longest - base, target)
    print(f"| {title} | {' | '.join(f'{1000 * cell:,.0f}' for cell in cells)} |")
    return median - base <= target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default=SENTIMENT_MODEL)
    parser.add_argument("--method", default="gradient")
    parser.add_argument("--repeats", type=int, default=20)
    options = parser.parse_args()
    body = {"text": EXAMPLE, "model": options.model, "method": options.method}
    asked = Explain(**body)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = Settings(home=Path(folder))
        add_corpus(settings)
        with serving(settings.home) as server:
            while not any(worker["device"] for worker in server.http.get("/api/v1/workers").json()):
                time.sleep(0.2)
            ask = partial(server.request, "/api/v1/explain", "POST", body)
            print(f"The first answer, which loads the model: {ask().seconds:.1f} s")
            passes = own_passes(asked, settings.device, options.repeats)
            idle = timed(ask, options.repeats, 0.1)
            busy = during_a_run(server, asked, ask, options.repeats)
    print(f"The model's own passes on {len(EXAMPLE.split())} words: {1000 * passes:.0f} ms\n")
    print("| Worker | Answer (ms) | Beyond the passes: median | Longest | Target |")
    print("|---|---|---|---|---|")
    met = [
        report("Idle", idle, passes, IDLE_TARGET),
        report("During a run", busy, passes, BUSY_TARGET),
    ]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
