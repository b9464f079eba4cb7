"""How a corpus's pages grow with the words of one text and with its readers, on simulated data.

    python benchmarks/pages.py [--words 1000] [--readers 100] [--keep FOLDER] [--only PAGE...]

Each is measured at N and 10 N. A page fails if it takes more than ten times the CPU at 10 N, or
passes 2 MB; the exit status says whether one did. docs/results.md has the figures.
"""

import argparse
import gc
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import generated
from fastapi.testclient import TestClient
from processes import run_command

from gazelens.saliency.answers import prepare_pages
from gazelens.settings import Settings
from gazelens.store.corpora.corpus import corpus_row, find_corpus, touch
from gazelens.store.corpora.editing import mark_reader, reader_rows
from gazelens.store.database import Store
from gazelens.web.app import create_app

MAX_BYTES, MAX_GROWTH = 2_000_000, 10
# A scanpath has a page of its own, at {trial}.
PAGES = (
    "",
    "overview",
    "texts",
    "text?item=t0",
    "text?item=t0&readers=true",
    "pos",
    "sdpc",
    "readers",
    "readers?skipped=omit",
    "contrast",
    "trials",
    "trials/{trial}",
)


@dataclass(frozen=True)
class Size:
    texts: int
    words: int  # of each text
    readers: int

    @property
    def name(self) -> str:
        return f"simulated-{self.texts}-{self.words}-{self.readers}"


@dataclass(frozen=True)
class Visit:
    first: float  # CPU seconds with nothing cached
    again: float
    size: int


def add_corpus(store: Store, size: Size) -> None:
    """Import a simulated corpus with two groups of readers, unless it is there."""
    with store.read() as session:
        if find_corpus(session, size.name):
            return
    home = store.settings.home
    gaze, texts = generated.write_files(home / size.name, size.texts, size.readers, size.words)
    run_command(
        home, "import", gaze, "--texts", texts, "--corpus", size.name, "--language", "en", "--json"
    )
    generated.complete(store, size.name)
    with store.write() as session:
        corpus = corpus_row(session, size.name).id
        for number, reader in enumerate(reader_rows(session, corpus)):
            mark_reader(session, corpus, reader.key, {"group": ("young", "old")[number % 2]})


def visit(store: Store, client: TestClient, size: Size, page: str) -> Visit:
    """Request a page twice, the first time with nothing cached."""
    if "{trial}" in page:
        trials = client.get(f"/api/v1/corpora/{size.name}/trials").json()["trials"]
        page = page.format(trial=trials[0]["id"])
    with store.write() as session:
        touch(session, corpus := corpus_row(session, size.name).id)  # which outdates the cache
    with store.read() as session:
        prepare_pages(session, corpus)  # as an import does at its end
    seconds = []
    for _ in range(2):
        gc.collect()
        start = time.process_time()
        response = client.get(f"/corpora/{size.name}/{page}".rstrip("/")).raise_for_status()
        seconds.append(time.process_time() - start)
    return Visit(seconds[0], seconds[1], len(response.content))


def compare(store: Store, title: str, small: Size, large: Size, pages: Sequence[str]) -> bool:
    """Prints a table. True if every page passes."""
    add_corpus(store, small)
    add_corpus(store, large)
    client, passed = TestClient(create_app(store), base_url="http://localhost"), True
    print(f"\n| {title} | Seconds at N | at 10 N | Ratio | Again at 10 N | kB at N | at 10 N |")
    print("|---" * 7 + "|")
    for page in pages:
        visit(store, client, small, page)  # loads its libraries and templates
        few, many = (visit(store, client, size, page) for size in (small, large))
        fails = many.first > MAX_GROWTH * few.first or many.size > MAX_BYTES
        passed = passed and not fails
        print(
            f"| {page or 'the corpus'}{' FAILS' if fails else ''} | {few.first:.2f} | "
            f"{many.first:.2f} | {many.first / few.first:.1f} | {many.again:.2f} | "
            f"{few.size / 1000:,.0f} | {many.size / 1000:,.0f} |",
            flush=True,
        )
    return passed


def main() -> None:
    """Print the tables by words and by readers. Exit with status 1 if a page fails."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--words", type=int, default=1000, help="N, for one text of 14 readers")
    parser.add_argument("--readers", type=int, default=100, help="N, for 10 texts of 20 words")
    parser.add_argument("--keep", type=Path, help="a data folder that keeps the corpora")
    parser.add_argument("--only", nargs="+", default=PAGES, metavar="PAGE")
    options, readers = parser.parse_args(), generated.READERS
    by_words = Size(1, options.words, readers), Size(1, 10 * options.words, readers)
    by_readers = Size(10, 20, options.readers), Size(10, 20, 10 * options.readers)
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Settings(home=options.keep or Path(folder)))
        passed = [
            compare(store, f"N = {options.words:,} words", *by_words, options.only),
            compare(store, f"N = {options.readers:,} readers", *by_readers, options.only),
        ]
        store.engine.dispose()
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
