"""The tables of corpora: their imports, texts, items, readers and trials."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, String, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from gazelens.store.schema.base import Base, id_column, key_column, now, parent_column
from gazelens.tables import Json


class CorpusRow(Base):
    """Texts and their recordings: what its imports state, plus the user's edits."""

    __tablename__ = "corpora"
    id: Mapped[str] = id_column()
    name: Mapped[str] = mapped_column(unique=True)
    owner_id: Mapped[str | None] = mapped_column(String(32))  # none on a laptop
    shared: Mapped[bool] = mapped_column(default=False, server_default=false())  # with the lab
    revision: Mapped[int] = mapped_column(default=1)  # raised by every change to its data
    about: Mapped[Json]
    recipe: Mapped[Json] = mapped_column(default=dict)  # cleaning, drift correction, period
    created_at: Mapped[datetime] = mapped_column(default=now)


class ImportRow(Base):
    """One batch of files that was added to a corpus. An upload's has the id of its job."""

    __tablename__ = "imports"
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora")
    files: Mapped[list[Any]]  # of `ImportedFile`
    settings: Mapped[Json] = mapped_column(default=dict)
    report: Mapped[Json]  # an `ImportReport`, of what it changed when it came
    created_at: Mapped[datetime] = mapped_column(default=now)
    digest: Mapped[str | None]  # of its statements
    mappings: Mapped[Json | None]  # the corrected columns that it had remembered, by signature
    maps: Mapped[list[Any] | None]


class StatementRow(Base):
    """What one file of an import states about one reader, or about no reader. The tables of texts,
    items, readers, trials and annotations are derived from these."""

    __tablename__ = "statements"
    id: Mapped[str] = id_column()
    import_id: Mapped[str] = parent_column("imports")
    number: Mapped[int]  # of the file within its import
    file: Mapped[str]
    reader: Mapped[str | None]
    recordings: Mapped[int]  # how many it holds
    content: Mapped[bytes]


class TextRow(Base):
    """A string with one fixed split into words. `words` packs their character spans."""

    __tablename__ = "texts"
    __table_args__ = (UniqueConstraint("corpus_id", "key"), Index(None, "corpus_id", "fingerprint"))
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora", index=False)
    key: Mapped[str] = key_column()
    fingerprint: Mapped[str] = mapped_column(String(64))
    word_count: Mapped[int]
    content: Mapped[str]
    words: Mapped[bytes]


class AnnotationRow(Base):
    """One layer of annotation of one text."""

    __tablename__ = "annotations"
    text_id: Mapped[str] = parent_column("texts", primary_key=True)
    layer: Mapped[str] = mapped_column(primary_key=True)  # "pos", "edu", "sentence" or "syntax"
    annotator: Mapped[str]
    values: Mapped[list[Any]]  # one per word; for syntax, a list of tokens per sentence
    import_id: Mapped[str | None] = parent_column("imports")


class WordTableRow(Base):
    """A tag dictionary, or features of words that belong to no text."""

    __tablename__ = "word_tables"
    __table_args__ = (UniqueConstraint("corpus_id", "digest"),)
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora", index=False)
    import_id: Mapped[str] = parent_column("imports")
    kind: Mapped[str]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(String(64))
    columns: Mapped[list[Any]]
    words: Mapped[list[Any]]
    values: Mapped[bytes]


class ItemRow(Base):
    """A text with its task. One text can have several."""

    __tablename__ = "items"
    __table_args__ = (
        UniqueConstraint("corpus_id", "key"),
        Index(None, "corpus_id", "position"),
        Index(None, "corpus_id", "version_of"),
    )
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora", index=False)
    text_id: Mapped[str] = parent_column("texts")
    import_id: Mapped[str | None] = mapped_column(ForeignKey("imports.id", ondelete="SET NULL"))
    key: Mapped[str] = key_column()
    position: Mapped[int]
    revision: Mapped[int]  # the corpus's, when the item came or its task last changed
    question: Mapped[str | None]
    choices: Mapped[list[Any]]
    labels: Mapped[list[Any]]
    answer_spans: Mapped[list[Any]]
    references: Mapped[list[Any]]
    variables: Mapped[Json]
    regions: Mapped[Json] = mapped_column(default=dict)  # name -> first and last word, from 0
    version_of: Mapped[str | None]  # the id that an item's wordings share
    version: Mapped[str | None]


