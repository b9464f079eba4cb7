"""What the result templates get as `shown`, and what the launch forms offer."""

from collections.abc import Mapping, Sequence
from itertools import groupby, zip_longest
from operator import itemgetter

from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import CRITERIA, Criterion
from gazelens.features.preferences.view.agreement import AgreementRow
from gazelens.features.preferences.view.checkpoints import (
    FINE_TUNED,
    PLAN,
    CheckpointTables,
    Stage,
    checkpoint_tables,
)
from gazelens.features.preferences.view.pairs import PairRow, PairsTables, VerdictRow
from gazelens.features.preferences.view.tuning import ScoreRow, TuningTables, model_rows
from gazelens.features.scanpaths.page import offer_scanpath_models
from gazelens.features.train.page import offer_training_data
from gazelens.jobs.forms import LaunchForm, trained_models_where
from gazelens.jobs.gaze_choice import first_readings
from gazelens.jobs.progress import JobState
from gazelens.saliency.layers import layer_of
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.corpora.items import first_items
from gazelens.store.packing import plain
from gazelens.tables import TemplateValues
from gazelens.ui.figures import Figure, dot_plot, estimate_point, training_curves
from gazelens.ui.heatmap import heatmap

_LOSS_TITLES: dict[Stage, str] = {
    FINE_TUNED: "Fine-tuning loss",
    "scorer": "Scorers' loss",
    "dpo": "DPO loss",
}
_PAIRS_PER_PAGE = 6
_PROMPTS_PER_PAGE = 5

_Verdicts = Mapping[tuple[str, str | None], VerdictRow]  # one ranking's, by text and reader


def pairs_page(state: JobState[PairsTables]) -> TemplateValues:
    """The curves so far; once the job is done, also agreement, and a page of pairs with gaze.

    The address chooses the `ranking`, and with `only=wrong` the pairs with a wrong verdict.
    """
    tables = state.tables
    if not tables:
        if PLAN not in state.checkpoints:
            return {}
        return _training_values(checkpoint_tables(state.checkpoints))

    ranking = state.choice("ranking", (row["ranking"] for row in tables["agreement"]))
    only = state.query.get("only") or ""
    verdicts = {
        (row["text_id"], row["reader"]): row
        for row in tables["verdicts"]
        if row["ranking"] == ranking
    }
    pairs = [pair for pair in tables["pairs"] if pair["ranking"] == ranking]
    if only == "wrong":
        pairs = [pair for pair in pairs if _has_wrong_verdict(pair, verdicts)]
    page, pager = state.paged(_interleaved(pairs), _PAIRS_PER_PAGE)
    return {
        **_training_values(tables),
        **_ranking_values(tables["agreement"]),
        **pager,
        "ranking": ranking,
        "only": only,
        "unit": _criterion_of(ranking).unit,
        "pairs": [_pair_values(state, pair, verdicts) for pair in page],
        "total": len(pairs),
    }


def tuning_page(state: JobState[TuningTables]) -> TemplateValues:
    """The curves and models so far; once the job is done, also F1, and a page of what they wrote.

    The address chooses the `seed` whose continuations are shown.
    """
    tables = state.tables
    if not tables:
        if PLAN not in state.checkpoints:
            return {}
        models = plain(model_rows(state.checkpoints))
        return {**_training_values(checkpoint_tables(state.checkpoints)), "models": models}

    seed = int(state.choice("seed", map(str, state.job.parameters["seed"])))
    generations = [
        row for row in tables["generations"] if row["seed"] == seed or row["ranking"] == FINE_TUNED
    ]
    by_prompt = [list(rows) for _, rows in groupby(generations, itemgetter("prompt"))]
    page, pager = state.paged(by_prompt, _PROMPTS_PER_PAGE)
    return {
        **_training_values(tables),
        **_ranking_values(tables["agreement"], tables["scores"]),
        **pager,
        "models": tables["models"],
        "f1": _dot_plot(tables["scores"], "f1", "F1 of the judged polarity against the tag"),
        "prompts": page,
        "seed": seed,
    }


def ranking_form(form: LaunchForm) -> None:
    """Offers corpora of prompts, and models of scanpaths."""
    offer_training_data(form)
    offer_scanpath_models(form)


