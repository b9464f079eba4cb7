"""What the user chooses."""

from collections.abc import Sequence
from typing import Literal

from gazelens.saliency.choices import Choices
from gazelens.saliency.runs import Run

PERFORMANCES = {
    "accuracy": "Accuracy",
    "f1": "F1",
    "probability": "Probability of the right answer",
}


class SdpcChoices(Choices):
    performance: Literal["accuracy", "f1", "probability"] | None = None

    def default_run(self, runs: Sequence[Run]) -> Run | None:
        return super().default_run([run for run in runs if run.has_answers])
