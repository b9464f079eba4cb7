"""The pages of synthetic readers: learning scanpaths, and reading new texts."""

from gazelens.features.scanpaths.compute.realism import RATES
from gazelens.features.scanpaths.view import CURVE, MODEL_TITLES, PLAN
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.progress import JobState
from gazelens.tables import Json
from gazelens.ui.figures import axes, dot_plot, estimate_point, lines


def _realism(tables: Json) -> Json:
    points = [
        estimate_point(row, name, ", ".join(filter(None, [title, row.get("condition")])), kind)
        for row in tables["rates"]
        for name, kind, who in (("simulated", "run", "simulated"), ("people", "gaze", "people"))
        for title in [f"{RATES[row['rate']]}: {who}"]
        if row["rate"] != "fixations_per_word"
    ]
    if figure := dot_plot(points, "Mean share over texts", ".1%"):
        figure["layout"]["xaxis"]["tickformat"] = ".0%"
    return {"rates": figure, "RATES": RATES}


def _curves(plan: Json, curve: list[Json]) -> Json:
    def figure(value: str, title: str, *more: Json) -> Json | None:
        own = {"source": "model", "kind": "run", "title": MODEL_TITLES["eyettention"]}
        rows = [row | own for row in curve if row[value] is not None]
        layout = {"height": 320, **axes("Epoch", title)}
        return {"data": lines([*rows, *more], "epoch", value), "layout": layout} if rows else None

    levels = [
        {"source": name, "kind": "baseline", "title": title}
        | {"epoch": epoch, "dev_score": plan[f"dev_{name}"]}
        for name, title in (("lengths", "Saccade lengths"), ("habits", "With last saccade and end"))
        for epoch in (0, max((row["epoch"] for row in curve), default=0))
    ]
    return {
        "loss": figure("loss", "Training loss, bits a move"),
        "score": figure("dev_score", "Development log₂ likelihood", *levels),
    }


def model_page(progress: JobState) -> Json:
    if tables := progress.tables:
        (plan,) = tables["summary"]
        leads = [
            estimate_point(row, "gain", f"Over {MODEL_TITLES[row['model']].lower()}", "run")
            for row in tables["likelihood"][1:]
        ]
        lead = dot_plot(leads, "Eyettention's lead in bits a move; above 0 is better")
        figures = {"lead": lead, **_curves(plan, tables["curve"]), **_realism(tables)}
        return {"plan": plan, "data": tables["data"], "MODEL_TITLES": MODEL_TITLES, **figures}
    if (plan := progress.checkpoints.get(PLAN)) is None:
        return {}
    curve = progress.checkpoints.get(CURVE, {}).get("curve", [])
    return {"plan": plan, "data": plan["counts"], **_curves(plan, curve)}


def simulation_page(progress: JobState) -> Json:
    return _realism(progress.tables) if progress.tables else {}


def offer_scanpath_models(form: LaunchForm) -> None:
    """For any form with a field that names a model of scanpaths."""
    learned = trained_models_where(lambda note: note.get("run_with") == "simulate")
    form.offer("scanpath-model", learned)
