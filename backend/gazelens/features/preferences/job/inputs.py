"""What a job that ranks or tunes starts from, and the check that it is the same in every turn.

A turn is one run of the job's function. A job that is paused or restarted has several.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from typing import cast

import numpy as np

from gazelens.arrays import Mask
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import ModelCard, describe_model, locate_model
from gazelens.attribution.models.loading import unload_models
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.judge import polarity_labels
from gazelens.features.preferences.compute.recipes import SCORING
from gazelens.features.preferences.params import RankingOptions
from gazelens.features.preferences.params.prefixes import load_prefixes
from gazelens.features.preferences.view.checkpoints import PLAN, Checkpoints, Plan
from gazelens.features.train.params.data import add_missing
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, require_children_done
from gazelens.saliency.maps import open_corpus
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.database import Store
from gazelens.store.runs.exposure import left_out_items
from gazelens.wording import count


class JobInputs:
    """The texts, gaze, prefixes and models that a job's options name. No weights are loaded yet.

    Models go by the option that names them, at their `pinned_revisions` if they have one.
    """

    def __init__(
        self, options: RankingOptions, store: Store, pinned_revisions: Mapping[str, str]
    ) -> None:
        self.options, self.recipe, self.scoring = options, options.recipe, SCORING[options.preset]
        self.device = choose_device(store.settings.device)
        self.models_folder = store.settings.models
        with store.read() as session:
            self.corpus = open_corpus(session, options.corpus)
            corpora = [corpus_row(session, name) for name in (options.corpus, *options.data)]
            self.corpus_revisions = {corpus.id: corpus.revision for corpus in corpora}
            self.sample = options.rankable_sample(session)
            self.prefixes: dict[str, list[str]] = {}  # by split
            if counts := options.prefix_counts:
                self.prefixes = load_prefixes(session, options.corpus, options.data, counts)
            names = {
                option: permitted_model(session, name) for option, name in options.models().items()
            }
        self.models = {
            option: locate_model(name, pinned_revisions.get(option), self.models_folder)
            for option, name in names.items()
        }
        for option in names.keys() & {"judge", "classifier"}:
            polarity_labels(self.card(option))  # raises now, and not after the training
        if "base" in names and self.card("base").task != "causal":
            raise GazelensError(f"{names['base']} is no causal language model. Choose one.")
        self.was_trained_on = {
            option: self._was_trained_on(option, store)
            for option in ("classifier", "encoder")
            if option in names
        }
        self.plan = self._plan()

    def card(self, option: str) -> ModelCard:
        """The description of the model that this option names."""
        model = self.models[option]
        return describe_model(model.name, model.revision, self.models_folder)

    def _was_trained_on(self, option: str, store: Store) -> Mask:
        """For each text of the sample, whether that model was, or may have been, trained on it."""
        model = self.models[option]
        with store.read() as session:
            item_keys = left_out_items(session, self.corpus.id, model.name, model.revision, {})
            items = load_items(session, self.corpus.id)
        text_keys = {item.text.key for item in items if item.key in item_keys}
        return np.array([text.key in text_keys for text in self.sample.texts])

    def _plan(self) -> Plan:
        model_revisions = {option: model.revision for option, model in self.models.items()}
        must_not_change = (
            self.corpus_revisions,
            model_revisions,
            self.recipe,
            self.scoring,
            self.options.without_sarcasm,
            self.options.rank,
        )
        libraries = ["gazelens", "torch", "transformers"]
        if "judge" in self.models:  # only a tuning job has one
            libraries.append("trl")
        return {
            "digest": hashlib.sha256(repr(must_not_change).encode()).hexdigest(),
            "texts": len(self.sample.texts),
            "models": {option: model.name for option, model in self.models.items()},
            "revisions": model_revisions,
            "recipe": asdict(self.recipe),
            "scoring": asdict(self.scoring),
            "device": str(self.device),
            "versions": {name: version(name) for name in libraries},
            "warnings": self._warnings(),
        }

    def _warnings(self) -> list[str]:
        text_count = len(self.sample.texts)
        warnings = []
        if self.corpus.simulated:
            warnings.append(f"The readers of {self.corpus.name} are simulated.")
        if text_count == self.recipe.max_texts and text_count < self.corpus.items:
            warnings.append(f"Only a sample of {count(text_count, 'text')} is ranked.")
        for option, was_trained_on in self.was_trained_on.items():
            if was_trained_on.any():
                warnings.append(
                    f"{self.models[option].name} was trained on {was_trained_on.sum():,} of these "
                    f"{count(text_count, 'text')}, so its criteria give those no verdict."
                )
        if "judge" in self.models and self.corpus.about.language != "en":
            warnings.append("The Flesch score is made for English.")
        return warnings


def start_turn(options: RankingOptions, context: Context) -> tuple[JobInputs, Checkpoints]:
    """The job's inputs, and its checkpoints so far, of which the plan is one.

    If a corpus of prefixes must be fetched, the job stops here, and is run again after that. It
    raises if the inputs are no longer those of an earlier turn.
    """
    require_children_done(context)
    delegate(context, lambda session, job: add_missing(session, job, options.data))
    context.say("Preparing the texts")
    checkpoints = context.checkpoints()
    earlier_plan = cast(Plan | None, checkpoints.get(PLAN))
    inputs = JobInputs(options, context.store, earlier_plan["revisions"] if earlier_plan else {})
    if earlier_plan and earlier_plan["digest"] != inputs.plan["digest"]:
        raise GazelensError(
            "The texts, the gaze or a model have changed since this job began, and its result "
            "must not mix the two. Launch a new job."
        )
    context.checkpoint(PLAN, inputs.plan)
    unload_models()
    return inputs, {**checkpoints, PLAN: earlier_plan or inputs.plan}
