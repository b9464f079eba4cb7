"""What a file holds, as it says it: nothing is matched, cleaned or measured yet.

Times are milliseconds, positions are pixels from the top left, and missing is NaN.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gazelens.arrays import Floats, Ints, Spans
from gazelens.gaze.trials import Fixations, Keystrokes, Samples
from gazelens.text.syntax import Parse
from gazelens.text.word_tables import WordTable
from gazelens.text.words import Item

NO_AREA = -1
SOURCE_ID = "source_id"  # the variable that keeps an item's own id, where its key had to differ
UNRECORDED = "unrecorded_responses"  # an item's variable: READER=RESPONSE for those without a trial
CONDITION_NAMES = ("condition", "cond")  # of a column in a table of texts
TableKind = Literal[
    "fixations",
    "samples",
    "measures",
    "areas",
    "texts",
    "keystrokes",
    "features",
    "misreadings",
    "maps",
]
Origin = Literal["top-left", "bottom-left", "centre"]
# Pixels, degrees, shares of the screen, and PsychoPy's units: half of each side, and the height.
PositionUnit = Literal["px", "deg", "fraction", "norm", "height"]


class Hints(BaseModel):
    """The user's corrections to what a reader would guess. None means: guess."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    kind: TableKind | None = None
    columns: dict[str, str | None] = Field({}, description="Role to column; None means no column.")
    time_unit: Literal["ms", "s", "us"] | None = None
    index_base: Literal[0, 1] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    eye: Literal["left", "right"] | None = None
    screen: tuple[int, int] | None = Field(None, description="Width and height in pixels.")
    y_axis: Literal["up", "down"] | None = Field(
        None, description="Which way y grows, where a file counts from the screen's middle."
    )
    origin: Origin | None = Field(None, description="Where a table's positions count from.")
    position_unit: PositionUnit | None = None
    samples: bool = Field(False, description="Read samples even where the file has fixations.")
    _pixels_per_degree: float | None = None

    @property
    def pixels_per_degree(self) -> float | None:
        """Not a field: the user gives it once, among the settings of fixation detection."""
        return self._pixels_per_degree

    def with_scale(self, pixels_per_degree: float | None) -> "Hints":
        """A copy that carries `pixels_per_degree`."""
        scaled = self.model_copy()
        scaled._pixels_per_degree = pixels_per_degree
        return scaled


@dataclass(frozen=True, eq=False)
class Areas:
    """Interest areas in reading order: words, characters or other pieces of a text."""

    ids: Ints  # the source's own numbers, as `Fixations.area` uses them
    labels: Sequence[str]  # as written, spaces included; empty if unknown
    boxes: Floats | None = None  # (n, 4): left, top, right, bottom
    screen: Ints | None = None
    spans: Spans | None = None  # in the stimulus's content, if the source gives offsets


@dataclass(frozen=True, eq=False)
class Stimulus:
    """What was on the screen, as far as the file knows it."""

    name: str
    content: str | None = None
    areas: Areas | None = None
    partial: bool = False  # the areas are only those that somebody fixated
    rest_is_unknown: bool = False  # of a partial one: the other words were not skipped, but lost
    first_id: int = 0  # the id that the first area has, or would have


@dataclass(frozen=True, eq=False)
class Recording:
    """One reader, one trial, one eye."""

    reader: str
    trial: str  # the source's own name or number for it
    index: int  # its place among this reader's trials in the file, from 1
    stimulus: Stimulus | None = None  # a name alone refers to a text or boxes in another file
    area_file: str | None = None  # the base name of an interest-area file that the trial names
    eye: str | None = None
    condition: str = ""
    response: str | None = None
    correct: bool | None = None
    variables: Mapping[str, Any] = field(default_factory=dict)  # str, int, float or bool
    # `offset` is OFF_TEXT unless the source gives character offsets. `area` is an id or NO_AREA.
    fixations: Fixations | None = None
    samples: Samples | None = None  # only where there are no fixations, or under Hints.samples
    # One value for each of the stimulus's areas. Those of MEASURES are 0 where it was skipped.
    measures: Mapping[str, Floats] | None = None
    messages: Sequence[tuple[float, str]] = ()  # on the clock of the fixations' onsets
    shown: tuple[float, float] = (-math.inf, math.inf)  # the stimulus's onset and offset, if timed
    aborted: bool = False  # by the experiment, so that its unread words were not skipped
    keystrokes: Keystrokes | None = None
    written: str | None = None
    group: str | None = None  # of readers


@dataclass(frozen=True, eq=False)
class Segmented:
    """A text split into units, whose white space may differ from the text's."""

    item: Item  # what is added if the corpus lacks the text
    pieces: Mapping[str, Sequence[str]]  # by unit: "edu", "sentence"
    # A document's sentences. They are added instead of `item`, unless the corpus has the document.
    parts: Sequence["Segmented"] = ()


@dataclass(frozen=True, eq=False)
class NumberedWords:
    """A table's rows about one text: a reader's misread words, or a map's scores."""

    whose: str  # the reader, or the map's name
    names: Mapping[str, str]  # by role: item_id, text_id, trial, condition, repetition
    numbers: Ints  # of the words, as the table counts them
    words: Sequence[str] | None
    values: Floats
    lines: Ints
    rest: float  # the value of a word that has no row
    base: int | None  # the number of a text's first word, if the table or the user says


@dataclass(frozen=True, eq=False)
class ScoredTokens:
    """Another tool's token scores for one input, which may have a prompt around the text."""

    whose: str  # the map's name
    content: str  # as the tokens spell it
    spans: Spans  # of the tokens in `content`
    values: Floats  # (steps, tokens)


@dataclass(frozen=True)
class TableGuess:
    """How a table was understood, for the user to check."""

    kind: TableKind
    header: list[str]
    columns: dict[str, str | None]  # every role of this kind, and its column
    time_unit: str | None = None
    index_base: int | None = None
    first_rows: list[list[str]] = field(default_factory=list)


@dataclass
class Contents:
    """All that a parser read from one file. A format fills only the fields that it has."""

    format: str  # such as "eyelink-asc"
    recordings: list[Recording] = field(default_factory=list)
    stimuli: list[Stimulus] = field(default_factory=list)  # word boxes that come without gaze
    items: list[Item] = field(default_factory=list)  # texts that come without gaze
    parses: dict[str, Parse] = field(default_factory=dict)  # by text key, of all items or of none
    wants_texts: bool = False  # parsed sentences become texts even in a corpus with recordings
    word_tables: list[WordTable] = field(default_factory=list)
    segmented: list[Segmented] = field(default_factory=list)
    misreadings: list[NumberedWords] = field(default_factory=list)
    maps: list[NumberedWords | ScoredTokens] = field(default_factory=list)
    language: str | None = None
    screen: tuple[int, int] | None = None
    in_fractions: bool = False  # positions are left as shares of a screen of unknown size
    pixels_per_degree: float | None = None  # across the screen
    guess: TableGuess | None = None
    warnings: list[str] = field(default_factory=list)  # whole sentences, with the line if any
    # By hint: what the file leaves open, and the user must say before it is imported.
    questions: dict[str, str] = field(default_factory=dict)
    base_is_guessed: bool = False  # of the fixated words' numbers; their text may confirm it
    notes: Counter[str] = field(default_factory=Counter)  # what was dropped or mended: how often
