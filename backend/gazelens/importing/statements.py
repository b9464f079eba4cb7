"""What an import said. It is stored, and a corpus is derived from that of all its imports.

A statement no longer depends on the file's format or on the user's corrections, and does not yet
depend on any other file. The names of its fields are stored, so they must not change.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from gazelens.formats.contents import NumberedWords, Recording, ScoredTokens, Segmented, Stimulus
from gazelens.gaze.trials import Trial
from gazelens.text.syntax import Parse
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item

SYNTAX = "syntax"  # the annotation layer of parses
CORPUS_TAGS = "the corpus's own tags"  # as an annotator


@dataclass(frozen=True, eq=False)
class Reading:
    """A recording with its fixations detected, and with the times at which its text was shown."""

    recording: Recording
    origin: str  # a digest of its file and its place there, by which a stored trial finds it again
    digest: str  # of what was recorded, the same in a file that was saved again


@dataclass(frozen=True)
class Annotation:
    """One layer of one text's annotation, such as its tags or its parse."""

    text: str  # its key
    layer: str
    annotator: str
    values: list[Any]


@dataclass(eq=False)
class Statement:
    """What one file of an import says.

    Its `settled` items and trials need no linking or placing: they already have the corpus's keys
    and offsets.
    """

    import_id: str
    file: str = ""
    readings: list[Reading] = field(default_factory=list)
    in_fractions: bool = False  # their positions are shares of a screen of unknown size
    base_is_guessed: bool = False  # of their word numbers
    stimuli: list[Stimulus] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    has_ids: bool = False  # the file names its items, so their keys are not made up
    parses: dict[str, Parse] = field(default_factory=dict)  # by text key
    wants_texts: bool = False  # parsed sentences become texts even in a corpus with recordings
    word_tables: list[WordTable] = field(default_factory=list)
    segmented: list[Segmented] = field(default_factory=list)
    misreadings: list[NumberedWords] = field(default_factory=list)
    maps: list[NumberedWords | ScoredTokens] = field(default_factory=list)
    # The catalogue, recording links and version 0.1.0 give what is already in a corpus's terms.
    settled_items: list[Item] = field(default_factory=list)
    settled_trials: list[Trial] = field(default_factory=list)
    shown: list[Item] = field(default_factory=list)  # what its readers saw, without the answers
    annotations: list[Annotation] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        from_files = (self.readings, self.stimuli, self.items, self.word_tables, self.segmented)
        settled = (self.settled_items, self.settled_trials, self.annotations)
        return not any((*from_files, self.misreadings, self.maps, *settled))


def natural_order(name: str) -> list[str]:
    """A sort key by which day2 comes before day10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]