def prompt_form(form: LaunchForm) -> None:
    """Offers the models that a preference tuning left."""
    form.offer("tuned-model", trained_models_where(lambda note: "preference" in note))


def _training_values(tables: CheckpointTables) -> TemplateValues:
    """What both pages show from the job's start."""
    curves = {}
    for stage, title in _LOSS_TITLES.items():
        rows = [row for row in tables["curve"] if row["stage"] == stage]
        if figure := training_curves(rows, "loss", title):
            curves[stage] = figure
    settings = {row["name"]: row["value"] for row in tables["settings"]}
    return {"tables": tables, "settings": settings, "curves": curves}


def _ranking_values(
    agreement: Sequence[AgreementRow], scores: Sequence[ScoreRow] = ()
) -> TemplateValues:
    """Each ranking's title and colour, and the figure of agreement."""
    rows: list[AgreementRow | ScoreRow] = [*agreement, *scores]
    return {
        "titles": {row["ranking"]: row["title"] for row in rows},
        "kinds": {row["ranking"]: _colour_kind(row["ranking"]) for row in rows},
        "agreement": _dot_plot(agreement, "agreement", "Share of texts given their gold polarity"),
    }


def _criterion_of(ranking: str) -> Criterion:
    """From an `Arm.key`."""
    name = ranking.partition(":")[0]
    return next(criterion for key, criterion in CRITERIA.items() if key == name)


def _colour_kind(ranking: str) -> str:
    """A baseline's colour for a control, people's for what rests on readers, else a model's."""
    if ranking in (FINE_TUNED, "random", "ground-truth"):
        return "baseline"
    return "gaze" if _criterion_of(ranking).needs else "run"


def _dot_plot(rows: Sequence[AgreementRow | ScoreRow], column: str, title: str) -> Figure | None:
    points = [
        estimate_point(row, column, row["title"], _colour_kind(row["ranking"])) for row in rows
    ]
    return dot_plot(points, title)


def _has_wrong_verdict(pair: PairRow, verdicts: _Verdicts) -> bool:
    for text_id in (pair["chosen_id"], pair["rejected_id"]):
        row = verdicts.get((text_id, pair["reader"]))
        if row and row["gold"] not in (None, row["verdict"]):
            return True
    return False


def _interleaved(pairs: Sequence[PairRow]) -> list[PairRow]:
    """Every chosen text's first pair, then every second one, and so on.

    As stored, a chosen text's pairs follow each other, so a page would show one text only.
    """
    by_text = [list(rows) for _, rows in groupby(pairs, itemgetter("chosen_id", "reader"))]
    return [pair for turn in zip_longest(*by_text) for pair in turn if pair is not None]


def _pair_values(
    state: JobState[PairsTables], pair: PairRow, verdicts: _Verdicts
) -> TemplateValues:
    """The pair's row, in which either side has its text, and if there are any, verdict and gaze."""

    def side(text_id: str, content: str) -> TemplateValues:
        verdict: Mapping[str, object] = verdicts.get((text_id, pair["reader"])) or {}
        return {"text": content, **verdict, **_gaze_values(state, text_id, content, pair["reader"])}

    return {
        **pair,
        "chosen": side(pair["chosen_id"], pair["chosen"]),
        "rejected": side(pair["rejected_id"], pair["rejected"]),
    }


def _gaze_values(
    state: JobState[PairsTables], text_id: str, content: str, reader: str | None
) -> TemplateValues:
    """The text's item and heatmap. Nothing for a generated text, or one that has since changed."""
    parameters, session = state.job.parameters, state.session
    try:
        corpus = open_corpus(session, parameters["corpus"])
        maps = Maps(session, corpus, list(first_items(session, corpus.id, [text_id]).values()))
        if not maps.items or maps.items[0].text.content.split() != content.split():
            return {}
        item = maps.items[0]
        measure = (
            "total_time" if "total_time" in corpus.measures else next(iter(corpus.measures), "")
        )
        source = first_readings(corpus, measure, parameters["condition"]).qualified(reader=reader)
        layer = layer_of(maps, item, maps.get(source))
    except GazelensError:  # such as no gaze, or no choice among its conditions
        return {}
    return {"item": item.key, "map": heatmap(layer, item)}
