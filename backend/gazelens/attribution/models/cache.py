"""The models that this process keeps loaded. Apart from `loading`, to be listed without torch."""

from collections import OrderedDict
from typing import Any

from gazelens.attribution.models.hub import ModelCard

# By card and device, the least recently used first.
KEPT: OrderedDict[tuple[ModelCard, Any], Any] = OrderedDict()


def loaded_model_names() -> list[str]:
    return [card.name for card, _ in list(KEPT)]
