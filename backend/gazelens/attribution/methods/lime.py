"""LIME (Ribeiro, Singh and Guestrin 2016): a weighted linear fit to perturbed copies.

Each copy lacks a number of words drawn uniformly from 1 to all. Copies are weighted by their
cosine distance from the whole text, with the kernel and the ridge penalty of the authors'
text explainer. The fit explains the target logit, and no feature is dropped.
"""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.occlusion import perturbed_values
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.windows import WordFeatures

KERNEL_WIDTH = 0.25
RIDGE_PENALTY = 1.0


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    features = [WordFeatures.of(probe.window) for probe in probes]
    patterns = [draw_patterns(words, options.samples, options.seed) for words in features]
    values = perturbed_values(model, probes, features, patterns, options, progress)
    return [
        Scored(words.scored(_fit(present, targets)))
        for words, present, targets in zip(features, patterns, values, strict=True)
    ]


def draw_patterns(words: WordFeatures, samples: int, seed: int) -> Mask:
    """The first is the whole text."""
    random = words.window.random(seed)
    removed = random.integers(1, max(1, len(words)) + 1, size=(samples, 1))
    removed[0] = 0
    present: Mask = random.random((samples, len(words))).argsort(axis=1) >= removed
    return present


def _fit(present: Mask, targets: Floats) -> Floats:
    if not present.size:
        return np.zeros(0)
    distance = 1 - np.sqrt(present.mean(axis=1))
    weights = np.exp(-((distance / KERNEL_WIDTH) ** 2) / 2)
    x = present - np.average(present, axis=0, weights=weights)
    y = targets - np.average(targets, weights=weights)
    gram = x.T @ (x * weights[:, None]) + RIDGE_PENALTY * np.eye(x.shape[1])
    return np.linalg.solve(gram, x.T @ (y * weights))
