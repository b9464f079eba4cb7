"""The job pages. Gaze as preference feedback."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import CRITERIA
from gazelens.features.preferences.view.agreement import FINE_TUNED, PLAN, common_tables
from gazelens.features.preferences.view.tuning import judged_models, model_rows
from gazelens.features.scanpaths.page import offer_scanpath_models
from gazelens.features.train.page import offer_training_data
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.gaze_choice import first_readings
from gazelens.jobs.progress import JobState
from gazelens.saliency.layers import layer_of
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.corpora.items import first_items
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.ui.figures import dot_plot, estimate_point, training_curves
from gazelens.ui.heatmap import heatmap

_LOSSES = {FINE_TUNED: "Fine-tuning loss", "scorer": "Scorers' loss", "dpo": "DPO loss"}
_PAIRS_A_PAGE, _PROMPTS_A_PAGE = 6, 5


def _kind(ranking: str) -> str:
    """Its colour: people's if it rests on readers, grey for a control."""
    name = ranking.partition(":")[0]
    if name in (FINE_TUNED, "random", "ground-truth"):
        return "baseline"
    return "gaze" if any(own.needs for key, own in CRITERIA.items() if key == name) else "run"


def _dots(rows: Sequence[Json], value: str, title: str) -> Json | None:
    points = [estimate_point(row, value, row["title"], _kind(row["ranking"])) for row in rows]
    return dot_plot(points, title)


def _common(progress: JobState) -> Json:
    if not progress.tables and PLAN not in progress.checkpoints:
        return {}
    tables = progress.tables or common_tables(progress.checkpoints)
    curves = {
        stage: training_curves([r for r in tables["curve"] if r["stage"] == stage], "loss", title)
        for stage, title in _LOSSES.items()
    }
    rows = [*tables.get("agreement", ()), *tables.get("scores", ())]
    return {
        "tables": tables,
        "settings": {row["name"]: row["value"] for row in tables["settings"]},
        "curves": {stage: figure for stage, figure in curves.items() if figure},
        "titles": {row["ranking"]: row["title"] for row in rows},
        "kinds": {row["ranking"]: _kind(row["ranking"]) for row in rows},
        "agreement": _dots(
            tables.get("agreement", ()), "agreement", "Share of texts given their gold polarity"
        ),
    }


def _gaze(progress: JobState, text_id: str, content: str, reader: str | None) -> Json:
    """Nothing for a model's own text, or for one that the corpus no longer has."""
    parameters, session = progress.job.parameters, progress.session
    try:
        corpus = open_corpus(session, parameters["corpus"])
        maps = Maps(session, corpus, list(first_items(session, corpus.id, [text_id]).values()))
        if not maps.items or maps.items[0].text.content.split() != content.split():
            return {}
        measure = min(corpus.measures, key="total_time".__ne__, default="")
        source = first_readings(corpus, measure, parameters["condition"]).qualified(reader=reader)
        layer = layer_of(maps, maps.items[0], maps.get(source))
    except GazelensError:  # such as no gaze, or no choice among its conditions
        return {}
    return {"item": maps.items[0].key, "map": heatmap(layer, maps.items[0])}


def pairs_page(progress: JobState) -> Json:
    shown = _common(progress)
    if not (tables := progress.tables):
        return shown
    ranking, only = progress.choice("ranking", shown["titles"]), progress.query.get("only") or ""
    verdicts = {
        (v["text_id"], v["reader"]): v for v in tables["verdicts"] if v["ranking"] == ranking
    }

    def verdict(pair: Json, side: str) -> Json:
        return dict(verdicts.get((pair[f"{side}_id"], pair["reader"]), {}))

    def is_wrong(pair: Json) -> bool:
        own = (verdict(pair, side) for side in ("chosen", "rejected"))
        return any(each.get("gold") not in (None, each.get("verdict")) for each in own)

    pairs = [
        p for p in tables["pairs"] if p["ranking"] == ranking and (only != "wrong" or is_wrong(p))
    ]
    # A chosen text's pairs follow each other, so a page would show one text only.
    turns = [list(own) for _, own in groupby(pairs, itemgetter("chosen_id", "reader"))]
    pairs = [p for _, p in sorted((e for own in turns for e in enumerate(own)), key=itemgetter(0))]
    page, pager = progress.paged(pairs, _PAIRS_A_PAGE)
    sides = [
        pair
        | {
            side: {"text": pair[side], **verdict(pair, side)}
            | _gaze(progress, pair[f"{side}_id"], pair[side], pair["reader"])
            for side in ("chosen", "rejected")
        }
        for pair in page
    ]
    unit = next(own.unit for name, own in CRITERIA.items() if name == ranking.partition(":")[0])
    choices = {"ranking": ranking, "only": only, "unit": unit}
    return shown | pager | choices | {"pairs": sides, "total": len(pairs)}


def tuning_page(progress: JobState) -> Json:
    shown = _common(progress)
    if not (tables := progress.tables):
        judged = judged_models(progress.checkpoints)
        return shown and shown | {"models": plain(model_rows(judged)) if judged else []}
    seed = int(progress.choice("seed", map(str, progress.job.parameters["seed"])))
    own = (g for g in tables["generations"] if g["seed"] == seed or g["ranking"] == FINE_TUNED)
    prompts = [list(rows) for _, rows in groupby(own, itemgetter("prompt"))]
    page, pager = progress.paged(prompts, _PROMPTS_A_PAGE)
    f1 = _dots(tables["scores"], "f1", "F1 of the judged polarity against the tag")
    return shown | pager | {"models": tables["models"], "f1": f1, "prompts": page, "seed": seed}


def ranking_form(form: LaunchForm) -> None:
    """Offers corpora of prompts, and synthetic readers."""
    offer_training_data(form)
    offer_scanpath_models(form)


def prompt_form(form: LaunchForm) -> None:
    """Offers the models that a preference tuning left."""
    form.offer("tuned-model", trained_models_where(lambda note: "preference" in note))
