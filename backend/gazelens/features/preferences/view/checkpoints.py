"""What a job that ranks or tunes stores as it runs, and the tables that need nothing more.

A job goes on from its checkpoints after a restart or an upgrade, so their keys must stay.
"""

from collections.abc import Iterator, Mapping
from typing import Final, Literal, NotRequired, cast

from typing_extensions import TypedDict

from gazelens.tables import Statistic, WarningRow
from gazelens.training.curve import CurvePoint

PLAN: Final = "plan"  # the key of a checkpoint
FINE_TUNED: Final = "fine-tuned"  # the key of a checkpoint, a stage, and a name among the rankings

Checkpoints = Mapping[str, Mapping[str, object]]  # all of a job's, by key
Stage = Literal["scorer", "fine-tuned", "dpo"]


class Plan(TypedDict):
    """The first checkpoint: what the job runs on."""

    digest: str  # of all that must not change while it runs
    texts: int
    models: dict[str, str]  # names, by the option that names them
    revisions: dict[str, str]  # of those models
    recipe: dict[str, object]  # the fields of `Tuning`
    scoring: dict[str, object]  # the fields of `Scoring`
    device: str
    versions: dict[str, str]  # by library
    warnings: list[str]


class TrainingLabel(TypedDict):
    """Says which training a checkpoint is of. From its first steps, that also has a `curve`."""

    stage: Stage
    title: str
    seed: int


class ScorerLabel(TrainingLabel):
    """That of a scorer."""

    fold: int  # from 1


class ModelLabel(TrainingLabel):
    """That of a language model."""

    ranking: str  # `Arm.key`, or `FINE_TUNED`


class DpoLabel(ModelLabel):
    """That of a language model under DPO."""

    place: int  # its arm's index
    pairs: int  # that it trains on


class Evaluation(TypedDict):
    """What a trained language model wrote, with an entry for each prompt."""

    model: str  # its name, as models/NAME
    continuations: list[str]
    odds: list[float]  # the judge's log odds of positive


class FineTunedModel(ModelLabel, Evaluation):
    """The checkpoint `FINE_TUNED`, once that model is saved."""

    curve: list[CurvePoint]
    prefixes: list[str]  # of the prompts, which are the same for every model


class DpoModel(DpoLabel, Evaluation):
    """The checkpoint of an arm and a seed, once its model is saved."""

    curve: list[CurvePoint]


class _Training(TrainingLabel):
    """Any checkpoint with a curve, finished or not."""

    fold: NotRequired[int]
    curve: list[CurvePoint]


class SettingRow(TypedDict):
    """A value of the plan."""

    name: str  # its path, such as recipe.dpo.epochs
    value: object


class CurveRow(TypedDict):
    """A point of one training's curve."""

    stage: Stage
    title: str
    seed: int
    fold: int | None  # of a scorer
    step: int
    epoch: float
    loss: float
    held_out_loss: Statistic  # None where it was not measured


class CheckpointTables(TypedDict):
    """The tables that are the same while a job runs and when it is done."""

    warnings: list[WarningRow]
    settings: list[SettingRow]
    curve: list[CurveRow]


def checkpoint_tables(checkpoints: Checkpoints) -> CheckpointTables:
    """From the plan, which must be stored already, and the trainings so far."""
    plan = cast(Plan, checkpoints[PLAN])
    curve: list[CurveRow] = []
    for _, checkpoint in sorted(checkpoints.items()):
        if "curve" in checkpoint:
            curve += _curve_rows(cast(_Training, checkpoint))
    return {
        "warnings": [{"warning": warning} for warning in plan["warnings"]],
        "settings": list(_setting_rows(plan)),
        "curve": curve,
    }


def _setting_rows(settings: Mapping[str, object], path: str = "") -> Iterator[SettingRow]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _setting_rows(value, f"{path}{name}.")
        elif name != "warnings":
            yield {"name": path + name, "value": value}


def _curve_rows(training: _Training) -> Iterator[CurveRow]:
    holds_out = training["stage"] != FINE_TUNED
    for point in training["curve"]:
        yield {
            "stage": training["stage"],
            "title": training["title"],
            "seed": training["seed"],
            "fold": training.get("fold"),
            "step": point["step"],
            "epoch": point["epoch"],
            "loss": point["loss"],
            "held_out_loss": held_out_loss(point) if holds_out else None,
        }


def held_out_loss(point: CurvePoint) -> float | None:
    """None where it was not measured. A `LossLoop` records it negated, as a score."""
    return None if point["dev_score"] is None else -point["dev_score"]
