"""Read a pin that Gazelens 0.1.0 stored. Its distances were those of `scaling=thesis`."""

from urllib.parse import parse_qs, unquote, urlsplit

from gazelens.features.report.view.analysis import (
    distance_sentence,
    scaling_sentence,
    span_sentence,
)
from gazelens.features.report.view.script import export_step
from gazelens.saliency.mentions import metrics_in, sources_in
from gazelens.saliency.metrics.likeness import DEFAULT_SMOOTHING
from gazelens.tables import Json
from gazelens.ui.state import Query, encoded

# The views whose numbers depended on the scaling, and those that took `run` by default.
_SCALED = ("overview", "texts", "text", "compare", "span", "heads", "sdpc", "faithfulness")
_OF_ONE_RUN = ("texts", "text", "pos", "heads", "sdpc", "steps")
_HEATMAP_TABLES = {"text": "words", "steps": "steps"}


def _jobs(tables: Json, kinds: tuple[str, ...]) -> list[str]:
    steps = [row["step"] for row in tables["steps"]]
    commands = [["gazelens", "run", kind] for kind in kinds]
    return [step["job"] for step in steps if step["words"][:3] in commands]


def _fetched(tables: Json) -> str:
    """The address that its command had, if it had one."""
    commands = [row["step"]["words"] for row in tables["steps"]]
    fetched = [words[-1] for words in commands if words[:1] == ["curl"]]
    return str(fetched[0] if fetched else tables["pin"][0]["address"])


def _query(tables: Json, view: str) -> Query:
    """Its address named no default. The run and the ablation are known from what it kept."""
    query = parse_qs(urlsplit(_fetched(tables)).query, keep_blank_values=True)
    runs = _jobs(tables, ("attribute",))
    if view in _OF_ONE_RUN and len(runs) == 1 and "source" not in query:
        query.setdefault("run", [f"run:{runs[0]}"])
    if ablations := _jobs(tables, ("ablation", "macro-ablation", "micro-ablation")):
        query.setdefault("result", ablations[-1:])
    rows = tables["numbers"]
    if view == "compare" and rows and "second" in rows[0]:
        query.setdefault("run", [rows[0]["first"]])
        query.setdefault("other", [rows[0]["second"]])
    shown = [source.name for source in sources_in(rows) if source.kind == "run"]
    if view in ("overview", "span") and rows and not tables["pin"][0]["is_cut"]:
        query["among"] = [",".join(dict.fromkeys(shown)) or "none"]
    if view in _SCALED:
        query["scaling"] = ["thesis"]
    query.pop("page", None)  # it kept the first page, whichever was shown
    return query


def _methods(tables: Json, view: str, query: Query) -> list[Json]:
    metrics = metrics_in(tables["numbers"]) | set(query.get("metric", []))
    if view == "sdpc" or (view in ("overview", "texts") and not tables["numbers"]):
        metrics.add("sd")
    passages = []
    if view == "span":
        passages.append(("scaling", span_sentence("thesis")))
    if view == "text" or (view in _SCALED and metrics & {"sd", "js"}):
        passages.append(("scaling", scaling_sentence("thesis")))
    if view in _SCALED and "sd" in metrics:
        smoothing = float(query.get("smoothing", [""])[-1] or DEFAULT_SMOOTHING)
        passages.append(("smoothing", distance_sentence("thesis", smoothing)))
    if view not in _HEATMAP_TABLES:
        inference = (
            "Intervals and p-values are those of Gazelens 0.1.0 (percentile bootstrap, permutation "
            "tests); the commands give the same means with the present version's intervals."
        )
        passages.append(("inference", inference))
    return [{"topic": "analysis", "about": about, "text": text} for about, text in passages]


def as_today(tables: Json) -> Json:
    """Nothing stored is changed."""
    pin = tables["pin"][0]
    if "version" in pin:
        return tables
    methods = [
        row | {"about": "version"} if row["topic"] == "software" else row
        for row in tables["methods"]
    ]
    path = urlsplit(pin["address"]).path
    steps = [row for row in tables["steps"] if row["step"]["words"][:1] != ["curl"]]
    address, portable, table = pin["address"], path, pin["table"]
    match list(map(unquote, path.split("/"))):
        case ["", "corpora", _, view]:
            query = _query(tables, view)
            address, table = path + encoded(query), table or _HEATMAP_TABLES.get(view)
            # The commands may give a catalogue's corpus another name than a member's copy has.
            name = _fetched(tables).partition("/corpora/")[2].partition("/")[0]
            portable = f"/corpora/{name}/{view}{encoded(query)}"
            methods += _methods(tables, view, query)
    if table:
        steps.append({"step": export_step(portable, table)})
    return {**tables, "pin": [pin | {"address": address}], "methods": methods, "steps": steps}
