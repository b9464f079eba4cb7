"""What an import needs to know of the corpus that it goes into."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from gazelens.arrays import Floats
from gazelens.gaze.trials import ReadingKey
from gazelens.importing.deriving import Edits
from gazelens.importing.statements import Statement
from gazelens.text.syntax import Parse
from gazelens.text.words import Item


@dataclass(frozen=True)
class ExistingCorpus:
    """What the corpus holds already."""

    statements: Sequence[Statement] = ()
    unsaved: Sequence[Statement] = ()  # those of them that were made from rows just now
    edits: Edits = field(default_factory=Edits)
    items: Sequence[Item] = ()
    parses: Mapping[str, Parse] = field(default_factory=dict)  # those that were imported
    word_tables: Collection[str] = ()  # their digests
    misreadings: Mapping[ReadingKey, Floats] = field(default_factory=dict)
    maps: Collection[str] = ()  # the digests of those that were imported
    language: str | None = None
    imports: Collection[str] = ()  # a digest of each one's statements
