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
    """The answers that a model picks from. Each array is (answers,)."""

    names: tuple[str, ...]
    logits: Floats
    probabilities: Floats
    right: Mask
    corpus_labels: tuple[str | None, ...] = ()  # what the corpus calls each
    independent: bool = False  # their probabilities need not sum to 1

    def probability(self, which: Mask) -> float:
        """That of the marked answers together; the largest of them if they are independent."""
        combine = np.max if self.independent else np.sum
        return float(combine(self.probabilities[which], initial=0))

    def named(self, name: str) -> Mask:
        return np.array([candidate == name for candidate in self.names])


class PickingTask:
    """A long text is cut into disjoint windows, whose logits are averaged."""

    has_answer = True

    def candidates(self, forward_pass: ForwardPass) -> Candidates:
        """The possible answers, with the logits of all windows combined."""
        raise NotImplementedError

    def window_weights(self, forward_pass: ForwardPass, weights: Floats) -> Target:
        """From the weight of each candidate to those of each window's logits."""
        return dict.fromkeys(range(len(forward_pass.windows)), weights / len(forward_pass.windows))

    def predict(self, forward_pass: ForwardPass) -> Prediction:
        candidates = self.candidates(forward_pass)
        best = int(np.argmax(candidates.logits))
        is_judged = candidates.right.any() and len(candidates.names) > 1
        probabilities = {
            name: candidates.probability(candidates.named(name)) for name in candidates.names
        }
        return Prediction(
            candidates.names[best],
            probabilities[candidates.names[best]],
            correct=bool(candidates.right[best]) if is_judged else None,
            gold_probability=candidates.probability(candidates.right) if is_judged else None,
            label=candidates.corpus_labels[best] if candidates.corpus_labels else None,
            probabilities=probabilities,
        )

    def probability_of(self, forward_pass: ForwardPass, earlier: Prediction) -> float:
        candidates = self.candidates(forward_pass)
        return candidates.probability(candidates.named(earlier.answer))

    def target(self, forward_pass: ForwardPass, options: MethodOptions) -> Target:
        candidates = self.candidates(forward_pass)
        ranked = np.argsort(-candidates.logits, kind="stable")
        weights = np.zeros(len(ranked))
        if options.target == "predicted":
            weights[ranked[0]] = 1
        elif options.target == "gold":
            if not candidates.right.any():
                raise NoScores("the model has no label for this item's right answer")
            weights[ranked[candidates.right[ranked]][0]] = 1
        else:
            weights[_contrast(candidates.names, ranked, options.contrast)] = (1, -1)
        return self.window_weights(forward_pass, weights)


def _contrast(labels: tuple[str, ...], ranked: Ints, named: list[str] | None) -> list[int]:
    """The indices of the named labels, or else of the prediction and the runner-up."""
    if len(labels) < 2 or not set(named or ()) <= set(labels):
        raise GazelensError(
            f"A contrast needs two of the model's labels, which are {', '.join(labels)}."
        )
    return [labels.index(label) for label in named] if named else list(ranked[:2])
