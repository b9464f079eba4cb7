"""Events from EyeLink ASC: Gazelens beside pymovements' from_asc, in one run.

    python benchmarks/asc.py [MEGABYTES [LARGE_MEGABYTES]]

Both read a generated file of 50 MB (one eye, 1000 Hz), and must find the same fixations.
pymovements cannot skip the samples. Gazelens then reads a file of 1,000 MB, to show its memory.
"""

import random
import statistics
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pymovements

from gazelens.arrays import Floats
from gazelens.formats.contents import Hints
from gazelens.formats.eyelink import asc
from gazelens.formats.files import InputFile

ROUNDS = 3
FIXATIONS_PER_TRIAL = 100
HEADER = "** CONVERTED FROM generated.edf\n**\nMSG\t1 DISPLAY_COORDS 0 0 1279 1023\n"


def trial(number: int, rng: random.Random) -> Iterator[str]:
    """The lines of one trial: fixations and saccades, with a sample for each millisecond."""
    now = 1_000_000 + number * 60_000
    yield f"MSG\t{now} TRIALID {number}\nMSG\t{now} RECCFG CR 1000 2 1 L\n"
    yield f"MSG\t{now} GAZE_COORDS 0.00 0.00 1279.00 1023.00\n"
    yield f"START\t{now} \tLEFT\tSAMPLES\tEVENTS\n"
    for kind in ("EVENTS", "SAMPLES"):
        yield f"{kind}\tGAZE\tLEFT\tRATE\t1000.00\tTRACKING\tCR\tFILTER\t2\n"
    for _ in range(FIXATIONS_PER_TRIAL):
        position = f"{rng.uniform(0, 1279):7.1f}\t{rng.uniform(0, 1023):7.1f}"
        for kind, length in (("FIX", rng.randint(100, 340)), ("SACC", 30)):
            yield f"S{kind} L   {now}\n"
            yield "".join(f"{now + step}\t{position}\t 1000.0\t...\n" for step in range(length))
            ending = "   1000" if kind == "FIX" else f"{position}\t   2.00\t    200"
            yield f"E{kind} L   {now}\t{now + length - 1}\t{length}\t{position}\t{ending}\n"
            now += length
    yield f"END\t{now} \tSAMPLES\tEVENTS\tRES\t  35.00\t  35.00\n"
    yield f"MSG\t{now} !V TRIAL_VAR item {number}\nMSG\t{now} TRIAL_RESULT 0\n"


def generate(path: Path, megabytes: int) -> None:
    """Write an ASC file of at least this size."""
    rng, number = random.Random(0), 0
    with path.open("w", encoding="ascii") as stream:
        size = stream.write(HEADER)
        while size < megabytes * 10**6:
            size += stream.write("".join(trial(number, rng)))
            number += 1


def with_gazelens(path: Path) -> Floats:
    """The onsets of the file's fixations, in ms."""
    contents = asc.read(InputFile(path.name, lambda: path.open("rb")), Hints())
    onsets = []
    for recording in contents.recordings:
        if recording.fixations and recording.fixations.onset is not None:
            onsets.append(recording.fixations.onset)
    return np.concatenate(onsets)


def with_pymovements(path: Path) -> Floats:
    """The onsets of the file's fixations, in ms."""
    with warnings.catch_warnings(action="ignore"):
        frame = pymovements.gaze.from_asc(path, events=True).events.frame
    onsets = frame.filter(frame["name"] == "fixation_eyelink")["onset"]
    return np.array(onsets, dtype=np.float64)


def compare(path: Path) -> None:
    """Check that both parsers find the same onsets, and print their median times."""
    parsers = {"Gazelens": with_gazelens, "pymovements": with_pymovements}
    seconds: dict[str, list[float]] = {name: [] for name in parsers}
    onsets = {}
    for _ in range(ROUNDS):  # interleaved, so that a busy moment hits both parsers
        for name, read in parsers.items():
            start = time.perf_counter()
            onsets[name] = read(path)
            seconds[name].append(time.perf_counter() - start)
    np.testing.assert_array_equal(onsets["Gazelens"], onsets["pymovements"])
    print(f"{len(onsets['Gazelens']):,} fixations with equal onsets, median of {ROUNDS}")
    for name, times in seconds.items():
        median = statistics.median(times)
        print(f"{name:12} {median:6.2f} s  {median / statistics.median(seconds['Gazelens']):5.1f}x")


def show_memory(path: Path) -> None:
    """Print Gazelens's time and peak memory for the file."""
    start = time.perf_counter()
    count = len(with_gazelens(path))
    seconds = time.perf_counter() - start
    tracemalloc.start()  # in a second reading, as tracing slows it
    with_gazelens(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    size = path.stat().st_size / 1e6
    print(f"{size:6,.0f} MB: {count:,} fixations in {seconds:.2f} s, peak {peak / 1e6:.1f} MB")


def main(megabytes: int = 50, large_megabytes: int = 1000) -> None:
    """Compare the parsers on the smaller file, then show the memory for both sizes."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "generated.asc"
        generate(path, megabytes)
        compare(path)
        show_memory(path)
        generate(path, large_megabytes)
        show_memory(path)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
