"""What a job that ranks or tunes starts from, and how it keeps its place."""

import hashlib
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version

import numpy as np

from gazelens.arrays import Mask
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import ModelCard, describe_model, locate_model
from gazelens.attribution.models.loading import unload_models
from gazelens.attribution.models.model import Progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import polarity_labels
from gazelens.features.preferences.compute.recipes import SCORING
from gazelens.features.preferences.params import RankingOptions
from gazelens.features.preferences.params.material import (
    load_prefixes,
    load_sample,
    require_rankable,
    texts_learned_by,
)
from gazelens.features.preferences.view.agreement import PLAN
from gazelens.jobs.context import Context
from gazelens.jobs.resumable import training_folder
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.wording import count

_SHORTEST_TURN = 400  # seconds; going on means setting up again


class Bench:
    def __init__(self, options: RankingOptions, context: Context) -> None:
        self.options, self.context, self.stored = options, context, context.checkpoints()
        self.settings, self.recipe = context.store.settings, options.recipe
        self.device = choose_device(self.settings.device)
        self._done, self.effort = 0.0, 1.0  # in the units of `step`
        with context.store.read() as session:
            self.corpus = open_corpus(session, options.corpus)
            rows = [corpus_row(session, name) for name in (options.corpus, *options.data)]
            self.revisions = {row.id: row.revision for row in rows}
            self.sample = load_sample(session, options)
            self.prefixes = load_prefixes(session, options) if options.prefixes else {}
            names = {use: permitted_model(session, n) for use, n in options.models().items()}
        require_rankable(self.sample, options)
        pinned = self.stored.get(PLAN, {}).get("revisions", {})
        self.models = {
            use: locate_model(name, pinned.get(use), self.settings.models)
            for use, name in names.items()
        }
        for use in names.keys() & {"judge", "classifier"}:
            polarity_labels(self.card(use))
        if "base" in names and self.card("base").task != "causal":
            raise GazelensError(f"{names['base']} is no causal language model. Choose one.")
        self.learned = {
            use: self._learned_by(use) for use in ("classifier", "encoder") if use in names
        }
        self.plan = self._plan()
        if self.stored.setdefault(PLAN, self.plan)["digest"] != self.plan["digest"]:
            raise GazelensError(
                "The texts, the gaze or a model have changed since this job began, and its result "
                "must not mix the two. Launch a new job."
            )
        context.checkpoint(PLAN, self.plan)
        unload_models()

    def _learned_by(self, use: str) -> Mask:
        with self.context.store.read() as session:
            keys = texts_learned_by(session, self.corpus.id, self.models[use])
        return np.array([text.key in keys for text in self.sample.texts])

    def card(self, use: str) -> ModelCard:
        found = self.models[use]
        return describe_model(found.name, found.revision, self.settings.models)

    def _plan(self) -> Json:
        revisions = {use: found.revision for use, found in self.models.items()}
        scoring = SCORING[self.options.preset]
        parts = (self.revisions, revisions, self.recipe, scoring, self.options.without_sarcasm)
        libraries = ("gazelens", "torch", "transformers", *["trl"] * ("judge" in self.models))
        return {
            "digest": hashlib.sha256(repr((*parts, self.options.rank)).encode()).hexdigest(),
            "texts": len(self.sample.texts),
            "models": {use: found.name for use, found in self.models.items()},
            "revisions": revisions,
            "recipe": asdict(self.recipe),
            "scoring": asdict(scoring),
            "device": str(self.device),
            "versions": {name: version(name) for name in libraries},
            "warnings": self._warnings(),
        }

    def _warnings(self) -> list[str]:
        texts, corpus, warnings = self.sample.texts, self.corpus, []
        if corpus.simulated:
            warnings.append(f"The readers of {corpus.name} are simulated.")
        if len(texts) == self.recipe.max_texts and len(texts) < corpus.items:
            warnings.append(f"Only a sample of {count(len(texts), 'text')} is ranked.")
        for use, seen in self.learned.items():
            if seen.any():
                warnings.append(
                    f"{self.models[use].name} was trained on {seen.sum():,} of these "
                    f"{count(len(texts), 'text')}, so its criteria give those no verdict."
                )
        if "judge" in self.models and corpus.about.language != "en":
            warnings.append("The Flesch score is made for English.")
        return warnings

    def step(self, message: str, effort: float) -> Progress:
        """`effort` is roughly in minutes of the quick preset."""
        start, self._done = self._done, self._done + effort
        return lambda share: self.context.advance(
            min(0.99, (start + share * effort) / self.effort), message
        )

    def once(self, key: str, done: str, compute: Callable[[], Json]) -> Json:
        """The checkpoint, made unless it has the field `done`. Trainings keep curves there too."""
        if done not in self.stored.get(key, {}):
            self.stored[key] = plain(compute())
            self.context.checkpoint(key, self.stored[key])
            shutil.rmtree(training_folder(self.context), ignore_errors=True)
            if time.monotonic() - self.context.began > _SHORTEST_TURN:
                self.context.pause_point()
        return self.stored[key]
