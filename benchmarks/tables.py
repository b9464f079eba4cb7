"""A large table: its import beside pyarrow's time to read the same file.

    python benchmarks/tables.py [--rows 260000 2600000] [--only read import refuse]

The table is simulated. It has the shape of OneStop's interest-area report: 156 columns, one row
for each reader and word, and 2.6 million rows at its real size. Each part runs in a new process,
and is timed in CPU seconds after its modules have loaded.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from processes import peak_megabytes

from gazelens.api import import_files
from gazelens.formats.contents import Hints
from gazelens.formats.files import MAX_ROWS, BadFile, InputFile
from gazelens.formats.reading import GivenFile, ImportSettings, read_file, read_files
from gazelens.formats.tables.files.delimited import read_delimited

WORDS, TRIALS_PER_READER, TEXTS = 110, 65, 324
OF_TRIAL = ["participant_id", "TRIAL_INDEX", "paragraph_id", "question"]
OF_TRIAL += [f"trial_variable_{n}" for n in range(52)]
OF_WORD = ["IA_ID", "IA_LABEL", "IA_LEFT", "IA_RIGHT", "IA_TOP", "IA_BOTTOM"]
OF_WORD += [f"word_feature_{n}" for n in range(24)]
OF_ROW = ["IA_FIXATION_COUNT", "IA_DWELL_TIME", "IA_FIRST_FIXATION_DURATION"]
OF_ROW += ["IA_FIRST_RUN_DWELL_TIME", "IA_REGRESSION_PATH_DURATION"]
OF_ROW += [f"IA_OTHER_{n}" for n in range(65)]


def word_cells(rng: np.random.Generator) -> list[str]:
    """The cells about each word of one text. Some labels need quotes, and some go beyond ASCII."""
    cells = []
    for place in range(WORDS):
        word = "".join(rng.choice(list("etaoinshrdlu"), rng.integers(2, 9)))
        label = {7: f'"{word},"', 20: f"{word}’s"}.get(place % 25, word)
        left, top = 100 + 150 * (place % 11), 100 + 100 * (place // 11)
        features = [*rng.random(4).round(6), *rng.integers(0, 20, 20)]
        box = [left, left + 150, top, top + 100]
        cells.append(",".join(map(str, [place + 1, label, *box, *features])))
    return cells


def row_cells(rng: np.random.Generator, rows: int) -> list[str]:
    """A third of the words are skipped. The other columns run from flags to time stamps."""
    count = rng.choice(4, rows, p=[0.33, 0.42, 0.18, 0.07])
    first = rng.integers(80, 400, rows)
    total = first * count
    columns = [pa.array(values).cast(pa.string()) for values in (count, total)]
    others = [first, first, total]
    others += [rng.integers(0, (2, 5, 100, 1500, 30_000)[n % 5], rows) for n in range(65)]
    columns += [pc.if_else(count > 0, pa.array(values).cast(pa.string()), ".") for values in others]
    return list(pc.binary_join_element_wise(*columns, ",").to_pylist())


def generate(path: Path, rows: int) -> None:
    """Writes a report of about that many rows, the same each time."""
    rng = np.random.default_rng(0)
    texts = [word_cells(rng) for _ in range(TEXTS)]
    trials = rows // WORDS
    with path.open("w", encoding="utf-8") as stream:
        stream.write(",".join(OF_TRIAL + OF_WORD + OF_ROW) + "\n")
        for reader, done in enumerate(range(0, trials, TRIALS_PER_READER)):
            shown = rng.permutation(TEXTS)[: min(TRIALS_PER_READER, trials - done)]
            gaze = iter(row_cells(rng, len(shown) * WORDS))
            for index, text in enumerate(shown, 1):
                question = f'"According to paragraph {text}, why did they call it ""unusual""?"'
                variables = [*rng.integers(0, 20_000, 12), *rng.integers(0, 4, 40)]
                trial = ",".join(map(str, [f"p{reader}", index, text, question, *variables]))
                stream.writelines(f"{trial},{word},{next(gaze)}\n" for word in texts[text])


def opened(path: Path) -> InputFile:
    """The path as a file that the parsers can stream."""
    return InputFile(path.name, lambda: path.open("rb"))


def with_pyarrow(path: Path) -> None:
    """The baseline: pyarrow's own parser, with all its threads."""
    pyarrow.csv.read_csv(path)


def to_columns(path: Path) -> None:
    """From text to a grid."""
    assert len(read_delimited(opened(path), Hints()).columns) == 156


def to_trials(path: Path) -> None:
    """From text to recordings."""
    assert read_file(opened(path), Hints()).recordings


def to_opening(path: Path) -> None:
    """Only the first rows, as the upload page's preview reads them."""
    uploads = [GivenFile(name=path.name, path=path)]
    [file] = read_files(uploads, ImportSettings(), {}, path.parent, only_openings=True)
    assert file.contents and file.contents.recordings


def to_corpus(path: Path) -> None:
    """The whole import, into a new data folder."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["GAZELENS_HOME"] = home
        import_files("table", path, language="en")


def refusal(path: Path) -> None:
    """A table of too many rows, up to its error."""
    try:
        read_file(opened(path), Hints())
    except BadFile as error:
        assert "more than" in str(error)
    else:
        sys.exit("It was not refused.")


PARTS = {
    "read": {
        "Text to columns": to_columns,
        "Text to trials": to_trials,
        "A preview's opening": to_opening,
    },
    "import": {"The whole import": to_corpus},
}


def _timed(work: Callable[[Path], None], path: Path) -> tuple[float, float]:
    start = time.process_time()
    work(path)
    return time.process_time() - start, peak_megabytes(psutil.Process())


def measure(name: str, work: Callable[[Path], None], path: Path, baseline: float = 0) -> float:
    """Prints the work's CPU seconds and peak memory in a new process, and gives the seconds."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        seconds, megabytes = pool.submit(_timed, work, path).result()
    ratio = f"{seconds / baseline:6.1f} times pyarrow's" if baseline else ""
    print(f"  {name:20} {seconds:7.2f} s {megabytes:6.0f} MB {ratio}", flush=True)
    return seconds


def main() -> None:
    """Generates a table of each size, and times the chosen parts on it."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, nargs="+", default=[260_000, 2_600_000])
    parser.add_argument("--only", nargs="+", default=[*PARTS, "refuse"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.csv"
        for rows in arguments.rows:
            generate(path, rows)
            print(f"{rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB")
            baseline = measure("pyarrow", with_pyarrow, path)
            for part in arguments.only:
                for name, work in PARTS.get(part, {}).items():
                    measure(name, work, path, baseline)
        if "refuse" in arguments.only:
            path.write_bytes(b"time,x,y\n" + b"1000,512.5,384.5\n" * (MAX_ROWS + 1))
            print(f"{MAX_ROWS + 1:,} rows of samples, one too many")
            measure("The refusal", refusal, path)


if __name__ == "__main__":
    main()
