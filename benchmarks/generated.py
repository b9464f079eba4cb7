"""A simulated corpus of any size: the files to import, and a run and tags to store beside them.

Nobody read these texts and no model scored them. Readers tend to skip short words and to
refixate long ones, and the run's scores are noise that grows with a token's length.
"""

import csv
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sqlalchemy import update
from wordfreq import top_n_list

from gazelens.attribution.scores import Explanation, Prediction, Segment, TokenScores
from gazelens.saliency.answers import prepare_pages
from gazelens.store.corpora.annotations import save_tags
from gazelens.store.corpora.corpus import corpus_row, touch
from gazelens.store.corpora.items import item_keys, load_items
from gazelens.store.database import Store
from gazelens.store.runs.scores import save_explanations
from gazelens.store.schema import ReaderRow, RunRow
from gazelens.text.syntax import TAG_NAMES
from gazelens.text.words import Item

READERS = 14
LABELS = ("negative", "positive")
_VOCABULARY = 20_000
_CHUNK = 500


def _sentences(texts: int, length: int | None) -> list[list[str]]:
    """By default of 5 to 17 words, drawn by Zipf's law."""
    rng = np.random.default_rng(0)
    words = [word for word in top_n_list("en", _VOCABULARY) if word.isalpha()]
    weights = 1 / np.arange(3, len(words) + 3)
    lengths = np.full(texts, length) if length else rng.integers(5, 18, texts)
    drawn = rng.choice(words, lengths.sum(), p=weights / weights.sum())
    return [part.tolist() for part in np.split(drawn, np.cumsum(lengths)[:-1])]


def _fixations(sentences: list[list[str]], reader: int) -> Iterator[tuple[str | int, ...]]:
    rng = np.random.default_rng([1, reader])
    for number, words in enumerate(sentences):
        counts = rng.poisson([0.2 + len(word) / 7 for word in words])
        counts[0] = max(counts[0], 1)
        path = np.repeat(np.arange(len(words)), counts)
        is_regression = rng.random(len(path)) < 0.1
        path = np.where(is_regression, np.maximum(path - 2, 0), path)
        durations = 80 + rng.gamma(4, 35, len(path)).astype(int)
        trial = (f"sim{reader:02}", number + 1, f"t{number}", "ab"[(reader + number) % 2])
        for word, duration in zip(path.tolist(), durations.tolist(), strict=True):
            yield *trial, word + 1, words[word], duration


def write_files(
    folder: Path, texts: int, readers: int = READERS, words: int | None = None
) -> tuple[Path, Path]:
    """One table of all readers' fixations, and one of the texts."""
    sentences = _sentences(texts, words)
    folder.mkdir(parents=True, exist_ok=True)
    gaze, table = folder / "simulated-fixations.csv", folder / "simulated-texts.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        csv_writer = csv.writer(file)
        csv_writer.writerow(["text_id", "text", "label"])
        csv_writer.writerows(
            (f"t{number}", " ".join(sentence), LABELS[number % 2])
            for number, sentence in enumerate(sentences)
        )
    with gaze.open("w", encoding="utf-8", newline="") as file:
        csv_writer = csv.writer(file)
        csv_writer.writerow(["subject", "trial", "text_id", "font", "word_id", "word", "duration"])
        for reader in range(readers):
            csv_writer.writerows(_fixations(sentences, reader))
    return gaze, table


def _explanation(item: Item, rng: np.random.Generator) -> Explanation:
    pieces = [
        (first, min(first + 5, end))
        for start, end in item.text.spans.tolist()
        for first in range(start, end, 5)
    ]
    spans = np.array([(0, 0), *pieces, (0, 0)], dtype=np.int32)
    segment = np.where(spans[:, 1] > 0, Segment.TEXT, Segment.SPECIAL).astype(np.int8)
    values = rng.gamma(2, 3 + np.diff(spans)[:, 0]).astype(np.float32)
    gold = float(rng.beta(4, 2))
    label = item.labels[0] if gold > 0.5 else LABELS[1 - LABELS.index(item.labels[0])]
    prediction = Prediction(label.upper(), max(gold, 1 - gold), gold > 0.5, gold, label)
    return Explanation(prediction, TokenScores(segment, spans, values))


def complete(store: Store, name: str) -> None:
    """Mark an imported corpus as simulated, and store a finished run and tags for it."""
    rng, tags = np.random.default_rng(2), list(TAG_NAMES)
    with store.write() as session:
        corpus = corpus_row(session, name)
        session.execute(update(ReaderRow).filter_by(corpus_id=corpus.id).values(simulated=True))
        run = RunRow(
            corpus_id=corpus.id,
            corpus_revision=touch(session, corpus.id),
            model="simulated scores",
            method="gradient",
            options={"method": "gradient"},
            label_map={label.upper(): label for label in LABELS},
            provenance={"task": "classification", "revision": ""},
            finished=True,
        )
        session.add(run)
        session.flush()
        keys = item_keys(session, corpus.id)
        tagged: dict[str, list[str]] = {}
        for start in range(0, len(keys), _CHUNK):
            items = load_items(session, corpus.id, keys[start : start + _CHUNK])
            save_explanations(session, run, {item.key: _explanation(item, rng) for item in items})
            for item in items:
                hashes = [zlib.crc32(word.encode()) for word in item.text.words]
                tagged[item.text.key] = [tags[number % len(tags)] for number in hashes]
        save_tags(session, corpus.id, "simulated tags", tagged)
    with store.read() as session:
        prepare_pages(session, corpus.id)  # as a real run's job does at its end
