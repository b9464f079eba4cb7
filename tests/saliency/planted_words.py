"""A simulated corpus in which a map overrates the adjectives, and is otherwise like the readers."""

import numpy as np

from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.features.annotate.params import Tag
from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.runs.scores import save_explanations
from gazelens.store.schema import JobRow, RunRow
from gazelens.text.syntax import Token
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text
from tests.support import add_corpus, submit

VOCABULARY = {
    "DET": ("the", "a", "every"),
    "ADJ": ("odd", "gloomy", "marvellous", "thin", "quiet", "stubborn"),
    "NOUN": ("cat", "garden", "lighthouse", "boat", "story", "neighbour", "<b>map</b>"),
    "VERB": ("saw", "painted", "remembered", "lost", "found"),
    "ADP": ("in", "beside", "under"),
}
RELATIONS = {"DET": "det", "ADJ": "amod", "NOUN": "obj", "VERB": "root", "ADP": "case"}
TAG_OF = {word: tag for tag, words in VOCABULARY.items() for word in words}


def dataset(texts):
    """With parses, a region, an item variable, an imported measure and a table of norms."""
    rng, made = np.random.default_rng(1), Dataset([], simulated=True)
    for number in range(texts):
        words = rng.choice(list(TAG_OF), rng.integers(9, 16)).tolist()
        text = Text.split(f"t{number}", " ".join(words).capitalize() + ".")
        variables = {"genre": ("news", "tale")[number % 2]}
        made.items.append(Item(text.key, text, variables=variables, regions={"target": (2, 3)}))
        tokens = [
            Token(start, end, word, TAG_OF[word], 0, RELATIONS[TAG_OF[word]])
            for word, (start, end) in zip(words, text.spans.tolist(), strict=True)
        ]
        made.annotate(text, [tokens])
        cloze = rng.random(len(text))
        for reader in ("ana", "bo"):
            time = 100 + 20 * np.diff(text.spans)[:, 0] + rng.gamma(2, 40, len(text))
            measures = {"fixated": np.ones(len(text)), "total_time": time, "cloze": cloze}
            made.trials.append(Trial(text.key, reader, measures))
    is_animal = np.array([[word == "cat"] for word in TAG_OF], dtype=float)
    made.word_tables.append(WordTable("features", "norms", ["animal"], list(TAG_OF), is_animal))
    return made


def add(store, texts=60, extra=150):
    """Adds the corpus `planted`, with a run that gives adjectives `extra`. Returns the dataset and
    the run's scores by item."""
    made, rng = dataset(texts), np.random.default_rng(2)
    add_corpus(store, "planted", made)
    scores, explanations = {}, {}
    for item in made.items:
        spans, is_adjective = item.text.spans, np.array(made.tags[item.key]) == "ADJ"
        values = 100 + 20 * np.diff(spans)[:, 0] + rng.gamma(2, 40, (2, len(spans))).mean(axis=0)
        scores[item.key] = np.where(is_adjective, values + extra, values).astype(np.float32)
        tokens = TokenScores(np.full(len(spans), Segment.TEXT), spans, scores[item.key])
        explanations[item.key] = Explanation(None, tokens)
    job = submit(store, Tag(corpus="planted"))  # a run has the id of a job
    with store.write() as session:
        corpus = corpus_row(session, "planted")
        provenance = {"task": "masked", "revision": "1", "architecture": "none", "versions": {}}
        run = RunRow(
            id=job.id,
            corpus_id=corpus.id,
            corpus_revision=corpus.revision,
            model="simulated",
            method="gradient",
            options={"method": "gradient"},
            label_map={},
            provenance=provenance | {"dtype": "float32", "device": "cpu"},
            finished=True,
        )
        session.add(run)
        session.get_one(JobRow, job.id).status = "done"
        session.flush()
        save_explanations(session, run, explanations)
    return made, scores
