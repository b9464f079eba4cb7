"""Make a pin from a page as it is now, and a report from pins as they were."""

import base64
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree
from sqlalchemy.orm import Session

from gazelens import __version__
from gazelens.errors import GazelensError
from gazelens.features.report.params import Pin
from gazelens.features.report.view.first_release import as_today
from gazelens.features.report.view.methods import methods, paragraphs, references
from gazelens.features.report.view.origin import Origin
from gazelens.features.report.view.script import script, steps
from gazelens.store.jobs.pins import user_pins
from gazelens.store.jobs.results import Table, find_result, is_stale
from gazelens.tables import Json
from gazelens.ui.downloads import csv_of
from gazelens.ui.latex import latex_table
from gazelens.ui.printing import for_print

_KEPT_ROWS, PRINTED_ROWS = 10_000, 500
_SHORT_TABLE = 50  # rows; a longer one scrolls


def _require_svg(picture: str) -> None:
    try:
        if ElementTree.fromstring(picture).tag == "{http://www.w3.org/2000/svg}svg":
            return
    except (ParseError, DefusedXmlException):
        pass
    raise GazelensError("The picture is no SVG. Reload the page, and pin it again.")


def snapshot(session: Session, origin: Origin, pin: Pin) -> dict[str, Table]:
    if pin.picture is None and pin.table is None:
        raise GazelensError("A pin needs a picture or a table.")
    if pin.picture is not None:
        _require_svg(pin.picture)
    if origin.state and pin.finding is not None and pin.finding.split() != origin.finding.split():
        raise GazelensError("This page is out of date. Reload it, and pin it again.")
    rows = origin.rows(_KEPT_ROWS + 1)
    if pin.latex and not origin.state:  # a job's heatmap shows a few texts of its whole table
        rows = []
    about = pin.model_dump() | {
        "address": origin.address,
        "table": origin.table,
        "title": origin.marked_title,
        "finding": origin.finding,
        "is_cut": len(rows) > _KEPT_ROWS,
        "version": __version__,
    }
    return {
        "pin": [about],
        "numbers": rows[:_KEPT_ROWS],
        "warnings": [{"warning": warning} for warning in origin.warnings],
        "methods": methods(session, origin),
        "references": [{"reference": each} for each in references(session, origin)],
        "steps": [{"step": step} for step in steps(session, origin)],
    }


def _data_address(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _shown(session: Session, pin_id: str, tables: Json) -> Json:
    pin, rows = tables["pin"][0], tables["numbers"]
    table = for_print(rows[:PRINTED_ROWS]) if rows else None
    caption = f"{pin['title']}. {pin['caption']}"
    if pin["is_cut"] or len(rows) > PRINTED_ROWS:
        caption += f" The first {min(len(rows), PRINTED_ROWS)} rows."
    # A heatmap has LaTeX of its own, and nobody prints its values.
    latex = pin["latex"] or (latex_table(table, caption) if table else None)
    return {
        **pin,
        "id": pin_id,
        "address": "/" + pin["address"].lstrip("/\\"),  # a restored archive may say anything
        "picture": pin["picture"] and _data_address(pin["picture"].encode(), "image/svg+xml"),
        "printed": table,
        "rows": len(rows),
        "is_heatmap": bool(pin["latex"]),
        "is_long": len(rows) > _SHORT_TABLE,
        "csv": _data_address(b"".join(csv_of(rows)), "text/csv"),
        "latex": latex,
        "warnings": [row["warning"] for row in tables["warnings"]],
        "is_stale": is_stale(session, pin_id),
    }


def report(session: Session) -> Json:
    """The values of parts/report-body.html."""
    pins = {job.id: as_today(find_result(session, job.id).tables) for job in user_pins(session)}
    own = list(pins.values())
    return {
        "pins": [_shown(session, *each) for each in pins.items()],
        "printed_rows": PRINTED_ROWS,
        "methods": paragraphs([tables["methods"] for tables in own]),
        "references": sorted({row["reference"] for tables in own for row in tables["references"]}),
        "script": script([[row["step"] for row in tables["steps"]] for tables in own]),
    }
