"""The steps that a preview and an import share, so that the two cannot disagree."""

from collections.abc import Callable, Mapping, Sequence

from sqlalchemy.orm import Session

from gazelens.formats.contents import Hints
from gazelens.formats.reading import GivenFile, ImportSettings, ReadFile, read_files
from gazelens.importing.assembly import Assembly
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.preparing import Prepared
from gazelens.importing.statements import SYNTAX
from gazelens.scratch import scratch_folder
from gazelens.store.corpora.annotations import annotated_texts, load_parses
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.corpora.word_tables import word_table_digests
from gazelens.store.imports.datasets import import_rows
from gazelens.store.imports.imported_maps import map_digests
from gazelens.store.imports.mappings import remembered_mappings
from gazelens.store.imports.statements import digest_of_files, load_edits, load_statements
from gazelens.store.schema import CorpusRow
from gazelens.text.syntax import Parse


def remembered_hints(session: Session) -> dict[str, Hints]:
    """The user's earlier corrections to tables, by the signature of the table's header."""
    return {key: Hints(**hints) for key, hints in remembered_mappings(session).items()}


def read_given(
    files: Sequence[GivenFile],
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
    progress: Callable[[float, str], None] = lambda share, name: None,
    only_openings: bool = False,
) -> list[ReadFile]:
    """Unpack and parse the files. One that cannot be read is returned with its error.

    `progress` gets a share from 0 to 1 and a file's name. With `only_openings`, only the first rows
    of a large file are read.
    """
    with scratch_folder() as scratch:
        return list(read_files(files, settings, remembered, scratch, progress, only_openings))


def load_existing(session: Session, corpus: CorpusRow | None, prepared: Prepared) -> ExistingCorpus:
    """As much of the corpus as this import needs. None stands for a new corpus."""
    if corpus is None:
        return ExistingCorpus()
    has_parses = any(statement.parses for statement in prepared.statements)
    has_misreadings = any(statement.misreadings for statement in prepared.statements)
    parses = _imported_parses(session, corpus.id) if has_parses else {}
    stored = load_statements(session, corpus.id)
    return ExistingCorpus(
        stored.statements,
        stored.unsaved,
        load_edits(session, corpus),
        load_items(session, corpus.id),
        parses,
        word_table_digests(session, corpus.id),
        load_misreadings(session, corpus.id) if has_misreadings else {},
        map_digests(session, corpus.id),
        corpus.about["language"],
        {row.digest for row in import_rows(session, corpus.id) if row.digest},
    )


def _imported_parses(session: Session, corpus_id: str) -> dict[str, Parse]:
    """By text key, without those that a tagger made."""
    imported = annotated_texts(session, corpus_id, SYNTAX, imported_only=True)
    parses = load_parses(session, corpus_id)
    return {key: parse for key, (_, parse) in parses.items() if key in imported}


def is_repeat(prepared: Prepared, existing: ExistingCorpus, assembly: Assembly) -> bool:
    """Whether an earlier import had the same statements, and this one would change nothing."""
    changes = assembly.dataset
    if not existing.imports:
        return False
    if changes.items or changes.parses or changes.misreadings or changes.maps:
        return False
    return digest_of_files(prepared.statements) in existing.imports
