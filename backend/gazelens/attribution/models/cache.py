"""The models that this process keeps loaded. They are not in `loading`, since that needs torch."""

from collections import OrderedDict
from typing import TYPE_CHECKING

from gazelens.attribution.models.hub import ModelCard

if TYPE_CHECKING:
    import torch

    from gazelens.attribution.models.model import Model

# By the card of the weights, and the device; the least recently used first.
MODEL_CACHE: "OrderedDict[tuple[ModelCard, torch.device], Model]" = OrderedDict()


def loaded_model_names() -> list[str]:
    """The names of the cached models. Safe to call while another thread loads one."""
    return [card.name for card, _ in list(MODEL_CACHE)]
