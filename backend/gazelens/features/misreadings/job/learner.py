"""Cross-validates every system, resumably at each fold, and trains the model that is kept."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
from safetensors.numpy import load_file, save_file

from gazelens.arrays import Floats, Ints
from gazelens.errors import GazelensError
from gazelens.features.misreadings.compute.presets import (
    ABLATIONS,
    POOLED,
    TEXT_ONLY,
    TITLES,
    System,
)
from gazelens.features.misreadings.compute.validation import (
    NO_TEST_FOLD,
    TOTAL_TIME,
    Validation,
    numbers_of,
)
from gazelens.features.misreadings.compute.words import Words
from gazelens.features.misreadings.job.readings import corpus_warnings, load_words
from gazelens.features.misreadings.params import MIN_UNITS, MisreadingRisk, Misreadings
from gazelens.features.misreadings.view import (
    CURVE,
    PLAN,
    CurveCheckpoint,
    LossPoint,
    Plan,
    ScoreTables,
    contrasts_of,
    score_of,
)
from gazelens.jobs.context import Context
from gazelens.jobs.resumable import publish_model, training_folder
from gazelens.saliency.maps import open_corpus
from gazelens.stats.corrections import ALPHA
from gazelens.store.packing import plain
from gazelens.store.runs.trained_models import TrainingNote
from gazelens.tables import as_float

_PREDICTIONS = "found"  # the name of the one array in a finished fold's file


class Learner:
    """A corpus's labelled words, dealt into folds, and the systems that are to learn from them."""

    def __init__(self, parameters: Misreadings, context: Context) -> None:
        self._parameters, self._context = parameters, context
        with context.store.read() as session:
            parameters.check(session)
            self.corpus = corpus = open_corpus(session, parameters.corpus)
            labels, available = parameters.labels(session, corpus)
            trials = parameters.trials(session, corpus, raw=True)
            labelled = (trial for trial in trials if trial.reading in labels)
            self.words = load_words(session, corpus, labelled)
            self.warnings = corpus_warnings(session, corpus)
        if available > len(labels):
            self.warnings.append(
                f"Only {len(labels):,} of {available:,} labelled readings are used."
            )
        self.split_by, self.units = _independent_units(self.words)
        self.labels = self.words.labels(labels)
        self.validation = Validation(
            self.words, self.labels, self.units, parameters.sizes, parameters.seed
        )
        self._systems = [System(name) for name in ABLATIONS]
        if self.split_by == "text":  # else a tested reader has no readings to learn from
            readers = [trial.reader for trial, _ in self.words.readings]
            self._systems += _personal_systems(readers, parameters.readers)

    def store_plan(self) -> None:
        """Raises if the corpus has changed since the job began."""
        plan: Plan = {"revision": self.corpus.revision, "features": list(self.words.features)}
        if self._context.checkpoints().get(PLAN, plan) != plan:
            raise GazelensError(
                f"{self.corpus.name} has changed since this job began. Launch a new one."
            )
        self._context.checkpoint(PLAN, plan)

    def cross_validate(self) -> dict[System, Floats]:
        """For each system and rule, (2, words): the risks and flags, each from its test fold."""
        predictions = {}
        for number, system in enumerate(self._systems):
            folds = [self._predict_fold(number, fold) for fold in range(self.validation.folds)]
            predictions[system] = np.fmax.reduce(folds)  # a word is NaN in all folds but its own
        predictions[System("always")] = np.ones((2, len(self.labels)))
        if TOTAL_TIME in self.words.features:
            predictions[System("total-time")] = self.validation.predict_by_time()
        return predictions

    def _predict_fold(self, number: int, fold: int) -> Floats:
        """A finished fold is saved, so that the job can go on after a stop."""
        context, system, folds = self._context, self._systems[number], self.validation.folds
        path = training_folder(context) / f"{number}-{fold}.safetensors"
        if path.is_file():
            return load_file(path)[_PREDICTIONS]
        title = TITLES[system.name]
        if system.reader:
            title += f", {system.reader}"
        share_done = (number * folds + fold) / (len(self._systems) * folds + 1)
        curve: list[LossPoint] = []

        def on_check(epoch: float, loss: float, dev_loss: float) -> None:
            context.advance(share_done, f"{title}: fold {fold + 1} of {folds}")
            # Each shape of perceptron that is tried counts its epochs from 0 again.
            if not curve or epoch > curve[-1]["epoch"]:
                curve.append({"epoch": epoch, "loss": loss, "dev_loss": dev_loss})

        predictions = self.validation.predict(system.name, fold, system.reader, on_check)
        if fold == 0 and system.reader is None:
            checkpoint: CurveCheckpoint = {"title": title, "curve": curve}
            context.checkpoint(f"{CURVE}{number:02}", checkpoint)
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        save_file({_PREDICTIONS: predictions}, draft)
        draft.replace(path)
        context.pause_point()
        return predictions

    def publish_pooled_model(self, tables: ScoreTables) -> str:
        """Train the pooled system on all folds but one, save it, and give its name."""
        context = self._context
        name = self._parameters.model_name(context.job.id)
        context.say("Training the model to keep")
        ensemble = self.validation.fit(POOLED, NO_TEST_FOLD, None, lambda *_: context.advance(0.99))
        assert ensemble  # there are three folds or more
        publish_model(context, name, partial(ensemble.save, note=plain(self._note(name, tables))))
        return name

    def _note(self, name: str, tables: ScoreTables) -> TrainingNote:
        """The model has no test set, so it carries the score of the cross-validation."""
        job, pooled = self._context.job, score_of(tables, POOLED)
        test = contrasts_of(tables)[POOLED, TEXT_ONLY]
        return {
            "task": "misreadings",
            "run_with": MisreadingRisk.kind,
            "model": name,
            "family": f"Misreadings of {self.corpus.name}",
            "job": job.id,
            "owner": job.owner_id,
            "trained_on": self.corpus.id,
            "language": self.corpus.about.language,
            "preset": self._parameters.preset,
            "seed": self._parameters.seed,
            "metric": "cross-validated F1",
            "score": pooled["f1"],
            "score_low": pooled["f1_low"],
            "score_high": pooled["f1_high"],
            "exact_match": None,
            "baseline": score_of(tables, TEXT_ONLY)["f1"],
            "baseline_name": "no gaze",
            "beats_baseline": as_float(test["gain"]) > 0 and as_float(test["p_holm"]) < ALPHA,
        }


def _independent_units(words: Words) -> tuple[str, Ints]:
    """What folds keep together ("text", or "reader" if texts are too few), and each word's unit."""
    split_by, names = "text", [text.key for _, text in words.readings]
    if len(set(names)) < MIN_UNITS:
        split_by, names = "reader", [trial.reader for trial, _ in words.readings]
    units = numbers_of(names)[words.reading]
    if units.max() + 1 < MIN_UNITS:
        raise GazelensError(f"Cross-validation needs labels on {MIN_UNITS} texts. Add some.")
    return split_by, units


def _personal_systems(readers: Sequence[str], limit: int) -> list[System]:
    """The multi-task system, and two for each of the `limit` readers with the most readings."""
    if len(set(readers)) < 2:
        return []
    systems = [System("multi-task")]
    for reader, _ in Counter(sorted(readers)).most_common(limit):  # sorted, for ties
        systems += [System("others", reader), System("own", reader)]
    return systems
