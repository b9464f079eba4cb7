"""KernelSHAP (Lundberg and Lee 2017): words' Shapley values, from a weighted linear fit.

The scores add up to the target on the whole text minus the target with every word removed. If
`samples` covers all subsets of the words, they are exact. Otherwise subsets are drawn in proportion
to the Shapley kernel, each together with its complement, which lowers the variance.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import comb

from gazelens.arrays import Floats, Mask
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.methods.occlusion import perturbed_values
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.windows import WordFeatures

# With fewer pairs than this for each word, the fit follows its sample more than the model.
_PAIRS_PER_WORD = 2


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    features = [WordFeatures.of(probe.window) for probe in probes]
    drawn = [_subsets(words, options.samples, options.seed) for words in features]
    values = perturbed_values(model, probes, features, [s for s, _ in drawn], options, progress)
    return [
        Scored(words.scored(_fit(*subsets, targets)), {"samples": len(targets)})
        for words, subsets, targets in zip(features, drawn, values, strict=True)
    ]


def _subsets(words: WordFeatures, samples: int, seed: int) -> tuple[Mask, Floats]:
    """No word, all words, then the others with their weights."""
    total = len(words)
    ends = np.array([[False], [True]]).repeat(total, axis=1)
    samples = max(samples, 2 * _PAIRS_PER_WORD * total + 2)
    if 2**total <= samples:
        present = (np.arange(1, 2**total - 1)[:, None] >> np.arange(total) & 1).astype(bool)
        sizes = present.sum(axis=1)
        return np.vstack([ends, present]), 1 / (comb(total, sizes) * sizes * (total - sizes))
    random, sizes, pairs = words.window.random(seed), np.arange(1, total), samples // 2 - 1
    chances = 1 / (sizes * (total - sizes))
    drawn = random.choice(sizes, size=(pairs, 1), p=chances / chances.sum())
    present = random.random((pairs, total)).argsort(axis=1) < drawn
    return np.vstack([ends, present, ~present]), np.ones(2 * pairs)


def _fit(present: Mask, weights: Floats, targets: Floats) -> Floats:
    """Fits how the scores depart from an even split. Those departures sum to zero by design."""
    if not present.size:
        return np.zeros(0)
    whole, inner = targets[1] - targets[0], present[2:]
    share, root = inner.mean(axis=1), np.sqrt(weights)
    x, y = inner - share[:, None], targets[2:] - targets[0] - share * whole
    departures: Floats = np.linalg.lstsq(x * root[:, None], y * root, rcond=1e-10)[0]
    scores: Floats = whole / present.shape[1] + departures
    return scores
