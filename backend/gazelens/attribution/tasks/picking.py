"""What the tasks share in which a model picks one of a few answers."""

from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Prediction
from gazelens.attribution.tasks.base import ForwardPass, NoScores, Target
from gazelens.errors import GazelensError


@dataclass(frozen=True, eq=False)
class Candidates:
    names: tuple[str, ...]
    logits: Floats
    probabilities: Floats
    right: Mask
    meanings: tuple[str | None, ...] = ()  # the corpus's label for each
    independent: bool = False  # their probabilities need not sum to 1

    def probability(self, which: Mask) -> float:
        combine = np.max if self.independent else np.sum
        return float(combine(self.probabilities[which], initial=0))

    def named(self, name: str) -> Mask:
        return np.array([own == name for own in self.names])


class PickingTask:
    """A long text is cut into disjoint windows, whose logits are averaged."""

    has_answer = True

    def candidates(self, reading: ForwardPass) -> Candidates:
        raise NotImplementedError

    def spread(self, reading: ForwardPass, weights: Floats) -> Target:
        """From the weight of each candidate to those of each window's logits."""
        return dict.fromkeys(range(len(reading.windows)), weights / len(reading.windows))

    def predict(self, reading: ForwardPass) -> Prediction:
        found = self.candidates(reading)
        best = int(np.argmax(found.logits))
        judged = found.right.any() and len(found.names) > 1
        probabilities = {name: found.probability(found.named(name)) for name in found.names}
        return Prediction(
            found.names[best],
            probabilities[found.names[best]],
            correct=bool(found.right[best]) if judged else None,
            gold_probability=found.probability(found.right) if judged else None,
            label=found.meanings[best] if found.meanings else None,
            probabilities=probabilities,
        )

    def support(self, reading: ForwardPass, earlier: Prediction) -> float:
        found = self.candidates(reading)
        return found.probability(found.named(earlier.answer))

    def target(self, reading: ForwardPass, options: MethodOptions) -> Target:
        found = self.candidates(reading)
        ranked = np.argsort(-found.logits, kind="stable")
        weights = np.zeros(len(ranked))
        if options.target == "predicted":
            weights[ranked[0]] = 1
        elif options.target == "gold":
            if not found.right.any():
                raise NoScores("the model has no label for this item's right answer")
            weights[ranked[found.right[ranked]][0]] = 1
        else:
            weights[_contrast(found.names, ranked, options.contrast)] = (1, -1)
        return self.spread(reading, weights)


def _contrast(labels: tuple[str, ...], ranked: Ints, named: list[str] | None) -> list[int]:
    if len(labels) < 2 or not set(named or ()) <= set(labels):
        raise GazelensError(
            f"A contrast needs two of the model's labels, which are {', '.join(labels)}."
        )
    return [labels.index(label) for label in named] if named else list(ranked[:2])
