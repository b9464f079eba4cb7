"""A corpus's pages: what it holds, and one page for each view."""

from collections.abc import Callable
from itertools import compress, islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from gazelens.gaze.measures import MEASURES
from gazelens.store import queue
from gazelens.store.imports import import_rows
from gazelens.store.packing import plain
from gazelens.store.schema import Json
from gazelens.text.baselines import BASELINES
from gazelens.views.ablation import AblationChoices
from gazelens.views.choices import Choices, NothingToShow
from gazelens.views.comparison import View
from gazelens.views.contrast import ContrastChoices
from gazelens.views.factors import factors, item_units
from gazelens.views.maps import Maps
from gazelens.views.overview import OverviewChoices
from gazelens.views.pos import PosChoices
from gazelens.views.readers import all_readers
from gazelens.views.region_lines import write_regions
from gazelens.views.region_values import region_names
from gazelens.views.runs import is_incomplete
from gazelens.views.sdpc import PERFORMANCES, SdpcChoices
from gazelens.views.sources import Source, baseline
from gazelens.views.table import VIEWS, ViewKind
from gazelens.views.text import TextChoices, one_item, text_layers
from gazelens.views.texts import TextsChoices, neighbours, texts_page
from gazelens.web import figures, run_figures
from gazelens.web.dependencies import ANALYSIS, CorpusMaps, annotated
from gazelens.web.experiment_figures import agreement_figure, contrast_figure
from gazelens.web.heatmap import heatmap
from gazelens.web.rendering import render

router = APIRouter()


def source_titles(maps: Maps) -> dict[str, dict[str, str]]:
    """Every source that a form offers, by group."""
    nothing = maps.nothing
    groups = {
        "People": nothing.gaze_sources(),
        "Models": nothing.run_sources(),
        "Baselines": [baseline(name) for name in BASELINES],
    }
    return {
        group: {str(s): nothing.get(s).title for s in sources} for group, sources in groups.items()
    }


def frame(maps: Maps, tab: str) -> Json:
    """What every page of a corpus has around its content."""
    jobs = queue.jobs_with_status(maps.session, queue.ACTIVE)
    return {
        "corpus": maps.corpus,
        "runs": maps.runs,
        "tab": tab,
        "VIEWS": VIEWS,
        "active_jobs": [job for job in jobs if job.parameters.get("corpus") == maps.corpus.name],
    }


@router.get("/corpora/{name}")
def corpus_page(request: Request, maps: CorpusMaps) -> Response:
    imports = import_rows(maps.session, maps.corpus.id)
    return render(request, "corpus.html", {**frame(maps, "about"), "imports": imports})


def _overview(maps: Maps, choices: OverviewChoices, view: View) -> Json:
    scores = plain(view.tables["scores"])
    return {"figure": figures.overview_figure(scores, choices.metric, view.facts["reference"])}


def _texts(maps: Maps, choices: TextsChoices, view: View) -> Json:
    page = texts_page(maps, choices)
    return {**page, "rows": plain(page["rows"])}


def _text(maps: Maps, choices: TextChoices, view: View) -> Json:
    own = one_item(maps, choices.item)
    item = own.items[0]
    return {
        "item": item,
        "heatmaps": [heatmap(layer, item) for layer in text_layers(own, choices)],
        "sources": source_titles(maps),
        "is_incomplete": is_incomplete,
        **neighbours(maps, choices, item.key),
    }


def _pos(maps: Maps, choices: PosChoices, view: View) -> Json:
    return {"figure": figures.pos_figure(plain(view.tables["distribution"]), choices.scale)}


def _span(maps: Maps, choices: Choices, view: View) -> Json:
    title = "A word's share of the saliency: inside the answer span minus outside"
    rows = plain(view.tables["spans"]) if view.facts["has_spans"] else []
    return {"figure": run_figures.difference_figure(rows, title)}


def _sdpc(maps: Maps, choices: SdpcChoices, view: View) -> Json:
    figure = figures.sdpc_figure(plain(view.tables["curve"]), view.facts["performance"])
    return {"figure": figure, "PERFORMANCES": PERFORMANCES}


def _ablation(maps: Maps, choices: AblationChoices, view: View) -> Json:
    curves = view.tables["curves"]
    return {
        "figures": {
            value: figures.ablation_figure(curves, value) for value in ("probability", "accuracy")
        }
    }


def _readers(maps: Maps, choices: Choices, view: View) -> Json:
    return {"figure": agreement_figure(plain(view.tables.get("pairs", [])))}


def _region_lines(maps: Maps) -> str:
    return "".join(write_regions(part.items) for part in maps.parts()) if region_names(maps) else ""


def _contrast(maps: Maps, choices: ContrastChoices, view: View) -> Json:
    tests = plain(view.tables.get("tests", []))
    long_enough = list(islice(compress(maps.outline.keys, maps.rows.lengths > 2), 1))
    return {
        "tests": tests,
        "figure": contrast_figure(tests, MEASURES[view.facts["measure"]].unit),
        "factors": factors(maps),
        "units": item_units(maps),
        "regions": region_names(maps),
        "region_lines": maps.cached("region lines", lambda: _region_lines(maps)),
        "example": next(iter(maps.only(long_enough).items), None),
    }


_CONTENT: dict[str, Callable[[Maps, Any, View], Json]] = {
    "overview": _overview,
    "texts": _texts,
    "text": _text,
    "pos": _pos,
    "span": _span,
    "sdpc": _sdpc,
    "ablation": _ablation,
    "readers": _readers,
    "contrast": _contrast,
}


def _selection(maps: Maps, choices: Choices) -> Json:
    """The options of the shared controls, and which are chosen."""
    nothing = maps.nothing
    measures = {f"gaze:{name}": MEASURES[name].title for name in maps.corpus.measures}
    runs = {f"run:{run.id}": run.title for run in maps.runs}
    for written, options in ((choices.gaze, measures), (choices.run, runs)):
        if written and written not in options and (measures or not written.startswith("gaze:")):
            options[written] = choices.map(nothing, Source.parse(written)).title
    subject = choices.subject(nothing)
    return {
        "gaze_options": measures,
        "run_options": runs,
        "chosen_run": choices.run or (subject and f"run:{subject.source.name}"),
        "layers": max((run.row.provenance.get("layers", 0) for run in maps.runs), default=0),
    }


def _add_view(name: str, kind: ViewKind) -> None:
    @router.get(f"/corpora/{{name}}/{name}", dependencies=ANALYSIS * kind.scans)
    @annotated(choices=Annotated[kind.choices, Query()])
    def page(request: Request, maps: CorpusMaps, choices: Any) -> Response:
        values = {**frame(maps, name), **_selection(maps, choices), "choices": choices}
        try:
            view = kind.view(maps, choices)
        except NothingToShow as empty:
            # Whoever excluded the last reader needs a way to bring them back.
            readers = all_readers(maps) if name == "readers" else []
            return render(request, "empty.html", {**values, "empty": empty, "readers": readers})
        content = _CONTENT[name](maps, choices, view)
        return render(request, f"views/{name}.html", {**values, "view": view, **content})


for _name, _kind in VIEWS.items():
    _add_view(_name, _kind)
