"""Each criterion's verdicts and pairs. No scorer ranks a text that it learned from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.features.preferences.compute.criteria import (
    CRITERIA,
    Arm,
    Ranking,
    Rankings,
    rank_at_random,
    rank_by_effort,
    rank_by_judgement,
)
from gazelens.features.preferences.compute.judge import positive_log_odds
from gazelens.features.preferences.compute.pairs import (
    Pair,
    duplicate_groups,
    normalised_content,
    pair_across_texts,
    pair_within_prefixes,
)
from gazelens.features.preferences.compute.policy import Policy
from gazelens.features.preferences.compute.recipes import FOLDS, SYNTHETIC_READERS
from gazelens.features.preferences.compute.scorers import (
    EncodedTexts,
    Scanpaths,
    Scorer,
    cross_validation_folds,
)
from gazelens.features.preferences.job.inputs import JobInputs
from gazelens.features.preferences.job.progress import ResumableSteps
from gazelens.features.preferences.view.checkpoints import ScorerLabel
from gazelens.features.scanpaths.compute.sampler import ScanpathSampler
from gazelens.jobs.resumable import run_resumably
from gazelens.tables import Statistic
from gazelens.text.words import Text
from gazelens.training.curve import CurvePoint

_GENERATING_EFFORT = 1.5
_SCORER_EFFORT = 0.1  # for one fold and seed


class _Generated(TypedDict):
    """The checkpoint of the language model's texts."""

    texts: list[str]


class _Scored(TypedDict):
    """The checkpoint of a classifier or a scorer."""

    scores: list[Statistic]  # for each text; undefined for one that it did not rank


class _TrainedScorer(ScorerLabel, _Scored):
    curve: list[CurvePoint]


def ranking_effort(inputs: JobInputs) -> float:
    """That of `generate_texts`, if the job needs it, and of all scorers' trainings."""
    scorers = 0
    for arm in inputs.options.arms:
        criterion = CRITERIA[arm.criterion]
        if criterion.learns:
            scorers += len(inputs.sample.readers) if criterion.per_reader and not arm.reader else 1
    effort = scorers * len(inputs.options.seed) * FOLDS * _SCORER_EFFORT
    if inputs.options.ranks_generations:
        effort += _GENERATING_EFFORT
    return effort


def generate_texts(
    inputs: JobInputs, steps: ResumableSteps, policy: Policy | None = None
) -> list[Text]:
    """Texts to rank, from `policy` or else the base model: several for each prefix in turn."""
    prefixes = [prefix for prefix in inputs.prefixes["train"] for _ in range(inputs.recipe.samples)]
    progress = steps.next_progress("Writing texts to rank", _GENERATING_EFFORT)

    def generate() -> _Generated:
        generator = policy or Policy(inputs.models["base"], inputs.device)
        prompts = [generator.prompt(None, prefix) for prefix in prefixes]
        continuations = generator.sample(prompts, inputs.recipe.new_tokens, progress)
        parts = zip(prefixes, continuations, strict=True)
        return {"texts": [prefix + continuation for prefix, continuation in parts]}

    texts = steps.run_once("written", "texts", generate)["texts"]
    return [Text.split(f"generation-{number}", text) for number, text in enumerate(texts, start=1)]


