"""A training job's checkpoints, and the tables that they give while it runs and when it is done.

The job stores its plan under the key `PLAN`, and each model under its seed. The feature `guided`
stores the same with more columns, so it shares the types that end in `Columns`.
"""

from collections.abc import Mapping, Sequence
from statistics import mean
from typing import cast

from typing_extensions import TypedDict

from gazelens.jobs.models import Machine
from gazelens.tables import Json, Statistic
from gazelens.training.curve import CurvePoint
from gazelens.training.examples import SplitCounts
from gazelens.training.recipes import LearnedTask, Preset
from gazelens.wording import count, decimal

PLAN = "plan"


class SummaryColumns(TypedDict):
    """What a job's models learn, and from what. In a table, the fields of its `Recipe` follow."""

    digest: str  # of all that the models depend on; it must not change while the job runs
    task: LearnedTask
    preset: Preset
    data: list[str]  # the names of the training corpora
    corpus: str  # the gaze corpus's name
    started_from: str  # a pretrained model, or a file of word vectors
    started_from_revision: str
    removed: int  # items of the training data that overlap the gaze corpus
    dev_baseline: float


class PlanColumns(TypedDict):
    """What a plan has besides its summary."""

    recipe: Json  # a `Recipe`'s fields
    counts: list[SplitCounts]


class HeldOutColumns(TypedDict):
    """A model's test score, as `training.scoring.HeldOut` describes it."""

    metric: str
    items: int
    score: float
    score_low: Statistic
    score_high: Statistic
    exact_match: Statistic
    baseline_name: str
    baseline: float
    beats_baseline: bool


class StoppingColumns(TypedDict):
    """The point of a training whose weights were kept."""

    best_epoch: float
    dev_score: Statistic
    stopped_early: bool


class SummaryRow(SummaryColumns):
    """The one row of the table `summary`."""

    architecture: str
    gaze_texts: int
    gaze_texts_found: int  # those of them that were in the training data
    metric: str


class Plan(SummaryRow, PlanColumns):
    """The checkpoint `PLAN`."""


class ModelRow(HeldOutColumns, StoppingColumns, Machine):
    """A finished model."""

    model: str  # models/NAME
    seed: int
    training_items: int
    parameters: int  # how many weights were trained


class ModelCheckpoint(ModelRow):
    """A finished model's checkpoint. Until then it has only `seed` and `curve`."""

    curve: list[CurvePoint]


class CurveRow(CurvePoint):
    """A point of one model's learning curve."""

    seed: int


class TrainingTables(TypedDict):
    """The tables of the job `train`."""

    summary: list[SummaryRow]
    data: list[SplitCounts]
    models: list[ModelRow]
    curve: list[CurveRow]


def summary_of(plan: Json) -> Json:
    """A stored plan as a flat row: without its counts, and with its recipe's fields at the end."""
    summary = {key: value for key, value in plan.items() if key not in ("counts", "recipe")}
    return {**summary, **plan["recipe"]}


def finished_models(checkpoints: Sequence[Json], *left_out: str) -> list[Json]:
    """Of these models' checkpoints, the finished ones as rows, without the keys in `left_out`."""
    finished = [checkpoint for checkpoint in checkpoints if "model" in checkpoint]
    return [{key: model[key] for key in model if key not in left_out} for model in finished]


def training_tables(checkpoints: Mapping[str, Json]) -> TrainingTables:
    """The tables so far, in the order of the seeds. The plan must be among the checkpoints."""
    models = [checkpoint for key, checkpoint in checkpoints.items() if key != PLAN]
    models.sort(key=lambda model: model["seed"])
    tables = {
        "summary": [summary_of(checkpoints[PLAN])],
        "data": checkpoints[PLAN]["counts"],
        "models": finished_models(models, "curve"),
        "curve": [{"seed": model["seed"], **point} for model in models for point in model["curve"]],
    }
    return cast(TrainingTables, tables)


def training_message(models: Sequence[ModelRow]) -> str:
    """The finished job's line: the models' mean test score against the baseline's."""
    first, scores = models[0], [row["score"] for row in models]
    message = f"Test {first['metric']} {decimal(mean(scores))}"
    if len(models) > 1:
        message += f" ({decimal(min(scores))} to {decimal(max(scores))} over {len(scores)} seeds)"
    message += f", against {decimal(first['baseline'])} for the {first['baseline_name']}"
    failing = sum(not row["beats_baseline"] for row in models)
    if not failing:
        return message
    if len(models) == 1:
        return f"{message}: not clearly better"
    return f"{message}: {count(failing, 'seed')} not clearly better"
