"""The choices on the page of the saliency-distance performance curve."""

from collections.abc import Sequence
from typing import Literal

from gazelens.saliency.choices import Choices
from gazelens.saliency.runs import Run

PerformanceName = Literal["accuracy", "f1", "probability"]
PERFORMANCES: dict[PerformanceName, str] = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "probability": "Probability of the right answer",
}


class SdpcChoices(Choices):
    # By default accuracy, or the probability if all answers are right or all are wrong.
    performance: PerformanceName | None = None

    def default_run(self, runs: Sequence[Run]) -> Run | None:
        """The usual default among the runs that give answers."""
        return super().default_run([run for run in runs if run.has_answers])
