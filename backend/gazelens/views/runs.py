"""Runs as the views see them: named so that they can be told apart, with their predictions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gazelens.attribution.hub import short_name
from gazelens.attribution.methods import METHODS
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Explanation, Prediction
from gazelens.store.schema import Json, RunRow

# The share of the target's change that IG may miss before a text is flagged.
COMPLETENESS_TOLERANCE = 0.05


@dataclass(frozen=True, eq=False)
class Run:
    row: RunRow
    options: MethodOptions
    title: str

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def is_span(self) -> bool:
        return bool(self.row.provenance["task"] == "span")

    @property
    def random_weights(self) -> int | None:
        """The seed of a control's weights."""
        return self.row.provenance.get("random_weights")

    @property
    def is_control(self) -> bool:
        return self.random_weights is not None


def name_runs(rows: Sequence[RunRow]) -> list[Run]:
    """A title gives the method, the options that are not its defaults, and the model."""
    runs: list[Run] = []
    one_model = len({row.model for row in rows}) == 1
    for row in rows:
        options = MethodOptions(**row.options)
        usual = MethodOptions(method=options.method, variant=options.variant)
        unusual = ["thesis variant"] if options.variant == "thesis" else []
        unusual += [
            f"{name} {' − '.join(value) if isinstance(value, list) else value}"
            for name, value in options
            if value != getattr(usual, name) and name != "layer"
        ]
        title = ", ".join([METHODS[row.method].title, *unusual])
        if not one_model:
            title = f"{title} · {short_name(row.model)}"
        if any(run.title == title for run in runs):
            title = f"{title} · run {row.id[:6]}"
        runs.append(Run(row, options, title))
    return runs


def is_incomplete(explanation: Explanation) -> bool:
    """Whether IG's scores miss the change of the target by more than the tolerance."""
    found = explanation.diagnostics
    return "completeness_error" in found and bool(
        abs(found["completeness_error"]) > COMPLETENESS_TOLERANCE * abs(found["target_change"])
    )


def outcome_of(prediction: Prediction | None) -> str | None:
    if prediction is None:
        return None
    return {True: "right", False: "wrong", None: "neither"}[prediction.correct]


def prediction_row(key: str, explanation: Explanation) -> Json:
    prediction = explanation.prediction
    return {
        "item_id": key,
        "prediction": prediction and prediction.answer,
        "label": prediction and prediction.label,
        "probability": prediction and prediction.probability,
        "correct": prediction and prediction.correct,
        "gold_probability": prediction and prediction.gold_probability,
        "windows": explanation.windows,
        "no_scores_because": explanation.reason,
        **explanation.diagnostics,
    }


def run_summary(explanations: Iterable[Explanation]) -> Json:
    summary = dict.fromkeys(
        ("items", "right", "wrong", "neither", "without_scores", "windowed", "incomplete"), 0
    )
    for explanation in explanations:
        summary["items"] += 1
        summary[outcome_of(explanation.prediction) or "neither"] += 1
        summary["without_scores"] += explanation.reason is not None
        summary["windowed"] += explanation.windows > 1
        summary["incomplete"] += is_incomplete(explanation)
    judged = summary["right"] + summary["wrong"]
    return {**summary, "accuracy": summary["right"] / judged if judged else None}