class ReaderRow(Base):
    """A participant, or a simulation of one."""

    __tablename__ = "readers"
    __table_args__ = (UniqueConstraint("corpus_id", "key"),)
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora", index=False)
    key: Mapped[str] = key_column()
    simulated: Mapped[bool] = mapped_column(default=False)
    excluded: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]


class TrialRow(Base):
    """One reader on one item. `measures` packs an array of one value per word for each measure."""

    __tablename__ = "trials"
    __table_args__ = (UniqueConstraint("item_id", "reader_id", "condition", "repetition"),)
    id: Mapped[str] = id_column()
    import_id: Mapped[str] = parent_column("imports")
    item_id: Mapped[str] = parent_column("items", index=False)
    reader_id: Mapped[str] = parent_column("readers")
    condition: Mapped[str] = key_column()  # empty where there is only one
    repetition: Mapped[int]
    response: Mapped[str | None]
    correct: Mapped[bool | None]
    variables: Mapped[Json]
    name: Mapped[str]
    origin: Mapped[str]  # those of all recordings merged into it, separated by spaces
    digest: Mapped[str]
    placement: Mapped[str | None]  # a digest of what was derived; none before it has a statement
    excluded: Mapped[bool] = mapped_column(default=False)
    group: Mapped[str | None]  # overrides its reader's
    problem: Mapped[str | None]
    measure_names: Mapped[str]  # separated by spaces; lets a page list them without unpacking
    measures: Mapped[bytes]


class RecordingRow(Base):
    """A trial's raw data, stored separately from its measures so that analyses need not read it."""

    __tablename__ = "recordings"
    trial_id: Mapped[str] = parent_column("trials", primary_key=True)
    layout: Mapped[bytes | None]
    fixations: Mapped[bytes | None]
    keystrokes: Mapped[bytes | None]
    messages: Mapped[list[Any]]
    moved: Mapped[Json] = mapped_column(default=dict)  # fixation -> line, or -1 to discard
    processed: Mapped[bytes | None]  # the fixations after the corpus's recipe
    kept: Mapped[bytes | None]  # their indices among the raw ones


class MisreadingRow(Base):
    """Which words of a reading were misread. The latest import's labels count.

    It names the reading and not the trial, which a fuller recording may replace.
    """

    __tablename__ = "misreadings"
    id: Mapped[str] = id_column()
    import_id: Mapped[str] = parent_column("imports")
    item_id: Mapped[str] = parent_column("items")
    reader_id: Mapped[str] = parent_column("readers")
    condition: Mapped[str]
    repetition: Mapped[int]
    labels: Mapped[bytes]


class LinkRow(Base):
    """Lets whoever has its secret add pointer recordings. They go into the import of its id."""

    __tablename__ = "links"
    id: Mapped[str] = id_column()
    corpus_id: Mapped[str] = parent_column("corpora")
    secret: Mapped[str] = mapped_column(String(64), unique=True)
    design: Mapped[Json]
    revoked: Mapped[bool] = mapped_column(default=False)
    owner_id: Mapped[str | None] = mapped_column(String(32))  # who made it, or last reopened it
    paused: Mapped[bool] = mapped_column(default=False, server_default=false())
    created_at: Mapped[datetime] = mapped_column(default=now)

    @property
    def is_open(self) -> bool:
        return not self.revoked and not self.paused


class MappingRow(Base):
    """The user's corrections to a table's columns, remembered for the next with that header."""

    __tablename__ = "mappings"
    owner_id: Mapped[str] = mapped_column(String(32), primary_key=True)  # empty on a laptop
    signature: Mapped[str] = mapped_column(String(64), primary_key=True)
    hints: Mapped[Json]


class SummaryRow(Base):
    """A stored result of scanning a corpus. It is rebuilt when absent, so backups leave it out."""

    __tablename__ = "summaries"
    corpus_id: Mapped[str] = parent_column("corpora", primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    revision: Mapped[int]
    value: Mapped[Json]


class DoomedFileRow(Base):
    """A file or folder whose deletion is committed, and which is still to be removed."""

    __tablename__ = "doomed_files"
    path: Mapped[str] = mapped_column(primary_key=True)
