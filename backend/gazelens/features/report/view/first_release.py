"""Upgrade a pin that Gazelens 0.1.0 stored, as it is read.

Such a pin has an address without defaults, a `curl` command in place of an export, and no passages
on scaling or inference. Its distances were those of `scaling=thesis`, as in Ikhwantri (2024).
"""

from urllib.parse import parse_qs, unquote, urlsplit

from gazelens.features.report.view.analysis import (
    distance_sentence,
    scaling_sentence,
    span_sentence,
)
from gazelens.features.report.view.passages import Passage, analysis_passage
from gazelens.features.report.view.snapshot import PinRow, PinTables
from gazelens.features.report.view.steps import export_step
from gazelens.saliency.mentions import metrics_in, sources_in
from gazelens.saliency.metrics.likeness import DEFAULT_SMOOTHING
from gazelens.ui.state import Query, encoded

# The views whose numbers depended on the scaling, and those that took `run` by default.
_SCALED_VIEWS = ("overview", "texts", "text", "compare", "span", "heads", "sdpc", "faithfulness")
_ONE_RUN_VIEWS = ("texts", "text", "pos", "heads", "sdpc", "steps")
_HEATMAP_TABLES = {"text": "words", "steps": "steps"}  # by view
_INFERENCE = (
    "Intervals and p-values are those of Gazelens 0.1.0 (percentile bootstrap, permutation "
    "tests); the commands give the same means with the present version's intervals."
)


def upgrade_pin(tables: PinTables) -> PinTables:
    """A pin as the present version would have stored it. The argument is not changed."""
    pin = tables["pin"][0]
    if "version" in pin:
        return tables
    methods: list[Passage] = [
        {**passage, "about": "version"} if passage["topic"] == "software" else passage
        for passage in tables["methods"]
    ]
    steps = [row for row in tables["steps"] if row["step"]["words"][:1] != ["curl"]]
    path = urlsplit(pin["address"]).path
    upgraded: PinRow = pin.copy()
    portable_address, table = path, pin["table"]
    match list(map(unquote, path.split("/"))):
        case ["", "corpora", _, view]:
            query = _full_query(tables, view)
            upgraded["address"] = path + encoded(query)
            table = table or _HEATMAP_TABLES.get(view)
            # The commands may give a catalogue's corpus another name than a member's copy has.
            corpus_name = _fetched_address(tables).partition("/corpora/")[2].partition("/")[0]
            portable_address = f"/corpora/{corpus_name}/{view}{encoded(query)}"
            methods += _missing_passages(tables, view, query)
    if table:
        steps.append({"step": export_step(portable_address, table)})
    return {**tables, "pin": [upgraded], "methods": methods, "steps": steps}


def _job_ids(tables: PinTables, *kinds: str) -> list[str]:
    """Of the jobs of these kinds among the pin's steps."""
    steps = [row["step"] for row in tables["steps"]]
    commands = [["gazelens", "run", kind] for kind in kinds]
    return [step["job"] for step in steps if step["words"][:3] in commands]


def _fetched_address(tables: PinTables) -> str:
    """The address in the pin's `curl` command, or else that of its page."""
    for row in tables["steps"]:
        words = row["step"]["words"]
        if words[:1] == ["curl"]:
            return words[-1]
    return tables["pin"][0]["address"]


def _full_query(tables: PinTables, view: str) -> Query:
    """The pin's query with its defaults, as far as its steps and its numbers tell them."""
    query = parse_qs(urlsplit(_fetched_address(tables)).query, keep_blank_values=True)
    run_ids = _job_ids(tables, "attribute")
    if view in _ONE_RUN_VIEWS and len(run_ids) == 1 and "source" not in query:
        query.setdefault("run", [f"run:{run_ids[0]}"])
    if ablation_ids := _job_ids(tables, "ablation", "macro-ablation", "micro-ablation"):
        query.setdefault("result", ablation_ids[-1:])
    rows = tables["numbers"]
    if view == "compare" and rows and "second" in rows[0]:
        query.setdefault("run", [rows[0]["first"]])
        query.setdefault("other", [rows[0]["second"]])
    shown_ids = [source.name for source in sources_in(rows) if source.kind == "run"]
    if view in ("overview", "span") and rows and not tables["pin"][0]["is_cut"]:
        query["among"] = [",".join(dict.fromkeys(shown_ids)) or "none"]
    if view in _SCALED_VIEWS:
        query["scaling"] = ["thesis"]
    query.pop("page", None)  # it kept the first page, whichever was shown
    return query


def _missing_passages(tables: PinTables, view: str, query: Query) -> list[Passage]:
    metrics = metrics_in(tables["numbers"]) | set(query.get("metric", []))
    if view == "sdpc" or (view in ("overview", "texts") and not tables["numbers"]):
        metrics.add("sd")
    passages = []
    if view == "span":
        passages.append(analysis_passage(span_sentence("thesis"), about="scaling"))
    if view == "text" or (view in _SCALED_VIEWS and metrics & {"sd", "js"}):
        passages.append(analysis_passage(scaling_sentence("thesis"), about="scaling"))
    if view in _SCALED_VIEWS and "sd" in metrics:
        smoothing = float(query.get("smoothing", [""])[-1] or DEFAULT_SMOOTHING)
        passages.append(analysis_passage(distance_sentence("thesis", smoothing), about="smoothing"))
    if view not in _HEATMAP_TABLES:
        passages.append(analysis_passage(_INFERENCE, about="inference"))
    return passages
