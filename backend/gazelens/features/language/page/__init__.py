"""An experiment's result page, with figures for the tables that it left. `form` has its form."""

from collections.abc import Mapping, Sequence

from typing_extensions import TypedDict

from gazelens.features.language.page import figures
from gazelens.features.language.view.tables import SYSTEMS, ExperimentTables, GroupRow, grouped
from gazelens.gaze.features import FEATURES
from gazelens.jobs.progress import JobState
from gazelens.tables import TemplateValues
from gazelens.ui.figures import Figure

_SHOWN_FEATURES = 10  # in the figure of stability selection
# The titles of the columns of the table `pairs` that hold an error reduction.
_ERROR_REDUCTIONS = {
    "error_reduction": SYSTEMS["gaze"],
    "lexical": SYSTEMS["lexical"],
    "both": SYSTEMS["both"],
    "shuffled": SYSTEMS["shuffled"],
}


class _Select(TypedDict):
    options: Mapping[str, str]  # titles by value
    chosen: str


def experiment_page(state: JobState[ExperimentTables]) -> TemplateValues:
    """The figures and controls of result.html; nothing until the job is done."""
    tables = state.tables
    if not tables:
        return {}
    shown: dict[str, object] = {"comparisons": _comparisons(tables)}
    if "pairs" in tables:
        shown.update(_discrimination(state, tables))
    if "groups" in tables:
        shown.update(_hmm_tagger(tables))
    if "similarity" in tables:
        shown["similarity"] = figures.similarity_figure(tables["similarity"])
    if "map" in tables:
        shown.update(_spaces(state, tables))
    return shown


def _select(
    state: JobState[ExperimentTables], name: str, options: Mapping[str, str], default: str = ""
) -> _Select:
    """Chosen is the option that the address names, or else the default, or else the first."""
    values = [default, *options] if default in options else list(options)
    return {"options": options, "chosen": state.choice(name, values)}


def _comparisons(tables: ExperimentTables) -> list[TemplateValues]:
    contrasts = grouped(tables.get("contrasts", []), "comparison")
    return [
        {
            "title": title,
            "figure": figures.systems_figure(systems),
            "systems": systems,
            "contrasts": contrasts.get(title, []),
        }
        for title, systems in grouped(tables.get("systems", []), "comparison").items()
    ]


def _discrimination(state: JobState[ExperimentTables], tables: ExperimentTables) -> TemplateValues:
    distributions = grouped(tables["distributions"], "feature")
    titles = {name: FEATURES[name].title for name in distributions}
    feature = _select(state, "feature", titles, default="fixation_probability")
    system = _select(state, "system", _ERROR_REDUCTIONS)
    return {
        "feature": feature,
        "system": system,
        "pairs": figures.pairs_figure(tables["pairs"], system["chosen"]),
        "distributions": figures.distribution_figure(
            distributions[feature["chosen"]], titles[feature["chosen"]]
        ),
        "selection": figures.selection_figure(tables["selection"][:_SHOWN_FEATURES]),
    }


def _hmm_tagger(tables: ExperimentTables) -> TemplateValues:
    def groups_figure(rows: Sequence[GroupRow], title: str) -> Figure | None:
        return figures.changes_figure(rows, [row["group"] for row in rows], title)

    groups, classes = grouped(tables["groups"], "use"), tables["classes"]
    return {
        "alone": groups_figure(groups["alone"], "Accuracy, minus no extra features"),
        "left_out": groups_figure(groups["left out"], "Accuracy, minus all groups"),
        "classes": figures.changes_figure(
            classes, [row["class"] for row in classes], "Change when gaze is added"
        ),
        "dictionary": figures.dictionary_figure(tables["dictionary_sizes"]),
    }


def _spaces(state: JobState[ExperimentTables], tables: ExperimentTables) -> TemplateValues:
    maps = grouped(tables["map"], "space")
    space = _select(state, "space", {name: name for name in maps})
    return {
        "space": space,
        "map": figures.map_figure(maps[space["chosen"]]),
        "neighbours": grouped(tables.get("neighbours", []), "space").get(space["chosen"], []),
    }
