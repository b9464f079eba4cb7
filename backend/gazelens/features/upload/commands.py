"""Commands that look into the user's files and import them."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import ValidationError

from gazelens.errors import GazelensError, explain_invalid
from gazelens.features.upload.params import Import
from gazelens.features.upload.view.excerpts import summarise
from gazelens.features.upload.view.preview import read_given, remembered_hints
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
FromWhere = Annotated[Origin | None, typer.Option(help="Where a table's positions count from.")]
Positions = Annotated[PositionUnit | None, typer.Option(help="The unit of a table's positions.")]
_HINTS = (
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


def _settings(options: dict[str, Any], **more: Any) -> ImportSettings:
    hints = {name: options[name] for name in _HINTS}
    hints["columns"] = {
        role: name or None
        for role, name in name_value_pairs("column", options["column"] or []).items()
    }
    if options["screen"]:
        if not (size := re.fullmatch(r"([1-9]\d*)[x×,]([1-9]\d*)", options["screen"])):
            raise GazelensError("Write --screen as WIDTHxHEIGHT in pixels, such as 1920x1080.")
        hints["screen"] = size.groups()
    try:
        return ImportSettings.model_validate(
            {"hints": {**hints, "samples": more.pop("samples", False)}, **more}
        )
    except ValidationError as error:
        raise GazelensError(explain_invalid(error.errors())) from None


def _remembered() -> dict[str, Hints]:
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
    origin: FromWhere = None,
    position_unit: Positions = None,
    as_json: AsJson = False,
) -> None:
    """Say what a file holds. Nothing is stored."""
    files = read_given(given_files([file]), _settings(locals()), _remembered())
    if not files:
        raise GazelensError(f"There is no file in {file}.")
    for each in files:
        if each.error:
            raise each.error
    found = summarise([each.contents for each in files if each.contents])
    if len(files) == 1 and (guess := files[0].guess):
        columns = {role: name for role, name in guess.columns.items() if name}
        found |= {"columns": columns, "time_unit": guess.time_unit, "index_base": guess.index_base}
    if as_json:
        print(json.dumps(found))
        return
    warnings = found.pop("warnings")
    columns = {f"column for {role}": name for role, name in found.pop("columns", {}).items()}
    print_table([{**found, "eyes": ", ".join(found["eyes"]), **columns}], file.name)
    for warning in warnings:
        print(f"Warning: {warning}")


def correct_language(
    name: Annotated[str, typer.Argument(help="The name of a corpus.")],
    code: Annotated[
        str | None, typer.Argument(help="Such as de; by default, identified from its texts.")
    ] = None,
) -> None:
    """Correct a corpus's language, on which its word frequencies and tags depend."""
    store = open_store()
    if code is None:
        with store.read() as session:
            items = load_items(session, corpus_row(session, name).id)
        found = identify_languages(list({item.text.content: None for item in items}))
        if len(found) != 1:
            problem = f"are in {', '.join(found)}" if found else "do not tell their language"
            raise GazelensError(f"The texts of {name} {problem}. Give the code after the name.")
        code = found[0]
    try:
        code = standard_code(code)
    except ValueError as error:
        raise GazelensError(f"{error}.") from None
    with store.write() as session:
        corpus = corpus_row(session, name)
        if (before := corpus.about["language"]) == code:
            print(f"{name} is in {code}, as before.")
            return
        change_about(session, corpus, {"language": code})
    print(f"{name} is now in {code}, not {before}. Pages follow; run its stale results again.")
    for warning in frequency_warnings(code):
        print(f"Warning: {warning}")


def import_(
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
    origin: FromWhere = None,
    position_unit: Positions = None,
    as_json: AsJson = False,
) -> None:
    """Import gaze, word boxes, texts, annotations, signals or maps into a corpus."""
    settings = _settings(
        locals(),
        samples=samples,
        language=language,
        onset_message=onset_message,
        condition_from=condition_from,
        detection=name_value_pairs("detection", detection or []),
    )
    given = given_files(files, texts or [], areas or [])
    launch(
        parse_parameters(
            find_kind(Import.kind), {"corpus": corpus, "files": given, "settings": settings}
        ),
        as_json,
    )


def add_commands(commands: Commands) -> None:
    """`gazelens inspect`, `gazelens import` and `gazelens corpus language`."""
    commands.main.command()(inspect)
    commands.main.command("import")(import_)
    commands.corpus.command("language")(correct_language)
