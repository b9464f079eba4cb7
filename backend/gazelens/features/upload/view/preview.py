"""What an upload's files hold, and what importing them would do. Nothing is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.upload.view.excerpts import (
    ContentsExcerpt,
    contents_excerpt,
    dataset_excerpt,
    file_excerpt,
)
from gazelens.features.upload.view.import_steps import (
    is_repeat,
    load_existing,
    read_given,
    remembered_hints,
)
from gazelens.formats.contents import Hints
from gazelens.formats.reading import GivenFile, ImportSettings, ReadFile
from gazelens.gaze.trials import Trial
from gazelens.importing.assembly import Assembly, assemble
from gazelens.importing.deriving import Derived
from gazelens.importing.preparing import prepare
from gazelens.saliency.cache import Cache
from gazelens.saliency.maps import cache_id, open_corpus
from gazelens.saliency.offloading import in_new_process
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.imports.reports import ImportReport, report_on
from gazelens.store.imports.uploads import Upload
from gazelens.store.schema import CorpusRow
from gazelens.text.words import Item

# Below both, a new process would take longer to start than the preview takes.
SMALL_BYTES = 2**19
_SMALL_CORPUS = 2000  # items and trials
_previews = Cache(capacity=8 * 2**20)


@dataclass(frozen=True)
class Preview:
    """An import that has been tried and not stored. Its files and its dataset are excerpts."""

    files: list[ReadFile]
    assembly: Assembly | None  # of the files that could be read; None if there is an `error`
    error: str | None = None  # of the files together
    is_new: bool = False  # whether it gives something, and repeats no earlier import

    @property
    def is_ready(self) -> bool:
        """Whether the import may be offered."""
        if self.assembly is None or self.questions or any(file.error for file in self.files):
            return False
        return self.is_new or self.is_partial

    @property
    def is_partial(self) -> bool:
        """Whether only the first rows of a large file were read. The job checks the rest."""
        return any(file.is_opening for file in self.files)

    @property
    def questions(self) -> dict[str, str]:
        """By setting: what the files leave open, and the user must answer first."""
        return self.assembly.questions if self.assembly else {}

    @property
    def contents(self) -> list[ContentsExcerpt]:
        """Of each file that could be read."""
        return [contents_excerpt(file.contents) for file in self.files if file.contents]

    @property
    def report(self) -> ImportReport | None:
        """The report that the import would give."""
        return report_on(self.assembly.dataset) if self.assembly else None

    def first_trial(self) -> tuple[Trial, Item] | None:
        """The trial to show as an example, with its item; None if the files have no trials."""
        if not self.assembly or not self.assembly.dataset.trials:
            return None
        return self.assembly.dataset.trials[0], self.assembly.dataset.items[0]


@dataclass(frozen=True)
class _Request:
    """What a preview is computed from. It can pass between processes."""

    files: Sequence[GivenFile]
    settings: ImportSettings
    remembered: Mapping[str, Hints]
    corpus_id: str | None


def preview_upload(session: Session, upload: Upload, corpus_name: str) -> Preview:
    """Try the import into a corpus, which need not exist.

    The preview is cached until the files, the settings or the corpus change.
    """
    corpus = open_corpus(session, corpus_name) if find_corpus(session, corpus_name) else None
    request = _Request(
        upload.files(), upload.settings(), remembered_hints(session), corpus.id if corpus else None
    )
    corpus_key = (cache_id(session, corpus.id), corpus.revision) if corpus else None
    key = (upload.id, repr(request), corpus_key)
    upload_bytes = sum(file.path.stat().st_size for file in request.files)
    corpus_size = corpus.items + corpus.trials if corpus else 0
    compute = partial(_compute_preview, request)
    if upload_bytes < SMALL_BYTES and corpus_size < _SMALL_CORPUS:
        return _previews.get(key, lambda: compute(session))
    return _previews.get(key, lambda: in_new_process(session, compute))


def _compute_preview(request: _Request, session: Session) -> Preview:
    files: list[ReadFile] = []
    try:
        files = read_given(request.files, request.settings, request.remembered, only_openings=True)
        corpus = session.get(CorpusRow, request.corpus_id) if request.corpus_id else None
        prepared = prepare(files, request.settings, "new")
        existing = load_existing(session, corpus, prepared)
        assembly = assemble(prepared, existing)
    except GazelensError as error:
        return Preview(list(map(file_excerpt, files)), None, str(error))
    excerpt = replace(assembly, dataset=dataset_excerpt(assembly.dataset), derived=Derived())
    is_new = assembly.gives_anything and not is_repeat(prepared, existing, assembly)
    return Preview(list(map(file_excerpt, files)), excerpt, is_new=is_new)
