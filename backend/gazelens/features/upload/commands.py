"""Commands that inspect the user's files, import them, and correct a corpus's language."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from gazelens.errors import GazelensError, explain_invalid
from gazelens.features.upload.params import Import
from gazelens.features.upload.view.excerpts import summarise
from gazelens.features.upload.view.import_steps import read_given, remembered_hints
from gazelens.formats.contents import Hints, Origin, PositionUnit, TableKind
from gazelens.formats.reading import ImportSettings
from gazelens.importing.language import frequency_warnings
from gazelens.importing.paths import given_files
from gazelens.jobs.kind import parse_parameters
from gazelens.registry import find_kind
from gazelens.settings import Settings
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.editing import change_about
from gazelens.store.corpora.items import load_items
from gazelens.store.database import Store
from gazelens.text.languages import identify_languages, standard_code
from gazelens.ui.job_commands import Commands
from gazelens.ui.terminal import AsJson, launch, name_value_pairs, open_store, print_table

Kind = Annotated[TableKind | None, typer.Option(help="What a table's rows are.")]
Column = Annotated[list[str] | None, typer.Option(help="ROLE=NAME, or ROLE= for none; repeatable.")]
TimeUnit = Annotated[Literal["ms", "s", "us"] | None, typer.Option(help="A table's unit of time.")]
IndexBase = Annotated[int | None, typer.Option(min=0, max=1, help="The number of the first word.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Encoding = Annotated[str | None, typer.Option(help="Such as utf-8 or cp1252.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
Eye = Annotated[
    Literal["left", "right"] | None, typer.Option(help="The eye, if both were recorded.")
]
Screen = Annotated[str | None, typer.Option(help="The screen in pixels, such as 1920x1080.")]
YAxis = Annotated[
    Literal["up", "down"] | None, typer.Option(help="Which way y grows from the screen's middle.")
]
PositionOrigin = Annotated[
    Origin | None, typer.Option(help="Where a table's positions count from.")
]
Positions = Annotated[PositionUnit | None, typer.Option(help="The unit of a table's positions.")]
# The options that are fields of `Hints` as they are.
_PLAIN_HINTS = (
    "kind",
    "time_unit",
    "index_base",
    "decimal",
    "encoding",
    "sheet",
    "eye",
    "y_axis",
    "origin",
    "position_unit",
)


def _import_settings(
    options: Mapping[str, Any], samples: bool = False, **settings: object
) -> ImportSettings:
    """`options` are a command's arguments by name, of which the hints are taken. `settings` are
    the other fields of `ImportSettings`."""
    hints = {name: options[name] for name in _PLAIN_HINTS}
    columns = name_value_pairs("column", options["column"] or [])
    hints["columns"] = {role: name or None for role, name in columns.items()}
    hints["samples"] = samples
    if options["screen"]:
        size = re.fullmatch(r"([1-9]\d*)[x×,]([1-9]\d*)", options["screen"])
        if size is None:
            raise GazelensError("Write --screen as WIDTHxHEIGHT in pixels, such as 1920x1080.")
        hints["screen"] = size.groups()
    try:
        return ImportSettings.model_validate({"hints": hints, **settings})
    except ValidationError as error:
        raise GazelensError(explain_invalid(error.errors())) from None


def _remembered_hints_if_any() -> dict[str, Hints]:
    """Only from a data folder that is there: inspecting creates nothing."""
    if not (Settings().database_url or any(Settings().home.glob("*.db"))):
        return {}
    with open_store().read() as session:
        return remembered_hints(session)


def inspect(
    file: Annotated[Path, typer.Argument(help="A file, an archive or a folder.")],
    kind: Kind = None,
    column: Column = None,
    time_unit: TimeUnit = None,
    index_base: IndexBase = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    eye: Eye = None,
    screen: Screen = None,
    y_axis: YAxis = None,
    origin: PositionOrigin = None,
    position_unit: Positions = None,
    as_json: AsJson = False,
) -> None:
    """Say what a file holds. Nothing is stored."""
    options = locals()
    files = read_given(given_files([file]), _import_settings(options), _remembered_hints_if_any())
    if not files:
        raise GazelensError(f"There is no file in {file}.")
    for parsed in files:
        if parsed.error:
            raise parsed.error
    summary = summarise([parsed.contents for parsed in files if parsed.contents])
    facts: dict[str, object] = dict(summary)
    columns: dict[str, str] = {}
    if len(files) == 1 and (guess := files[0].guess):
        columns = {role: name for role, name in guess.columns.items() if name}
        facts |= {"columns": columns, "time_unit": guess.time_unit, "index_base": guess.index_base}
    if as_json:
        print(json.dumps(facts))
        return
    row = {name: value for name, value in facts.items() if name not in ("warnings", "columns")}
    row["eyes"] = ", ".join(summary["eyes"])
    row |= {f"column for {role}": name for role, name in columns.items()}
    print_table([row], file.name)
    for warning in summary["warnings"]:
        print(f"Warning: {warning}")


def _identify_language(store: Store, corpus_name: str) -> str:
    """The code of the one language that a corpus's texts are in."""
    with store.read() as session:
        items = load_items(session, corpus_row(session, corpus_name).id)
    codes = identify_languages(list(dict.fromkeys(item.text.content for item in items)))
    if len(codes) != 1:
        problem = f"are in {', '.join(codes)}" if codes else "do not tell their language"
        raise GazelensError(f"The texts of {corpus_name} {problem}. Give the code after the name.")
    return codes[0]


