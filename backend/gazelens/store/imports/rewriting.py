"""Update a corpus's rows to what its imports now state. A row that stays keeps its id and its
edits."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from gazelens.importing.deriving import Derived
from gazelens.importing.recordings.merging import DerivedTrial
from gazelens.store.corpora.annotations import mark_retagged
from gazelens.store.corpora.corpus import touch
from gazelens.store.corpora.items import ids_by_key, load_items
from gazelens.store.corpora.misreadings import replace_misreadings
from gazelens.store.corpora.trials import (
    batches,
    insert_recordings,
    insert_rows,
    insert_trials_with_ids,
    insert_written,
    trial_columns,
)
from gazelens.store.corpora.word_tables import save_word_tables
from gazelens.store.imports.datasets import task_columns, text_columns, version_columns
from gazelens.store.imports.imported_maps import update_maps
from gazelens.store.imports.matching import match_items, scores_of_lost_questions
from gazelens.store.packing import ColumnValues, plain
from gazelens.store.schema import (
    AnnotationRow,
    Base,
    CorpusRow,
    ImportRow,
    ItemRow,
    OutputRow,
    ReaderRow,
    RecordingRow,
    ScoreRow,
    TextRow,
    TrialRow,
    WordTableRow,
    new_id,
)
from gazelens.tables import AnyRow
from gazelens.text.words import Item

# No page's numbers depend on these.
_BOOKKEEPING = {"id", "import_id", "origin", "placement"}


def rewrite_corpus(session: Session, corpus: CorpusRow, derived: Derived) -> bool:
    """Write the derived rows. Returns whether the corpus's data changed, which raises its
    revision."""
    rewriter = _Rewriter(session, corpus, derived)
    rewriter.texts()
    rewriter.items()
    rewriter.readers()
    rewriter.trials()
    rewriter.remove_obsolete()
    rewriter.annotations()
    rewriter.word_tables()
    ids = (rewriter.item_ids, rewriter.reader_ids)
    changed = rewriter.changed
    for import_id, dataset in derived.by_import.items():
        if import_id in derived.imports_with_labels:
            changed |= replace_misreadings(session, import_id, dataset.misreadings, *ids)
    maps = {import_id: dataset.maps for import_id, dataset in derived.by_import.items()}
    changed |= update_maps(session, corpus, maps, corpus.revision + 1)
    if changed:
        touch(session, corpus.id)
        mark_retagged(session, corpus.id)
    return changed


class _Rewriter:
    """Writes one table after another, each needing the ids of those before it."""

    def __init__(self, session: Session, corpus: CorpusRow, derived: Derived) -> None:
        self.session, self.corpus, self.derived = session, corpus, derived
        self.changed = False
        self.matched = match_items(derived.items, load_items(session, corpus.id))
        self.text_ids: dict[str, str] = {}  # by the derived keys
        self.item_ids: dict[str, str] = {}
        self.reader_ids: dict[str, str] = {}
        self.obsolete: dict[Any, Collection[str]] = {}  # by table: the ids to delete

    def _rows(self, table: Any, *columns: str) -> dict[str, ColumnValues]:
        query = select(table.id, *(getattr(table, name) for name in columns))
        rows = self.session.execute(query.where(table.corpus_id == self.corpus.id))
        return {row.id: row._asdict() for row in rows}

    def _insert(self, table: type[Base], rows: Sequence[AnyRow]) -> None:
        self.changed |= bool(rows)
        insert_rows(self.session, table, [{"corpus_id": self.corpus.id, **row} for row in rows])

    def _update(self, table: type[Base], rows: Sequence[AnyRow]) -> None:
        self.changed |= any(row.keys() - _BOOKKEEPING for row in rows)
        if rows:
            self.session.execute(update(table), rows)

    def _delete(self, column: Any, ids: Collection[str]) -> None:
        self.changed |= bool(ids)
        for batch in batches(list(ids)):
            self.session.execute(delete(column.table).where(column.in_(batch)))

    def _write_keyed(
        self, table: Any, stored: Mapping[str, AnyRow], wanted: Sequence[AnyRow]
    ) -> None:
        """Keys are unique, so a row gives up its key before another can take it."""
        changes = [_differences(stored[row["id"]], row) for row in wanted if row["id"] in stored]
        self.obsolete[table] = stored.keys() - {row["id"] for row in wanted}
        renamed = [row["id"] for row in changes if "key" in row]
        releasing = (*renamed, *self.obsolete[table])
        self._update(table, [{"id": row_id, "key": row_id} for row_id in releasing])
        self._update(table, [row for row in changes if len(row) > 1])
        self._insert(table, [row for row in wanted if row["id"] not in stored])

    def texts(self) -> None:
        unclaimed = ids_by_key(self.session, TextRow, self.corpus.id)
        texts = {}
        for item in self.derived.items:
            old = self.matched.get(item.key)
            is_same = old is not None and old.text.wording == item.text.wording
            if old and is_same and item.text.key not in texts and old.text.key in unclaimed:
                texts[item.text.key] = {"id": unclaimed.pop(old.text.key), "key": item.text.key}
        for item in self.derived.items:
            if item.text.key not in texts:
                texts[item.text.key] = {"id": new_id(), **text_columns(item.text)}
        self.text_ids = {key: row["id"] for key, row in texts.items()}
        self._write_keyed(TextRow, self._rows(TextRow, "key"), list(texts.values()))

    def items(self) -> None:
        columns = [column.name for column in ItemRow.__table__.c if column.name != "id"]
        stored = self._rows(ItemRow, *columns)
        old_ids = {row["key"]: item_id for item_id, row in stored.items()}
        rows, reworded = [], []
        for position, item in enumerate(self.derived.items, 1):
            row: ColumnValues = {
                "key": item.key,
                "position": position,
                "text_id": self.text_ids[item.text.key],
                "import_id": self.derived.import_of_item[item.key],
                **task_columns(item),
                **version_columns(item),
            }
            old = self.matched.get(item.key)
            is_reworded = old is not None and old.text.wording != item.text.wording
            if old is None:
                row |= {"id": new_id(), "regions": dict(item.regions)}
            else:
                row["id"] = old_ids[old.key]
                if len(old.text) != len(item.text):
                    row["regions"] = _intact_regions(old, item)
            if is_reworded:
                reworded.append(row["id"])
            if old is None or is_reworded or _task(old) != _task(item):
                row["revision"] = self.corpus.revision + 1
            self.item_ids[item.key] = row["id"]
            rows.append(row)
        stale = scores_of_lost_questions(
            self.session, self.corpus.id, self.derived.items, self.matched
        )
        self._delete(ScoreRow.id, stale)
        self._write_keyed(ItemRow, stored, rows)
        self._delete(ScoreRow.item_id, reworded)

    def readers(self) -> None:
        known = ids_by_key(self.session, ReaderRow, self.corpus.id)
        readers = {derived.trial.reader for derived in self.derived.trials}
        self.reader_ids = {key: known.get(key) or new_id() for key in readers}
        self.obsolete[ReaderRow] = [known[key] for key in known.keys() - readers]
        new = [{"id": self.reader_ids[key], "key": key} for key in readers - known.keys()]
        self._insert(ReaderRow, new)

    def trials(self) -> None:
        names = ("item_id", "import_id", "repetition", "origin", "placement", "excluded", "group")
        query = select(TrialRow.id, *(getattr(TrialRow, name) for name in names)).join(ReaderRow)
        rows = self.session.execute(query.where(ReaderRow.corpus_id == self.corpus.id))
        stored = {row.id: row._asdict() for row in rows}
        staying = [derived for derived in self.derived.trials if derived.stored]
        self._delete(TrialRow.id, stored.keys() - {derived.trial.id for derived in staying})
        updates = [(derived, self._changes(derived, stored)) for derived in staying]
        updates = [(derived, changes) for derived, changes in updates if len(changes) > 1]
        # A reading is unique, so each moving row first gets a repetition that no other can have.
        moving = [changes["id"] for _, changes in updates if "repetition" in changes]
        self._update(
            TrialRow,
            [{"id": trial_id, "repetition": -number} for number, trial_id in enumerate(moving, 1)],
        )
        for batch in batches(updates):
            self._update_trials(batch)
        new = [derived for derived in self.derived.trials if not derived.stored]
        self.changed |= bool(new)
        insert_trials_with_ids(
            self.session, [(derived.trial, self._source_columns(derived)) for derived in new]
        )

    def _source_columns(self, derived: DerivedTrial) -> ColumnValues:
        """The columns that tie a trial to its import, item, reader and recordings."""
        return {
            "import_id": derived.primary.import_id,
            "item_id": self.item_ids[derived.trial.item],
            "reader_id": self.reader_ids[derived.trial.reader],
            "origin": " ".join(derived.origins),
            "placement": derived.primary.placement,
        }

    def _changes(self, derived: DerivedTrial, stored: Mapping[str, AnyRow]) -> ColumnValues:
        """The trial's id, and the columns that change. It keeps the edits of all rows merged into
        it."""
        rows = [stored[trial.id] for trial in derived.stored]
        wanted = self._source_columns(derived) | {
            "id": derived.trial.id,
            "repetition": derived.trial.repetition,
        }
        del wanted["reader_id"]
        wanted["excluded"] = any(row["excluded"] for row in rows) or derived.is_newly_aborted
        groups = [row["group"] for row in rows]
        if derived.is_changed:
            groups.append(derived.trial.group)
        wanted["group"] = next(filter(None, groups), None)
        changes = _differences(rows[0], wanted)
        if derived.is_changed or "item_id" in changes:
            changes["repetition"] = derived.trial.repetition
        return changes

    def _update_trials(self, batch: Sequence[tuple[DerivedTrial, ColumnValues]]) -> None:
        rows, recordings, written = [], [], []
        for derived, changes in batch:
            trial, row = derived.trial, self._source_columns(derived) | {"id": derived.trial.id}
            if derived.is_changed:
                rows.append(trial_columns(trial) | row | changes)
                recordings.append((trial, row))
            else:
                rows.append(changes)
            # What a writer wrote keeps its scores, unless it is now on another item.
            if "item_id" in changes or derived.stored[0].digest != trial.digest:
                written.append((trial, row))
        self._update(TrialRow, rows)
        self._delete(RecordingRow.trial_id, [trial.id for trial, _ in recordings])
        insert_recordings(self.session, recordings)
        self._delete(OutputRow.trial_id, [trial.id for trial, _ in written])
        insert_written(self.session, written)

    def remove_obsolete(self) -> None:
        for table in (ItemRow, TextRow, ReaderRow):
            self._delete(table.id, self.obsolete[table])

    def annotations(self) -> None:
        """A tagger's annotations stay, where no import has any."""
        session = self.session
        query = select(AnnotationRow).join(TextRow).where(TextRow.corpus_id == self.corpus.id)
        if not self.derived.annotations:
            query = query.where(AnnotationRow.import_id.is_not(None))
        stored = {(row.text_id, row.layer): row for row in session.scalars(query)}
        for (text, layer), (import_id, annotation) in self.derived.annotations.items():
            key, values = (self.text_ids[text], layer), plain(annotation.values)
            row = stored.pop(key, None) or AnnotationRow(text_id=key[0], layer=layer)
            self.changed |= (row.annotator, row.values) != (annotation.annotator, values)
            row.annotator, row.values, row.import_id = annotation.annotator, values, import_id
            session.add(row)
        for row in stored.values():
            if row.import_id is not None:
                self.changed = True
                session.delete(row)
        session.flush()

    def word_tables(self) -> None:
        stored = {row["digest"]: row for row in self._rows(WordTableRow, "digest").values()}
        for digest, (import_id, table) in self.derived.word_tables.items():
            if row := stored.pop(digest, None):
                self._update(WordTableRow, [{"id": row["id"], "import_id": import_id}])
            else:
                self.changed = True
                save_word_tables(self.session, self.session.get_one(ImportRow, import_id), [table])
        self._delete(WordTableRow.id, [row["id"] for row in stored.values()])


def _differences(stored: AnyRow, wanted: AnyRow) -> ColumnValues:
    """The row's id, and the wanted values that differ from the stored ones."""
    return {name: value for name, value in wanted.items() if name == "id" or value != stored[name]}


def _intact_regions(old: Item, new: Item) -> dict[str, list[int]]:
    """The old item's regions up to whose end the new item has the same words."""
    return {
        name: [first, last]
        for name, (first, last) in old.regions.items()
        if old.text.words[: last + 1] == new.text.words[: last + 1]
    }


def _task(item: Item) -> ColumnValues:
    """What a model's answer is judged by."""
    return task_columns(item) | {"variables": item.right_choice}
