"""The table of file formats, and reading a set of files as the user has corrected them."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Protocol

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gazelens.errors import GazelensError
from gazelens.formats import inseq, tables
from gazelens.formats.annotations import chunks, conllu, dictionary, edus
from gazelens.formats.contents import Contents, Hints, TableGuess, TableKind
from gazelens.formats.corrections import before_columns_were_added, signature
from gazelens.formats.eyekit import eyekit
from gazelens.formats.eyelink import asc, ias
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.openings import opening_parquet, opening_rows
from gazelens.formats.speech import speech
from gazelens.formats.texts import plain, squad
from gazelens.formats.trackers import bids, gazepoint, smi, tobii
from gazelens.formats.translog import translog
from gazelens.formats.unpacking import unpack
from gazelens.formats.unread import UnknownFormat, refuse_unread
from gazelens.gaze.detection import Detection
from gazelens.text.languages import standard_code

Role = Literal["auto", "texts", "areas"]
LanguageCode = Annotated[str, AfterValidator(standard_code)]
_NOT_DATA = ("README", "LICENSE", "LICENCE", "CHANGES")
REMEMBERED = "A table was read with the columns and units that you chose for its header before."


class Format(Protocol):
    """A parser: a module with these two functions."""

    def recognises(self, file: InputFile) -> bool: ...
    def read(self, file: InputFile, hints: Hints) -> Contents: ...


# The first that recognises a file reads it, so the general ones come last.
FORMATS: tuple[Format, ...] = (
    speech,
    edus,
    asc,
    ias,
    translog,
    inseq,
    eyekit,
    bids,
    tobii,
    smi,
    gazepoint,
    squad,
    conllu,
    chunks,
    dictionary,
    tables,
    plain,
)


class GivenFile(BaseModel):
    """A file as the user handed it over."""

    model_config = ConfigDict(extra="forbid")
    name: str
    path: Path
    role: Role = "auto"
    named: bool = False  # chosen by itself, though its name has a folder


class ImportSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")
    hints: Hints = Field(Hints(), description="For every file whose role is auto.")
    tables: dict[str, Hints] = Field({}, description="For the tables with a header's signature.")
    detection: Detection = Detection()
    condition_from: str | None = Field(None, description="The trial variable with the condition.")
    language: LanguageCode | None = Field(None, description="By default, it is identified.")
    onset_message: str | None = Field(
        None,
        pattern=r"\S",
        max_length=200,
        description="The message at which the text appears, or none. By default, a usual one.",
    )


@dataclass(frozen=True, eq=False)
class ReadFile:
    """One file after parsing: its contents, or else the error that it gave."""

    name: str
    upload: int  # the given file that it came from
    sha256: str
    contents: Contents | None
    error: BadFile | None = None
    guess: TableGuess | None = None
    correction: Hints = field(default_factory=Hints)  # of the guess, by the user now or earlier
    is_opening: bool = False  # only the first rows were read; the checksum is theirs too


def read_file(file: InputFile, hints: Hints) -> Contents:
    """Parse a file in the first format that recognises it. Raises BadFile."""
    refuse_unread(file)
    if not file.head.strip():
        raise BadFile(file.name, "it is empty", "Export it again")
    for format in FORMATS:
        if format.recognises(file):
            return format.read(file, hints)
    raise UnknownFormat(
        file.name,
        "Gazelens does not know this format",
        "Export the data as text, such as a CSV table with a header row",
    )


def _has_row_per_line(file: InputFile) -> bool:
    format = next((format for format in FORMATS if format.recognises(file)), None)
    if format is tables:
        return tables.is_delimited(file)
    return format in (asc, bids, tobii, smi, gazepoint)


def _opening(file: InputFile) -> bytes | None:
    """None where the file is short, or of a format that can only be read whole."""
    if tables.is_parquet(file):
        return opening_parquet(file)
    return opening_rows(file) if _has_row_per_line(file) else None


def _merge_hints(base: Hints, overrides: Hints) -> Hints:
    changes = overrides.model_dump(exclude_defaults=True)
    return base.model_copy(update={**changes, "columns": {**base.columns, **overrides.columns}})


class _Attempt(NamedTuple):
    contents: Contents | None
    error: BadFile | None
    guess: TableGuess | None


def _attempt(file: InputFile, pixels_per_degree: float | None, hints: Hints) -> _Attempt:
    try:
        contents = read_file(file, hints.with_scale(pixels_per_degree))
    except BadFile as error:
        return _Attempt(None, error, error.guess)
    return _Attempt(contents, None, contents.guess)


def _came_with_others(file: InputFile, source: GivenFile) -> bool:
    """Whether it was found in a folder or an archive, which holds other things than data too."""
    chosen_by_name = source.named and source.name.startswith(file.name)
    return "/" in file.name and not chosen_by_name


def _passed_over(file: InputFile, upload: int, error: BadFile | None) -> ReadFile:
    note = f"{file.name} is no data that Gazelens reads, and was passed over."
    if isinstance(error, UnknownFormat) and error.format:
        note += f" It is {error.format}."
    return ReadFile(file.name, upload, "", Contents("other", warnings=[note]))


def _earlier_correction(
    header_signature: str,
    guess: TableGuess | None,
    kind: TableKind | None,
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
) -> Hints | None:
    """What the user chose for this header before, unless that was for another `kind` of table."""
    earlier = remembered.get(header_signature)
    if guess and earlier is None:
        earlier = before_columns_were_added(guess, {**remembered, **settings.tables})
    if earlier is None:
        return None
    earlier_kind = earlier.kind or (guess.kind if guess else None)
    return earlier if kind in (None, earlier_kind) else None


def _read_corrected(
    file: InputFile,
    upload: int,
    source: GivenFile,
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
) -> ReadFile:
    """Parse a file, and again whenever its header shows that more of the user's hints apply."""
    attempt = partial(_attempt, file, settings.detection.pixels_per_degree)
    has_role = source.role != "auto"
    if source.role == "auto":
        hints, role_hints = settings.hints, Hints()
    else:
        hints, role_hints = Hints(encoding=settings.hints.encoding), Hints(kind=source.role)
    contents, error, guess = attempt(_merge_hints(hints, role_hints))

    if _came_with_others(file, source):
        if error and has_role:
            without_role = attempt(hints)
            if without_role.contents:
                contents, error, guess = without_role
                role_hints = Hints()
        if isinstance(error, UnknownFormat) or file.stem.upper() in _NOT_DATA:
            return _passed_over(file, upload, error)
    header_signature = signature(guess.header) if guess else ""

    # A table of texts or areas must name its texts as the recordings do.
    text_id = settings.hints.columns.get("text_id")
    if has_role and text_id and guess and set(text_id.split("+")) <= set(guess.header):
        hints = _merge_hints(hints, Hints(columns={"text_id": text_id}))
        contents, error, guess = attempt(_merge_hints(hints, role_hints))
    # If it leaves something open, the user's answers are among the general hints.
    if has_role and contents and contents.questions:
        answers = Hints(**settings.hints.model_dump(include={"sheet", "index_base"}))
        hints = _merge_hints(hints, answers)
        contents, error, guess = attempt(_merge_hints(hints, role_hints))

    correction = _merge_hints(hints, settings.tables.get(header_signature, Hints()))
    kind = correction.kind or role_hints.kind
    earlier = _earlier_correction(header_signature, guess, kind, settings, remembered)
    if earlier or header_signature in settings.tables:
        correction = _merge_hints(earlier or Hints(), correction)
        contents, error, guess = attempt(_merge_hints(role_hints, correction))
    if earlier and contents:
        contents.warnings.append(REMEMBERED)
    with file.open() as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    return ReadFile(file.name, upload, sha256, contents, error, guess, correction)


