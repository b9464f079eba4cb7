"""A ready-made sentiment classifier, as a criterion or as the judge of generated texts."""

from collections.abc import Sequence

import numpy as np
import torch

from gazelens.arrays import Floats
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.models.model import Progress
from gazelens.attribution.windows import encode
from gazelens.features.preferences.compute.criteria import polarity_labels
from gazelens.text.words import Item, Text


def positivity(
    card: ModelCard, texts: Sequence[str], device: torch.device, progress: Progress
) -> Floats:
    """The log odds of positive against negative. Other labels, such as neutral, do not count."""
    model = load_model(card, str(device))
    whole = (encode(model.tokenizer, Item("", Text.split("", text)), False) for text in texts)
    # Of a text that is too long, it reads the beginning, and the token that closes it.
    windows = [own.take(np.r_[np.arange(len(own) - 1) < model.limit - 1, True]) for own in whole]
    logits = np.array(model.logits(windows, progress), dtype=float)
    positive, negative = (
        np.logaddexp.reduce(logits[:, own], axis=1) for own in polarity_labels(card)
    )
    odds: Floats = positive - negative
    return odds