class Ranker:
    """Ranks the sample's texts, followed by the `generated` ones.

    Agreement is always measured on the sample. Pairs are made of the generated texts if there are
    any, and else of the sample's: those are the `paired_texts`.
    """

    def __init__(self, inputs: JobInputs, steps: ResumableSteps, generated: Sequence[Text]) -> None:
        self._inputs, self._steps = inputs, steps
        self._sample, self._generated = inputs.sample, generated
        self._texts = [*inputs.sample.texts, *generated]
        self._sample_groups = duplicate_groups(inputs.sample.texts)
        # No split may separate the texts of a group: those of one prefix, or duplicates.
        self.paired_groups: Ints
        if generated:
            self.paired_texts = generated
            self.paired_groups = np.arange(len(generated)) // inputs.recipe.samples
            self.paired_gold: Ints = np.zeros(len(generated), dtype=int)
        else:
            self.paired_texts = inputs.sample.texts
            self.paired_groups = self._sample_groups
            self.paired_gold = inputs.sample.gold

    def rank_all(self) -> Rankings:
        """Every arm's ranking of all texts under every seed. This trains the scorers."""
        options = self._inputs.options
        return {(arm, seed): self._rank(arm, seed) for arm in options.arms for seed in options.seed}

    def of_sample(self, rankings: Rankings) -> Rankings:
        """With only the columns of the sample's texts."""
        columns = slice(len(self._sample.texts))
        return {key: ranking.of_texts(columns) for key, ranking in rankings.items()}

    def of_paired(self, ranking: Ranking) -> Ranking:
        """With only the columns of `paired_texts`."""
        return ranking.of_texts(slice(-len(self.paired_texts), None))

    def pairs(self, ranking: Ranking, texts: Ints, seed: int) -> list[Pair]:
        """The pairs among `texts`. Those, and the pairs' sides, are indices in `paired_texts`."""
        if self._generated:
            return pair_within_prefixes(self.of_paired(ranking), texts, self.paired_groups)
        return pair_across_texts(ranking, texts, self._inputs.recipe.rejected, seed)

    def _rank(self, arm: Arm, seed: int) -> Ranking:
        readers = [arm.reader] if arm.reader else self._sample.readers
        match arm.criterion:
            case "random":
                return rank_at_random(len(self._texts), seed)
            case "ground-truth":
                return Ranking.by_sign(self._sample.gold.astype(float))
            case "reader-judgement":
                return rank_by_judgement(self._sample, readers)
            case "classifier":
                scores = self._without_training_texts(self._classifier_scores, "classifier")
                return Ranking.by_sign(scores)
            case "plm-as-reader":
                rows = [self._out_of_fold_scores(arm, reader, seed) for reader in readers]
                return Ranking.by_sign(np.array(rows), readers)
        if CRITERIA[arm.criterion].learns:
            return Ranking.by_sign(self._out_of_fold_scores(arm, None, seed))
        return rank_by_effort(self._sample, arm.criterion)

    def _without_training_texts(
        self, scores: Floats, option: Literal["encoder", "classifier"]
    ) -> Floats:
        """With NaN, and so no verdict, for the texts whose labels that model was trained on."""
        was_trained_on = np.pad(self._inputs.was_trained_on[option], (0, len(self._generated)))
        return np.where(was_trained_on, np.nan, scores)

    @cached_property
    def _classifier_scores(self) -> Floats:
        progress = self._steps.next_progress("Classifying the texts", effort=0)

        def classify() -> _Scored:
            card, device = self._inputs.card("classifier"), self._inputs.device
            contents = [normalised_content(text) for text in self._texts]
            return {"scores": positive_log_odds(card, contents, device, progress).tolist()}

        checkpoint = self._steps.run_once("classified", "scores", classify)
        return np.array(checkpoint["scores"], dtype=float)

    def _out_of_fold_scores(self, arm: Arm, reader: str | None, seed: int) -> Floats:
        """Each text of the sample is scored by the scorer that did not train on it.

        A generated text, which none of them has seen, gets the mean of their scores.
        """
        generated = np.arange(len(self._sample.texts), len(self._texts))
        folds = cross_validation_folds(self._sample.gold, self._sample_groups, seed)
        by_fold = [
            self._fold_scores(arm, reader, seed, fold, train, np.append(test, generated))
            for fold, (train, test) in enumerate(folds)
        ]
        counts = np.isfinite(by_fold).sum(axis=0)
        means = np.where(counts > 0, np.nansum(by_fold, axis=0) / np.maximum(counts, 1), np.nan)
        return self._without_training_texts(means, "encoder")

    def _fold_scores(
        self, arm: Arm, reader: str | None, seed: int, fold: int, train: Ints, test: Ints
    ) -> Floats:
        """Trains a scorer on the texts `train`. It gives NaN for all but the texts `test`."""
        # The key names a file, so a reader is in it by number.
        reader_number = self._sample.readers.index(reader) + 1 if reader else 0
        key = f"scorer-{arm.criterion}-{reader_number}-{seed}-{fold}"
        label: ScorerLabel = {"stage": "scorer", "title": arm.title, "seed": seed, "fold": fold + 1}
        message = f"{Arm(arm.criterion, reader).title}: seed {seed}, fold {fold + 1}"
        progress = self._steps.next_progress(message, _SCORER_EFFORT)

        def train_and_score() -> _Scored:
            scorer = Scorer(self._encoded_texts, self._scanpaths(arm, reader, seed), seed)
            loop = scorer.training_loop(train, self._sample.gold, self._sample_groups)
            if loop is None:
                return {"scores": [None] * len(self._texts)}
            run_resumably(loop, self._steps.context, key, label, progress)
            scores = scorer.scores(test).tolist()
            trained: _TrainedScorer = {**label, "curve": loop.curve, "scores": scores}
            return trained

        return np.array(self._steps.run_once(key, "scores", train_and_score)["scores"], dtype=float)

    @cached_property
    def _encoded_texts(self) -> EncodedTexts:
        inputs, message = self._inputs, "Encoding the texts (a first use downloads the encoder)"
        progress = self._steps.next_progress(message, effort=0)
        return EncodedTexts(
            inputs.models["encoder"], self._texts, inputs.scoring, inputs.device, progress
        )

    def _scanpaths(self, arm: Arm, reader: str | None, seed: int) -> Scanpaths | None:
        """Those that the arm's scorer follows; None if it has the text alone."""
        match arm.criterion:
            case "bert":
                return None
            case "plm-as-plain":
                return [[np.arange(len(text))] for text in self._texts]
            case "plm-as-synthetic":
                return self._synthetic_scanpaths
            case "plm-as-shuffled":
                rng = np.random.default_rng([seed, 5])
                recorded = self._recorded_scanpaths(reader)
                return [[rng.permutation(path) for path in paths] for paths in recorded]
        return self._recorded_scanpaths(reader)

    def _recorded_scanpaths(self, only_reader: str | None) -> Scanpaths:
        scanpaths = []
        for by_reader in self._sample.readings:
            readings = [by_reader[reader] for reader in by_reader if only_reader in (None, reader)]
            scanpaths.append([reading.scanpath for reading in readings if len(reading.scanpath)])
        return scanpaths

    @cached_property
    def _synthetic_scanpaths(self) -> Scanpaths:
        show_progress = self._steps.next_progress("Simulating readers", effort=0)
        show_progress(0)
        folder = self._inputs.models["scanpath_model"].folder
        assert folder  # it is named models/NAME
        sampler = ScanpathSampler.load(folder, self._inputs.device)
        return sampler.sample(self._texts, SYNTHETIC_READERS, seed=0)
