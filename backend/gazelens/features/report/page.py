"""The report as a page or a file, from the pins as they were stored; and a table as LaTeX."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import cast

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.report.view.first_release import upgrade_pin
from gazelens.features.report.view.origin import Origin
from gazelens.features.report.view.passages import paragraphs
from gazelens.features.report.view.script import script
from gazelens.features.report.view.snapshot import PinTables
from gazelens.resources import FRONTEND
from gazelens.store.jobs.pins import user_pins
from gazelens.store.jobs.results import find_result, is_stale
from gazelens.tables import TemplateValues
from gazelens.ui.downloads import csv_of
from gazelens.ui.latex import latex_table
from gazelens.ui.printing import Printed, for_print
from gazelens.ui.rendering import rendered

_PRINTED_ROWS = 500
_SHORT_TABLE = 50  # rows; a longer one scrolls
_RAW_POINTS = {("words", "points")}  # by view and table: a plot's points, which nobody prints


@dataclass(frozen=True)
class _PinSection:
    """One pin, as report-body.html shows it."""

    id: str
    title: str
    address: str
    finding: str
    caption: str
    computed: list[str]
    warnings: list[str]
    picture: str | None  # a data URL
    csv: str  # a data URL
    printed: Printed | None
    latex: str | None
    rows: int  # that were kept
    is_cut: bool
    is_long: bool
    is_heatmap: bool
    is_stale: bool


def report_values(session: Session) -> TemplateValues:
    """The values of report-body.html: the user's pins, and their methods, references and script."""
    pins = {job.id: _load_pin(session, job.id) for job in user_pins(session)}
    references = {row["reference"] for tables in pins.values() for row in tables["references"]}
    steps_by_pin = [[row["step"] for row in tables["steps"]] for tables in pins.values()]
    return {
        "pins": [_pin_section(session, pin_id, tables) for pin_id, tables in pins.items()],
        "printed_rows": _PRINTED_ROWS,
        "methods": paragraphs([tables["methods"] for tables in pins.values()]),
        "references": sorted(references),
        "script": script(steps_by_pin),
    }


def report_file(session: Session, title: str) -> str:
    """The user's report as HTML, with its style and pictures inside."""
    values = {
        **report_values(session),
        "title": title.strip() or "Gazelens report",
        "day": datetime.now(UTC).date(),
        "style": (FRONTEND / "ui" / "base.css").read_text("utf-8"),
    }
    return rendered("features/report/report-file.html", values)


def table_as_latex(origin: Origin, table: str) -> str:
    """The origin's table, whose name goes into the caption. Raises if it is too long to print."""
    rows = origin.rows(_PRINTED_ROWS + 1)
    if len(rows) > _PRINTED_ROWS:
        raise GazelensError(f"This table has more than {_PRINTED_ROWS} rows. Take it as CSV.")
    return latex_table(for_print(rows), f"{origin.marked_title}: {table.replace('_', ' ')}.")


def _load_pin(session: Session, pin_id: str) -> PinTables:
    return upgrade_pin(cast(PinTables, find_result(session, pin_id).tables))


def _pin_section(session: Session, pin_id: str, tables: PinTables) -> _PinSection:
    pin, rows = tables["pin"][0], tables["numbers"]
    view = pin["address"].partition("?")[0].rpartition("/")[2]
    is_printed = rows and (view, pin["table"]) not in _RAW_POINTS
    printed = for_print(rows[:_PRINTED_ROWS]) if is_printed else None
    latex = pin["latex"] or None  # a heatmap's, which is of its coloured words and not its values
    if printed and not latex:
        caption = f"{pin['title']}. {pin['caption']}"
        if pin["is_cut"] or len(rows) > _PRINTED_ROWS:
            caption += f" The first {min(len(rows), _PRINTED_ROWS)} rows."
        latex = latex_table(printed, caption)
    return _PinSection(
        id=pin_id,
        title=pin["title"],
        address="/" + pin["address"].lstrip("/\\"),  # a restored archive may say anything
        finding=pin["finding"],
        caption=pin["caption"],
        computed=pin["computed"],
        warnings=[row["warning"] for row in tables["warnings"]],
        picture=_data_url(pin["picture"].encode(), "image/svg+xml") if pin["picture"] else None,
        csv=_data_url(b"".join(csv_of(rows)), "text/csv"),
        printed=printed,
        latex=latex,
        rows=len(rows),
        is_cut=pin["is_cut"],
        is_long=len(rows) > _SHORT_TABLE,
        is_heatmap=bool(pin["latex"]),
        is_stale=is_stale(session, pin_id),
    )


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
