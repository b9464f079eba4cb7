"""What a set of files holds, and what importing it would do. Nothing is stored."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.upload.view.excerpts import dataset_excerpt, file_excerpt
from gazelens.formats.contents import Hints
from gazelens.formats.reading import GivenFile, ImportSettings, ReadFile, read_files
from gazelens.gaze.trials import Trial
from gazelens.importing.assembly import Assembly, assemble
from gazelens.importing.deriving import Derived
from gazelens.importing.existing import ExistingCorpus
from gazelens.importing.preparing import Prepared, prepare
from gazelens.importing.statements import SYNTAX
from gazelens.saliency.cache import Cache
from gazelens.saliency.maps import cache_id, open_corpus
from gazelens.saliency.offloading import in_new_process
from gazelens.scratch import scratch_folder
from gazelens.store.corpora.annotations import annotated_texts, load_parses
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.misreadings import load_misreadings
from gazelens.store.corpora.word_tables import word_table_digests
from gazelens.store.imports.datasets import import_rows
from gazelens.store.imports.imported_maps import map_digests
from gazelens.store.imports.mappings import remembered_mappings
from gazelens.store.imports.statements import digest_of_files, load_edits, load_statements
from gazelens.store.imports.uploads import Upload
from gazelens.store.schema import CorpusRow
from gazelens.text.words import Item

# Below both, a new process would take longer to start than the preview takes.
SMALL_BYTES = 2**19
_SMALL_CORPUS = 2000  # items and trials
_previews = Cache(capacity=8 * 2**20)


def remembered_hints(session: Session) -> dict[str, Hints]:
    return {key: Hints(**hints) for key, hints in remembered_mappings(session).items()}


def present_in(session: Session, corpus: CorpusRow | None, prepared: Prepared) -> ExistingCorpus:
    """As much of the corpus as this import needs."""
    if corpus is None:
        return ExistingCorpus()
    parses = {}
    if any(statement.parses for statement in prepared.statements):
        own = annotated_texts(session, corpus.id, SYNTAX, imported_only=True)
        parses = {key: p for key, (_, p) in load_parses(session, corpus.id).items() if key in own}
    has_labels = any(statement.misreadings for statement in prepared.statements)
    said = load_statements(session, corpus.id)
    return ExistingCorpus(
        said.statements,
        said.unsaved,
        load_edits(session, corpus),
        load_items(session, corpus.id),
        parses,
        word_table_digests(session, corpus.id),
        load_misreadings(session, corpus.id) if has_labels else {},
        map_digests(session, corpus.id),
        corpus.about["language"],
        {row.digest for row in import_rows(session, corpus.id) if row.digest},
    )


def is_repeat(prepared: Prepared, present: ExistingCorpus, assembly: Assembly) -> bool:
    """Whether an earlier import has said just this, and it would change nothing."""
    news = assembly.dataset
    if not present.imports or any((news.items, news.parses, news.misreadings, news.maps)):
        return False
    return digest_of_files(prepared.statements) in present.imports


def read_given(
    given: Sequence[GivenFile],
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
    progress: Callable[[float, str], None] = lambda share, name: None,
    only_openings: bool = False,
) -> list[ReadFile]:
    with scratch_folder() as scratch:
        return list(read_files(given, settings, remembered, scratch, progress, only_openings))


@dataclass(frozen=True)
class Preview:
    """Its files and its dataset are excerpts."""

    files: list[ReadFile]
    assembly: Assembly | None  # of the files that could be read
    error: str | None = None  # of the files together
    is_new: bool = False

    @property
    def is_ready(self) -> bool:
        readable = not any(file.error for file in self.files)
        if not readable or self.assembly is None or self.questions:
            return False
        return self.is_new or self.is_partial

    @property
    def is_partial(self) -> bool:
        """Whether only the first rows of a large file were read. The job checks the rest."""
        return any(file.is_opening for file in self.files)

    @property
    def questions(self) -> dict[str, str]:
        return self.assembly.questions if self.assembly else {}

    def first_trial(self) -> tuple[Trial, Item] | None:
        if not self.assembly or not self.assembly.dataset.trials:
            return None
        return self.assembly.dataset.trials[0], self.assembly.dataset.items[0]


@dataclass(frozen=True)
class _Request:
    given: Sequence[GivenFile]
    settings: ImportSettings
    remembered: Mapping[str, Hints]
    corpus_id: str | None


def preview(session: Session, upload: Upload, corpus: str) -> Preview:
    target = open_corpus(session, corpus) if find_corpus(session, corpus) else None
    request = _Request(
        upload.files(), upload.settings(), remembered_hints(session), target.id if target else None
    )
    key = (upload.id, repr(request), target and (cache_id(session, target.id), target.revision))
    size = sum(file.path.stat().st_size for file in request.given)
    held = target.items + target.trials if target else 0
    compute = partial(_preview, request)
    if size < SMALL_BYTES and held < _SMALL_CORPUS:
        return _previews.get(key, lambda: compute(session))
    return _previews.get(key, lambda: in_new_process(session, compute))


def _preview(request: _Request, session: Session) -> Preview:
    files: list[ReadFile] = []
    try:
        files = read_given(request.given, request.settings, request.remembered, only_openings=True)
        corpus = session.get(CorpusRow, request.corpus_id) if request.corpus_id else None
        prepared = prepare(files, request.settings, "new")
        whole = assemble(prepared, present := present_in(session, corpus, prepared))
    except GazelensError as error:
        return Preview(list(map(file_excerpt, files)), None, str(error))
    assembly = replace(whole, dataset=dataset_excerpt(whole.dataset), derived=Derived())
    is_new = whole.gives_anything and not is_repeat(prepared, present, whole)
    return Preview(list(map(file_excerpt, files)), assembly, is_new=is_new)
