"""Summarisation models on news articles: their ROUGE, or the memory that each method needs.

    python benchmarks/summarisers.py rouge [FOLDER] [--articles N] [--model NAME ...]
    python benchmarks/summarisers.py memory [FOLDER] [--seconds N] [--model NAME ...]

FOLDER is as for benchmarks/generation.py. `rouge` decodes freely, as a run does, and scores against
the writers' summaries. `memory` explains a writer's summary of an article that fills the model's
input, each method in a process of its own. A method is stopped after --seconds, since it does its
largest batches first; its whole time is then estimated from its progress.
"""

import argparse
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
from generation import articles, timed
from processes import peak_megabytes

from gazelens.attribution.generation.generator import TextGenerator
from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.options import MethodOptions
from gazelens.features.rouge.compute import decode_without
from gazelens.text.rouge import Rouge
from gazelens.text.words import Item

BART = "facebook/bart-large-cnn"
WORK = ("attention", "gradient", "integrated-gradients", "occlusion", "macro ablation")


def rouge(name: str, items: Sequence[Item]) -> str:
    """A model's row: each ROUGE's mean and standard error, and the seconds for an article."""
    generator, score = TextGenerator(load_model(describe_model(name))), Rouge("en")
    seconds, outputs = timed(
        lambda: [generator.free(item, item.references, DecodingOptions())[1] for item in items]
    )
    pairs = zip(outputs, items, strict=True)
    scores = np.array(
        [[*score(output.content, item.references).values()] for output, item in pairs]
    )
    errors = scores.std(axis=0, ddof=1) / np.sqrt(len(items))
    cells = [
        f"{mean:.3f} ± {error:.3f}" for mean, error in zip(scores.mean(axis=0), errors, strict=True)
    ]
    return f"| {name} | {' | '.join(cells)} | {seconds / len(items):.1f} |"


def memory(name: str, item: Item, work: str, seconds: float) -> str:
    """A row with the peak memory and the time of one of `WORK`, stopped after `seconds`."""
    generator = TextGenerator(load_model(describe_model(name), "cpu"))
    source, output = generator.forced(item, item.references[0])
    start, done = time.perf_counter(), 1.0

    def progress(share: float) -> None:
        nonlocal done
        if share and time.perf_counter() - start > seconds:
            done = share
            raise TimeoutError

    with suppress(TimeoutError):
        if work == "macro ablation":
            removals = [frozenset({word}) for word in range(24)]
            decode_without(generator, source, removals, (len(output), len(output)), 4, progress)
        else:
            generator.explain(source, output, MethodOptions(method=work), progress)
    took = f"{(time.perf_counter() - start) / done:,.0f}"
    if done < 1:
        took = f"about {took}"
    size, peak = f"{len(source.window)} × {len(output)}", peak_megabytes(psutil.Process())
    return f"| {name} | {size} | {work} | {peak / 1000:.1f} | {took} |"


def main() -> None:
    """Print the chosen table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["rouge", "memory"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--model", nargs="+")
    parser.add_argument("--articles", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=40)
    parser.add_argument("--only", nargs="+", choices=WORK, default=WORK)
    arguments = parser.parse_args()
    items = articles(arguments.folder)
    if arguments.what == "rouge":
        print("| Model | ROUGE-1 | ROUGE-2 | ROUGE-L | Seconds each |\n|---|---|---|---|---|")
        for name in arguments.model or ["google-t5/t5-small", "google/flan-t5-base", BART]:
            print(rouge(name, items[: arguments.articles]), flush=True)
        return
    longest = max(items, key=lambda item: len(item.text))
    print("| Model | Tokens | Method | Peak GB | Seconds |\n|---|---|---|---|---|")
    for name in arguments.model or [BART]:
        for work in arguments.only:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                print(
                    pool.submit(memory, name, longest, work, arguments.seconds).result(), flush=True
                )


if __name__ == "__main__":
    main()
