"""The page "Where do they differ?" on a simulated corpus of 500,000 words.

    python benchmarks/words.py [--texts 20000] [--words 25] [--readers 3] [--keep FOLDER]

It times the server's answers, from the first with nothing cached to a brush and a slice.
docs/results.md has the figures.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from fastapi.testclient import TestClient
from pages import Size, add_corpus

from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.web.app import create_app

BRUSHES = [{"x_max": 10 * step, "y_min": 100 - 10 * step} for step in range(1, 10)]
RESIDUALS = {"taken_out": "length_frequency"}
# In this order, since each finds in the cache what those before it left there.
STEPS: dict[str, Sequence[Mapping[str, str | int]]] = {
    "First load": [{}],
    "The same again": [{}] * 3,
    "A new brush": BRUSHES,
    "The next ten words": [{**BRUSHES[4], "page": page} for page in (2, 3, 4)],
    "A slice": [{"level": tag} for tag in ("NOUN", "VERB", "ADJ")],
    "Slicing by something else": [{"by": by} for by in ("length", "frequency", "position")],
    "First load with length and frequency taken out": [RESIDUALS],
    "A new brush there": [{**RESIDUALS, "x_max": 0, "y_min": edge} for edge in (0, 10, 20)],
}


def measure(client: TestClient, address: str) -> None:
    """Prints a table, with the median of each step's requests."""
    print("| Request | Seconds | CPU seconds | kB |\n|---|---|---|---|")
    for step, queries in STEPS.items():
        costs = []
        for query in queries:
            start, cpu = time.perf_counter(), time.process_time()
            size = len(client.get(address, params=query).raise_for_status().content)
            costs.append((time.perf_counter() - start, time.process_time() - cpu, size / 1000))
        seconds, cpu, kilobytes = map(statistics.median, zip(*costs, strict=True))
        print(f"| {step} | {seconds:.2f} | {cpu:.2f} | {kilobytes:,.0f} |", flush=True)


def main() -> None:
    """Make the corpus, unless it was kept, and measure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", type=int, default=20_000)
    parser.add_argument("--words", type=int, default=25, help="of each text")
    parser.add_argument("--readers", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a data folder that keeps the corpus")
    options = parser.parse_args()
    size = Size(options.texts, options.words, options.readers)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Settings(home=options.keep or Path(folder)))
        add_corpus(store, size)
        print(
            f"{size.texts * size.words:,} words in {size.texts:,} texts, {size.readers} readers\n"
        )
        client = TestClient(create_app(store), base_url="http://localhost")
        measure(client, f"/corpora/{size.name}/words")
        store.engine.dispose()


if __name__ == "__main__":
    main()
