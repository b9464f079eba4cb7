"""Occlusion (Li, Monroe and Jurafsky 2016): how far the target falls without each word.

All pieces of a word go together. A positive score means that the word supports the target.
"""

from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.attribution.explain import Probe, Scored
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.windows import WordFeatures
from gazelens.errors import GazelensError


def score(
    model: Model, probes: Sequence[Probe], options: MethodOptions, progress: Progress
) -> list[Scored]:
    features = [WordFeatures.of(probe.window) for probe in probes]
    patterns = [~np.eye(len(words), dtype=bool) for words in features]
    values = perturbed_values(model, probes, features, patterns, options, progress)
    return [
        Scored(words.scored(probe.value(probe.logits) - occluded))
        for probe, words, occluded in zip(probes, features, values, strict=True)
    ]


def perturbed_values(
    model: Model,
    probes: Sequence[Probe],
    features: Sequence[WordFeatures],
    patterns: Sequence[Mask],
    options: MethodOptions,
    progress: Progress,
) -> list[Floats]:
    """The target under each pattern (a row that says which words are present) of each probe."""
    replacement = model.replacement(options.removal)
    if replacement is None and model.card.task == "span":
        raise GazelensError(
            "Deleting words would move or remove the answer that is being explained. For a "
            "question-answering model, replace removed words by the mask or unknown token."
        )
    distinct = [np.unique(rows, axis=0, return_inverse=True) for rows in patterns]
    windows = [
        words.keeping(present, replacement)
        for words, (rows, _) in zip(features, distinct, strict=True)
        for present in rows
    ]
    logits = iter(model.logits(windows, progress))
    return [
        np.array([probe.value(next(logits)) for _ in rows])[inverse]
        for probe, (rows, inverse) in zip(probes, distinct, strict=True)
    ]
