"""Read and write a corpus's tag dictionaries and tables of per-word features."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.importing.repeats import table_digest
from gazelens.store.accounts.access import access_of
from gazelens.store.corpora.trials import insert_rows
from gazelens.store.packing import pack, unpack
from gazelens.store.schema import CorpusRow, ImportRow, WordTableRow
from gazelens.text.word_tables import WordTable, WordTableKind


def word_table_digests(session: Session, corpus_id: str) -> set[str]:
    """The digests of a corpus's word tables, by which a repeated one is recognised."""
    return set(session.scalars(select(WordTableRow.digest).filter_by(corpus_id=corpus_id)))


def save_word_tables(session: Session, imported: ImportRow, tables: Sequence[WordTable]) -> None:
    """Add an import's tables, except those that the corpus has under whatever name."""
    known = word_table_digests(session, imported.corpus_id)
    for table in tables:
        if (digest := table_digest(table)) not in known:
            known.add(digest)
            values = table.values.astype(np.uint8 if table.kind == "dictionary" else np.float64)
            row = {
                "corpus_id": imported.corpus_id,
                "import_id": imported.id,
                "kind": table.kind,
                "name": table.name,
                "digest": digest,
                "columns": list(table.columns),
                "words": list(table.words),
                "values": pack({"values": values}),
            }
            insert_rows(session, WordTableRow, [row])


def load_word_tables(session: Session, corpus_id: str, kind: WordTableKind) -> list[WordTable]:
    """A corpus's tables of one kind, sorted by name in the same way on every database."""
    rows = session.scalars(select(WordTableRow).filter_by(corpus_id=corpus_id, kind=kind))
    return [word_table(row) for row in sorted(rows, key=lambda row: (row.name, row.digest))]


def word_table(row: WordTableRow) -> WordTable:
    """A stored table, unpacked."""
    values = unpack(row.values)["values"].astype(float)
    return WordTable(cast(WordTableKind, row.kind), row.name, row.columns, row.words, values)


def word_table_kinds(session: Session) -> dict[str, set[WordTableKind]]:
    """The kinds of table that each corpus has, by its id, for those that the user may see."""
    query = select(WordTableRow.corpus_id, WordTableRow.kind).join(CorpusRow).distinct()
    kinds: dict[str, set[WordTableKind]] = {}
    for corpus_id, kind in session.execute(query.where(access_of(session).corpora())):
        kinds.setdefault(corpus_id, set()).add(cast(WordTableKind, kind))
    return kinds
