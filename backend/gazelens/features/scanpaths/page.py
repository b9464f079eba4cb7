"""What the two result templates get as `shown`, and the models that a launch form offers."""

from collections.abc import Sequence
from typing import cast

from gazelens.features.scanpaths.compute.realism import RATES, RateRow
from gazelens.features.scanpaths.view.tables import (
    CURVE,
    MODEL_TITLES,
    PLAN,
    LikelihoodRow,
    ModelSettings,
    SimulationTables,
    TrainingPlan,
    TrainingTables,
)
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.progress import JobState
from gazelens.tables import TemplateValues
from gazelens.training.curve import CurvePoint
from gazelens.ui.figures import Figure, Layout, SourceRow, axes, dot_plot, estimate_point, lines


class _LinePoint(SourceRow):
    epoch: float
    value: float


def model_page(state: JobState[TrainingTables]) -> TemplateValues:
    """The splits and the curves so far; once the job is done, also the figures of its test."""
    if tables := state.tables:
        (summary,) = tables["summary"]
        return {
            "plan": summary,
            "data": tables["data"],
            "MODEL_TITLES": MODEL_TITLES,
            "lead": _lead_figure(tables["likelihood"]),
            **_curve_values(summary, tables["curve"]),
            **_rate_values(tables["rates"]),
        }
    if PLAN not in state.checkpoints:
        return {}
    plan = cast(TrainingPlan, state.checkpoints[PLAN])
    curve: list[CurvePoint] = state.checkpoints.get(CURVE, {}).get("curve", [])
    return {"plan": plan, "data": plan["counts"], **_curve_values(plan, curve)}


def simulation_page(state: JobState[SimulationTables]) -> TemplateValues:
    """Once the job is done, the simulated readers' rates beside people's."""
    return _rate_values(state.tables["rates"]) if state.tables else {}


def offer_scanpath_models(form: LaunchForm) -> None:
    """For any form with a field that names a model of scanpaths."""
    models = trained_models_where(lambda note: note.get("run_with") == "simulate")
    form.offer("scanpath-model", models)


def _lead_figure(likelihood: Sequence[LikelihoodRow]) -> Figure | None:
    points = [
        estimate_point(row, "gain", f"Over {MODEL_TITLES[row['model']].lower()}", "run")
        for row in likelihood[1:]
    ]
    return dot_plot(points, "Eyettention's lead in bits a move; above 0 is better")


def _rate_values(rates: Sequence[RateRow]) -> TemplateValues:
    points = []
    for row in rates:
        if row["rate"] == "fixations_per_word":  # it is no share, so it does not fit the axis
            continue
        for group, kind in (("simulated", "run"), ("people", "gaze")):
            title = f"{RATES[row['rate']]}: {group}"
            if condition := row.get("condition"):
                title += f", {condition}"
            points.append(estimate_point(row, group, title, kind))
    if figure := dot_plot(points, "Mean share over texts", ".1%"):
        figure["layout"]["xaxis"]["tickformat"] = ".0%"
    return {"rates": figure, "RATES": RATES}


def _curve_values(settings: ModelSettings, curve: Sequence[CurvePoint]) -> TemplateValues:
    """The figures of the loss, and of the development score with a level for each baseline."""
    model: SourceRow = {"source": "model", "kind": "run", "title": MODEL_TITLES["eyettention"]}
    losses: list[_LinePoint] = []
    scores: list[_LinePoint] = []
    for point in curve:
        losses.append({**model, "epoch": point["epoch"], "value": point["loss"]})
        if point["dev_score"] is not None:
            scores.append({**model, "epoch": point["epoch"], "value": point["dev_score"]})
    if scores:
        last_epoch = max(point["epoch"] for point in curve)
        for name, title, level in (
            ("lengths", "Saccade lengths", settings["dev_lengths"]),
            ("habits", "With last saccade and end", settings["dev_habits"]),
        ):
            baseline: SourceRow = {"source": name, "kind": "baseline", "title": title}
            scores += [{**baseline, "epoch": epoch, "value": level} for epoch in (0, last_epoch)]
    return {
        "loss": _line_figure(losses, "Training loss, bits a move"),
        "score": _line_figure(scores, "Development log₂ likelihood"),
    }


def _line_figure(points: Sequence[_LinePoint], title: str) -> Figure | None:
    if not points:
        return None
    layout: Layout = {"height": 320, **axes("Epoch", title)}
    return {"data": lines(points, "epoch", "value"), "layout": layout}
