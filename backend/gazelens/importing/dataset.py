"""Items, trials and annotations in memory, as a catalogue's loader or an import gives them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.arrays import Floats
from gazelens.gaze.measures import known_words
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.text.syntax import Parse, word_tags
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item, Text


@dataclass(frozen=True)
class Misalignment:
    """Where a text and its recordings disagree."""

    item: str
    words: list[str]  # words of the text that are left without gaze
    labels: list[str]  # areas of the recording that fit no word


@dataclass
class Dataset:
    """What is to be added to a corpus, with the notes and warnings for its report."""

    items: list[Item]
    trials: list[Trial] = field(default_factory=list)
    tags: dict[str, list[str]] = field(default_factory=dict)  # text key -> PoS of each word
    # Unit ("edu" or "sentence") -> text key -> the number of each word's unit.
    units: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)  # what was dropped or mended: how often
    stray_labels: dict[str, list[str]] = field(default_factory=dict)  # of areas, by item key
    simulated: bool = False
    warnings: list[str] = field(default_factory=list)
    parses: dict[str, Parse] = field(default_factory=dict)  # by text key
    parser: str | None = None  # what made the tags and parses, unless people did
    word_tables: list[WordTable] = field(default_factory=list)
    # For each word: 1 if it was misread, 0 if not, NaN if nobody checked.
    misreadings: dict[ReadingKey, Floats] = field(default_factory=dict)
    maps: dict[str, dict[str, Floats]] = field(default_factory=dict)  # name -> item key -> scores

    def annotate(self, text: Text, parse: Parse) -> None:
        """Keeps a text's parse and its words' tags, unless they are blank. The text need not be
        among the items."""
        tokens = [token for sentence in parse for token in sentence]
        if any(token.tag or token.head >= 0 or token.chunk for token in tokens):
            self.parses[text.key] = parse
        if any(token.tag for token in tokens):
            self.tags[text.key] = word_tags(parse, text)

    def misalignments(self) -> Sequence[Misalignment]:
        """One for each item that has a word without a value in some trial, or a stray label."""
        unknown: dict[str, set[int]] = {}
        for trial in self.trials:
            if trial.has_words:
                indices = np.flatnonzero(~known_words(trial.measures))
                unknown.setdefault(trial.item, set()).update(indices.tolist())
        misalignments = []
        for item in self.items:
            words = [item.text.words[index] for index in sorted(unknown.get(item.key, ()))]
            labels = self.stray_labels.get(item.key, [])
            if words or labels:
                misalignments.append(Misalignment(item.key, words, labels))
        return misalignments
