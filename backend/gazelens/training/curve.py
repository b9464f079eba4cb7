"""The rows of a training's curve, for code that must not import torch. These keys are stored."""

from typing_extensions import TypedDict


class CurvePoint(TypedDict):
    """The state of a training after one of its steps."""

    step: int  # counted from 1
    epoch: float  # how many have passed, with a fraction
    loss: float  # the mean over the steps since the point before
    dev_score: float | None  # higher is better; None unless the development set was scored here
