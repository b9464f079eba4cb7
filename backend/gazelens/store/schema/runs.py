"""The tables of attribution runs, their scores, and written or generated texts."""

from datetime import datetime

from sqlalchemy import Index, UniqueConstraint, text
from sqlalchemy.orm import Mapped, mapped_column

from gazelens.store.schema.base import Base, id_column, now, parent_column
from gazelens.tables import Json


class RunRow(Base):
    """A model and a method on a corpus, with all that reproduces them."""

    __tablename__ = "runs"
    id: Mapped[str] = id_column()  # that of the job that made it
    corpus_id: Mapped[str] = parent_column("corpora")
    corpus_revision: Mapped[int]
    model: Mapped[str]
    method: Mapped[str]
    options: Mapped[Json]
    label_map: Mapped[Json]
    provenance: Mapped[Json]
    finished: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[datetime] = mapped_column(default=now)
    name: Mapped[str | None]  # given by a user, in place of the title that its settings give


class OutputRow(Base):
    """A text written in a trial or generated in a run."""

    __tablename__ = "outputs"
    id: Mapped[str] = id_column()
    item_id: Mapped[str] = parent_column("items")
    trial_id: Mapped[str | None] = parent_column("trials")
    run_id: Mapped[str | None] = parent_column("runs")
    content: Mapped[str]
    words: Mapped[bytes]


class ScoreRow(Base):
    """A run's token scores and prediction for one item, or its scores for one output."""

    __tablename__ = "scores"
    __table_args__ = (
        UniqueConstraint("run_id", "item_id", "output_id"),
        # NULLs never clash in a unique constraint.
        Index(
            "uq_scores_without_output",
            "run_id",
            "item_id",
            unique=True,
            sqlite_where=text("output_id IS NULL"),
            postgresql_where=text("output_id IS NULL"),
        ),
    )
    id: Mapped[str] = id_column()
    run_id: Mapped[str] = parent_column("runs", index=False)
    item_id: Mapped[str] = parent_column("items")
    output_id: Mapped[str | None] = parent_column("outputs")
    prediction: Mapped[Json | None]
    windows: Mapped[int]
    reason: Mapped[str | None]
    diagnostics: Mapped[Json]
    tokens: Mapped[bytes | None]
