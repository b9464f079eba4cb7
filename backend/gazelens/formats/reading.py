"""The table of file formats, and reading a set of files as the user has corrected them."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from gazelens.errors import GazelensError
from gazelens.formats import inseq, tables
from gazelens.formats.annotations import chunks, conllu, dictionary, edus
from gazelens.formats.contents import Contents, Hints, TableGuess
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


class Given(BaseModel):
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
    name: str
    upload: int  # the given file that it came from
    sha256: str
    contents: Contents | None
    error: BadFile | None = None
    guess: TableGuess | None = None
    correction: Hints = field(default_factory=Hints)  # of the guess, by the user now or earlier
    is_opening: bool = False  # only the first rows were read; the checksum is theirs too


def read_file(file: InputFile, hints: Hints) -> Contents:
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


def _with(base: Hints, over: Hints) -> Hints:
    changes = over.model_dump(exclude_defaults=True)
    return base.model_copy(update={**changes, "columns": {**base.columns, **over.columns}})


def _attempt(
    file: InputFile, scale: float | None, hints: Hints
) -> tuple[Contents | None, BadFile | None, TableGuess | None]:
    try:
        contents = read_file(file, hints.with_scale(scale))
    except BadFile as error:
        return None, error, error.guess
    return contents, None, contents.guess


def _read(
    file: InputFile,
    upload: int,
    source: Given,
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
) -> ReadFile:
    role, attempt = source.role, partial(_attempt, file, settings.detection.pixels_per_degree)
    given = settings.hints if role == "auto" else Hints(encoding=settings.hints.encoding)
    forced = Hints() if role == "auto" else Hints(kind=role)
    contents, error, guess = attempt(_with(given, forced))
    if "/" in file.name and not (
        source.named and source.name.startswith(file.name)
    ):  # a folder or an archive holds other things too
        if error and role != "auto" and (unforced := attempt(given))[0]:
            (contents, error, guess), forced = unforced, Hints()
        if isinstance(error, UnknownFormat) or file.stem.upper() in _NOT_DATA:
            note = f"{file.name} is no data that Gazelens reads, and was passed over."
            if isinstance(error, UnknownFormat) and error.format:
                note += f" It is {error.format}."
            return ReadFile(file.name, upload, "", Contents("other", warnings=[note]))
    key = signature(guess.header) if guess else ""
    ids = settings.hints.columns.get("text_id")
    if role != "auto" and ids and guess and set(ids.split("+")) <= set(guess.header):
        given = _with(given, Hints(columns={"text_id": ids}))  # both sides must name texts alike
        contents, error, guess = attempt(_with(given, forced))
    if role != "auto" and contents and contents.questions:  # it must be able to hear the answers
        given = _with(given, Hints(**settings.hints.model_dump(include={"sheet", "index_base"})))
        contents, error, guess = attempt(_with(given, forced))
    correction = _with(given, settings.tables.get(key, Hints()))
    earlier = remembered.get(key)
    if guess and not earlier:
        earlier = before_columns_were_added(guess, {**remembered, **settings.tables})
    if earlier and (correction.kind or forced.kind) not in (
        None,
        earlier.kind or (guess and guess.kind),
    ):
        earlier = None  # it was for another kind of table
    if earlier or key in settings.tables:
        correction = _with(earlier or Hints(), correction)
        contents, error, guess = attempt(_with(forced, correction))
    if earlier and contents:
        contents.warnings.append(REMEMBERED)
    with file.open() as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    return ReadFile(file.name, upload, sha256, contents, error, guess, correction)


def read_files(
    given: Sequence[Given],
    settings: ImportSettings,
    remembered: Mapping[str, Hints],
    scratch: Path,
    progress: Callable[[float, str], None] = lambda share, name: None,
    only_openings: bool = False,
) -> Iterator[ReadFile]:
    """A file that cannot be read comes back with its error, so that a preview can show them all.

    With `only_openings`, large tables and trackers' exports are read up to some row, which may be
    in the middle of a trial.
    """
    # Each upload unpacks under its own number, which says later where a file came from.
    try:
        numbered = [(f"{n}/{file.name}", file.path) for n, file in enumerate(given)]
        unpacked = unpack(numbered, scratch, lambda f: only_openings and _has_row_per_line(f))
    except BadFile as error:
        raise GazelensError(str(error).partition("/")[2]) from None
    siblings: dict[str, InputFile] = {}
    uploads, shortened = {}, set()
    for file in unpacked:
        number, _, name = file.name.partition("/")
        name = file.name if name in siblings else name
        if only_openings and (opening := _opening(file)) is not None:
            file = InputFile.of(name, opening)
            shortened.add(name)
        siblings[name], uploads[name] = InputFile(name, file.open, siblings), int(number)
    for done, (name, file) in enumerate(siblings.items()):
        progress(done / len(siblings), name)
        read = _read(file, uploads[name], given[uploads[name]], settings, remembered)
        yield replace(read, is_opening=name in shortened)


def corrected_tables(files: Sequence[ReadFile]) -> dict[str, Hints]:
    """By signature, the corrections that will hold for the next table with that header."""
    lasting = {"kind", "columns", "time_unit", "index_base"}
    return {
        signature(file.guess.header): Hints(**kept)
        for file in files
        if file.guess
        and (kept := file.correction.model_dump(include=lasting, exclude_defaults=True))
    }
