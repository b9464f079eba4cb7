"""What a corpus knows about word types besides gaze: its tables of features, and its typing."""

import re
from collections.abc import Iterator

import numpy as np
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from gazelens.arrays import divide
from gazelens.gaze.keystrokes import TYPING_FEATURES, typing_features
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.trials import has_typing, load_typing
from gazelens.store.corpora.word_tables import load_word_tables
from gazelens.store.schema import WordTableRow
from gazelens.text.word_tables import WordTable, word_type

# Combining marks belong to a word, though \w does not match them.
_PUNCTUATION = r"[!-/:-@\[-`{-~¡«·»¿،؛؟।॥\u2010-\u2027\u2030-\u205e\u3001-\u3011\uff01-\uff0f]"
_OUTER_PUNCTUATION = re.compile(rf"^{_PUNCTUATION}+|{_PUNCTUATION}+$")


def has_signal(session: Session, corpus_id: str) -> bool:
    """Whether a corpus has a table of word features, or typing logs."""
    has_table = exists().where(WordTableRow.corpus_id == corpus_id, WordTableRow.kind == "features")
    return bool(session.scalar(select(has_table))) or has_typing(session, corpus_id)


def _tables(session: Session, corpus: Corpus) -> Iterator[WordTable]:
    yield from load_word_tables(session, corpus.id, "features")
    for written, keys, initial in load_typing(session, corpus.id):
        values = typing_features(written, keys, initial)
        yield WordTable("features", "typing", TYPING_FEATURES, written.split(), values)


def signal_table(session: Session, corpus: Corpus) -> WordTable | None:
    """A row for each word type, with the mean over all its tokens that have a value.

    Columns of one name are one column. A row or a column without any value is left out, and if
    nothing remains, it gives None.
    """
    rows: dict[str, int] = {}
    columns: dict[str, int] = {}
    blocks = []  # each table's cells in the joint table, and its values
    for table in _tables(session, corpus):
        types = (word_type(_OUTER_PUNCTUATION.sub("", word) or word) for word in table.words)
        table_rows = np.array([rows.setdefault(word, len(rows)) for word in types], dtype=int)
        table_columns = np.array([columns.setdefault(name, len(columns)) for name in table.columns])
        blocks.append((np.ix_(table_rows, table_columns), table.values))
    totals, counts = np.zeros((2, len(rows), len(columns)))
    for cells, values in blocks:
        np.add.at(totals, cells, np.nan_to_num(values))
        np.add.at(counts, cells, ~np.isnan(values))
    words = sorted(word for word, row in rows.items() if counts[row].any())
    names = [name for name, column in columns.items() if counts[:, column].any()]
    if not words:
        return None
    cells = np.ix_([rows[word] for word in words], [columns[name] for name in names])
    means = divide(totals[cells], counts[cells])
    return WordTable("features", corpus.name, names, words, means)
