"""A corpus's pages: what it holds, and one page for each view."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from gazelens.gaze.measures import measure_named
from gazelens.registry import view_kinds
from gazelens.saliency.choices import Choices, NothingToShow
from gazelens.saliency.maps import Maps
from gazelens.saliency.source_titles import source_titles
from gazelens.saliency.sources import Source
from gazelens.saliency.view_kinds import ViewKind
from gazelens.saliency.writings import BEFORE_TITLES, has_writers
from gazelens.store.imports.contributions import contribution
from gazelens.store.imports.datasets import import_rows
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.dependencies import ANALYSIS, CorpusMaps, annotated
from gazelens.ui.figures import sensitivity_figure
from gazelens.ui.frame import frame
from gazelens.ui.rendering import render
from gazelens.ui.run_options import runs_by_model
from gazelens.ui.state import PageState

router = APIRouter()


@router.get("/corpora/{name}")
def corpus_page(request: Request, maps: CorpusMaps) -> Response:
    state = PageState.parse(maps, "about", request.url.query)
    rows = import_rows(maps.session, maps.corpus.id)
    imports = [(row, contribution(maps.session, row.id)) for row in rows]
    values = {"imports": imports, "state": state, "has_writers": has_writers(maps)}
    return render(request, "web/corpus.html", frame(maps, "about") | _sizes(maps) | values)


def _sizes(maps: Maps) -> Json:
    return {
        "layers": max((run.sizes["layer"] for run in maps.runs), default=0),
        "heads": max((run.sizes["head"] for run in maps.runs), default=0),
        "BEFORE_TITLES": BEFORE_TITLES,
    }


def _selection(maps: Maps, choices: Choices) -> Json:
    """The options of the shared controls, and which are chosen."""
    nothing = maps.nothing
    measures = {f"gaze:{name}": measure_named(name).title for name in maps.corpus.measures}
    runs = {f"run:{run.id}": run.title for run in maps.runs}
    for written, options in ((choices.gaze, measures), (choices.run, runs)):
        if written and written not in options and (measures or not written.startswith("gaze:")):
            options[written] = choices.map(nothing, Source.parse(written)).title
    subject, known = choices.subject(nothing), {f"run:{run.id}" for run in maps.runs}
    return {
        "sources": source_titles(maps, choices),
        "run_groups": {k: t for k, t in runs.items() if k not in known} | runs_by_model(maps.runs),
        "gaze_options": measures,
        "run_options": runs,
        "chosen_run": choices.run or (subject and f"run:{subject.source.name}"),
        **_sizes(maps),
    }


def _add_view(name: str, kind: ViewKind) -> None:
    @router.get(f"/corpora/{{name}}/{name}", dependencies=ANALYSIS * kind.scans)
    @annotated(checked=Annotated[kind.choices, Query()])  # refused as its JSON twin refuses it
    def page(request: Request, maps: CorpusMaps, checked: Any) -> Response:
        state = PageState.parse(maps, name, request.url.query)
        content: Json
        try:
            state, view = state.resolved()
        except NothingToShow as empty:
            template, content = "web/empty.html", {"empty": empty}
            content |= kind.empty_page(maps) if kind.empty_page else {}
        else:
            template = f"features/{kind.feature}/{name}.html"
            sensitivity = sensitivity_figure(plain(view.tables.get("sensitivity", [])))
            content = {"view": view, "sensitivity": sensitivity}
            content |= kind.page(state.maps, state.choices, view)
        values = {
            **frame(state.maps, name),
            **_selection(state.maps, state.choices),
            "state": state,
            "runs_left_out": len(maps.runs) - len(state.maps.runs),
        }
        return render(request, template, values | content)


for _name, _kind in view_kinds().items():
    _add_view(_name, _kind)
