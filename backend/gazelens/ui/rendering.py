"""Templates, and the filters that they share."""

import re
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gazelens import wording
from gazelens.attribution.models.hub import short_name
from gazelens.gaze.measures import measure_named
from gazelens.resources import FRONTEND
from gazelens.saliency.findings.sensitivity import parted
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.saliency.metrics.likeness import METRICS
from gazelens.store.packing import plain
from gazelens.text.rouge import ROUGE_TITLES
from gazelens.text.syntax import TAG_NAMES
from gazelens.ui.csrf import csrf_token
from gazelens.ui.import_controls import naming_controls
from gazelens.ui.state import PageState, encoded


def _as_latex(csv: str) -> str:
    """The address of a table's other twin. A macro's result is escaped already, and stays so."""
    return type(csv)(re.sub(r"\.csv(?=\?|$)", ".tex", csv, count=1))


_templates = Environment(
    loader=FileSystemLoader(FRONTEND),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "decimal": wording.decimal,
    "counted": wording.count,
    "listed": wording.listed,
    "some": wording.some,
    "p_value": wording.p_value,
    "time_left": wording.time_left,
    "short_name": short_name,
    "plain": plain,
    "naming_controls": naming_controls,
    "parted": parted,
    "as_query": encoded,
    "as_latex": _as_latex,
    "grouped": "{:,}".format,
    "upper_first": lambda text: text[:1].upper() + text[1:],
}
_templates.globals |= {"gaze_marks": gaze_marks, "ROUGE_TITLES": ROUGE_TITLES}
_templates.globals |= {"METRICS": METRICS, "measure_named": measure_named, "TAG_NAMES": TAG_NAMES}


def rendered(template: str, values: dict[str, Any]) -> str:
    """For HTML that is no page of the server."""
    return _templates.get_template(template).render(values)


def render(
    request: Request, template: str, values: dict[str, Any], status: int = 200
) -> HTMLResponse:
    state = values.get("state")
    if state is None and "tab" in values:  # a tab with no choices of the views passes them on
        state = PageState.parse(values["maps"], values["tab"], request.url.query)
    if state is not None:
        values = {"choices": state.choices, **values, "state": state}

    def query(*only: str, **changes: Any) -> str:
        """This page's query, cut down to the named choices if any, with changes; None removes."""
        if state and state.has_choices and not only:
            return str(state.query(**changes))
        pairs = [
            (key, value)
            for key, value in request.query_params.multi_items()
            if key not in changes and (not only or key in only)
        ]
        pairs += [(key, value) for key, value in changes.items() if value is not None]
        return f"?{urlencode(pairs, doseq=True, safe=':,')}" if pairs else ""

    visitor = {
        "me": getattr(request.state, "access", None),
        "sharing": getattr(request.state, "sharing", None),
        "csrf_token": csrf_token(request),
    }
    page = _templates.get_template(template).render(visitor | values, request=request, query=query)
    return HTMLResponse(page, status)