def read_files(
    given: Sequence[GivenFile],
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
    scratch: Path,
    progress: Callable[[float, str], None] = lambda share, name: None,
    only_openings: bool = False,
) -> Iterator[ReadFile]:
    """Unpack and parse the files. One that cannot be read comes back with its error.

    `remembered` holds earlier corrections by header signature. With `only_openings`, large tables
    and trackers' exports are read up to some row, which may be in the middle of a trial.
    """
    # Each upload unpacks under its own number, which says later where a file came from.
    try:
        numbered = [(f"{number}/{file.name}", file.path) for number, file in enumerate(given)]
        unpacked = unpack(numbered, scratch, lambda file: only_openings and _has_row_per_line(file))
    except BadFile as error:
        raise GazelensError(str(error).partition("/")[2]) from None
    siblings: dict[str, InputFile] = {}
    uploads, shortened = {}, set()
    for file in unpacked:
        number, _, name = file.name.partition("/")
        if name in siblings:
            name = file.name
        if only_openings and (opening := _opening(file)) is not None:
            file = InputFile.of(name, opening)
            shortened.add(name)
        siblings[name] = InputFile(name, file.open, siblings)
        uploads[name] = int(number)
    for done, (name, file) in enumerate(siblings.items()):
        progress(done / len(siblings), name)
        read = _read_corrected(file, uploads[name], given[uploads[name]], settings, remembered)
        yield replace(read, is_opening=name in shortened)


def corrected_tables(files: Sequence[ReadFile]) -> dict[str, Hints]:
    """By signature, the corrections that will hold for the next table with that header."""
    remembered_fields = {"kind", "columns", "time_unit", "index_base"}
    corrections = {}
    for file in files:
        changes = file.correction.model_dump(include=remembered_fields, exclude_defaults=True)
        if file.guess and changes:
            corrections[signature(file.guess.header)] = Hints(**changes)
    return corrections
