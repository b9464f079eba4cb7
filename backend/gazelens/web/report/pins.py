"""Make a pin from a page as it is now, and a report from pins as they were."""

import base64
from typing import Annotated
from xml.etree.ElementTree import ParseError

from defusedxml import DefusedXmlException, ElementTree
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.store.pins import own_pins
from gazelens.store.results import Table, find_result, is_stale
from gazelens.store.schema import Json
from gazelens.views.printing import for_print
from gazelens.web.latex import latex_table
from gazelens.web.report.commands import script, steps
from gazelens.web.report.methods import methods, paragraphs, references
from gazelens.web.report.origin import Origin

MAX_PICTURE = 2 * 2**20
_ROWS = 50
Sentence = Annotated[str, Field(max_length=5000)]


class Pin(BaseModel):
    """The browser draws the picture. Numbers and settings are the server's."""

    model_config = ConfigDict(extra="forbid")
    address: str = Field(
        max_length=8000, pattern="^/[^/]", description="The page's path and query."
    )
    table: str | None = Field(None, max_length=100, description="One of that page's tables.")
    caption: Sentence = ""
    picture: str | None = Field(None, max_length=MAX_PICTURE, description="SVG.")
    latex: str | None = Field(None, max_length=MAX_PICTURE, description="Of a heatmap.")
    finding: Sentence | None = Field(None, description="As the page has it; refused if outdated.")
    computed: list[Sentence] = Field([], max_length=100, description="How it is computed.")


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
    if origin.choices and pin.finding is not None and pin.finding.split() != origin.finding.split():
        raise GazelensError("This page is out of date. Reload it, and pin it again.")
    rows = origin.rows(pin.table, _ROWS + 1) if pin.table else []
    is_cut = len(rows) > _ROWS
    own = pin.model_dump() | {"title": origin.marked_title, "finding": origin.finding}
    return {
        "pin": [own | {"is_cut": is_cut}],
        "numbers": [] if is_cut and pin.picture else rows[:_ROWS],
        "warnings": [{"warning": warning} for warning in origin.warnings],
        "methods": methods(session, origin),
        "references": [{"reference": each} for each in references(session, origin)],
        "steps": [{"step": step} for step in steps(session, origin, pin.table)],
    }


def _shown(session: Session, pin_id: str, tables: Json) -> Json:
    pin: Json = tables["pin"][0]
    table = for_print(tables["numbers"]) if tables["numbers"] else None
    caption = f"{pin['title']}. {pin['caption']}" + f" The first {_ROWS} rows." * pin["is_cut"]
    svg = base64.b64encode((pin["picture"] or "").encode()).decode()
    return pin | {
        "id": pin_id,
        "address": "/" + pin["address"].lstrip("/\\"),  # a restored archive may say anything
        "picture": svg and f"data:image/svg+xml;base64,{svg}",
        "printed": table,
        "latex": "\n".join(
            filter(None, [pin["latex"], latex_table(table, caption) if table else None])
        ),
        "warnings": [row["warning"] for row in tables["warnings"]],
        "is_stale": is_stale(session, pin_id),
    }


def report(session: Session) -> Json:
    """The values of parts/report-body.html."""
    pins = {job.id: find_result(session, job.id).tables for job in own_pins(session)}
    own = list(pins.values())
    return {
        "pins": [_shown(session, *each) for each in pins.items()],
        "methods": paragraphs([tables["methods"] for tables in own]),
        "references": sorted({row["reference"] for tables in own for row in tables["references"]}),
        "script": script([[row["step"] for row in tables["steps"]] for tables in own]),
    }