def correct_language(
    name: Annotated[str, typer.Argument(help="The name of a corpus.")],
    code: Annotated[
        str | None, typer.Argument(help="Such as de; by default, identified from its texts.")
    ] = None,
) -> None:
    """Correct a corpus's language, on which its word frequencies and tags depend."""
    store = open_store()
    if code is None:
        code = _identify_language(store, name)
    try:
        code = standard_code(code)
    except ValueError as error:
        raise GazelensError(f"{error}.") from None
    with store.write() as session:
        corpus = corpus_row(session, name)
        before = corpus.about["language"]
        if before == code:
            print(f"{name} is in {code}, as before.")
            return
        change_about(session, corpus, {"language": code})
    print(f"{name} is now in {code}, not {before}. Pages follow; run its stale results again.")
    for warning in frequency_warnings(code):
        print(f"Warning: {warning}")


def import_files(
    files: Annotated[list[Path], typer.Argument(help="Files, archives or folders.")],
    corpus: Annotated[str, typer.Option(help="A new or an existing corpus.")],
    texts: Annotated[list[Path] | None, typer.Option(help="A file of texts; repeatable.")] = None,
    areas: Annotated[
        list[Path] | None, typer.Option(help="A file or folder of word boxes; repeatable.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(help="The texts' language, such as de; by default, identified.")
    ] = None,
    onset_message: Annotated[
        str | None, typer.Option(help="The message at which the text appears, or none.")
    ] = None,
    condition_from: Annotated[
        str | None, typer.Option(help="The trial variable that holds the condition.")
    ] = None,
    samples: Annotated[
        bool, typer.Option("--samples", help="Detect fixations even if a file has its own.")
    ] = False,
    detection: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE, such as method=idt; repeatable.")
    ] = None,
    kind: Kind = None,
    column: Column = None,
    time_unit: TimeUnit = None,
    index_base: IndexBase = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    sheet: Sheet = None,
    eye: Eye = None,
    screen: Screen = None,
    y_axis: YAxis = None,
    origin: PositionOrigin = None,
    position_unit: Positions = None,
    as_json: AsJson = False,
) -> None:
    """Import gaze, word boxes, texts, annotations, signals or maps into a corpus."""
    settings = _import_settings(
        locals(),
        samples=samples,
        language=language,
        onset_message=onset_message,
        condition_from=condition_from,
        detection=name_value_pairs("detection", detection or []),
    )
    values = {
        "corpus": corpus,
        "files": given_files(files, texts or [], areas or []),
        "settings": settings,
    }
    launch(parse_parameters(find_kind(Import.kind), values), as_json)


def add_commands(commands: Commands) -> None:
    """`gazelens inspect`, `gazelens import` and `gazelens corpus language`."""
    commands.main.command()(inspect)
    commands.main.command("import")(import_files)
    commands.corpus.command("language")(correct_language)
