"""Find and load a model for an interactive request, at as little cost to others as possible."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from cachetools import TTLCache
from huggingface_hub import snapshot_download
from tqdm import tqdm

from gazelens.attribution.models.hub import ModelCard, model_file, short_name
from gazelens.attribution.models.loading import is_loaded, load_model
from gazelens.attribution.models.model import Model
from gazelens.jobs.context import Stopped
from gazelens.jobs.models import ModelSettings
from gazelens.jobs.requests import RequestContext

# Asking the hub for a model's latest revision would take longer than most answers do.
_revisions: TTLCache[tuple[str, str | None], str] = TTLCache(maxsize=100, ttl=600)


def card_for(
    settings: ModelSettings, context: RequestContext, writes: bool, answers: Sequence[str] = ()
) -> ModelCard:
    """The card of the requested model, which the user must be allowed to load."""
    key = (settings.model, settings.revision)
    with context.store.read() as session:
        card = settings.card(session, _revisions.get(key), writes, answers)
    if card.folder is None:
        _revisions.setdefault(key, card.revision)
    return card


def _download_weights(card: ModelCard, context: RequestContext) -> None:
    if model_file(card.name, card.revision, None, "model.safetensors", download=False):
        return

    class Reporting(tqdm):  # type: ignore[misc]
        """The hub's client makes a bar for files, and others for bytes."""

        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **{**options, "disable": False, "file": io.StringIO()})

        def update(self, n: float = 1) -> None:
            if context.cancelled.is_set():
                raise Stopped
            super().update(n)
            if self.unit == "B" and self.total:
                context.progress = max(context.progress or 0, min(1, self.n / self.total))

    context.say(f"Downloading {short_name(card.name)}")
    # The client raises its own, httpx's and the system's errors. Loading says what is wrong.
    with suppress(Exception):
        snapshot_download(
            card.name,
            revision=card.revision,
            allow_patterns=["model*.safetensors"],
            tqdm_class=Reporting,
        )


@contextmanager
def loaded_model(card: ModelCard, context: RequestContext) -> Iterator[Model]:
    """The model, for a block during which the worker's job is paused."""
    name = short_name(card.name)
    if card.folder is None and card.random_weights is None and not is_loaded(card):
        _download_weights(card, context)  # before the job is paused
    # A paused training must go on with the random numbers that it would have had.
    with context.using_models(), torch.random.fork_rng(devices=[]):
        if not is_loaded(card):
            context.say(f"Loading {name}")
        model = load_model(card, context.store.settings.device)
        context.say("Computing")
        context.advance(0)
        yield model
