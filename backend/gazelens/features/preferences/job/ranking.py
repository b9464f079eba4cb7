"""Each criterion's verdicts. No scorer ranks a text that it learned from."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.preferences.compute.criteria import (
    CRITERIA,
    Arm,
    Ranking,
    at_random,
    by_effort,
    by_judgement,
)
from gazelens.features.preferences.compute.judge import positivity
from gazelens.features.preferences.compute.pairs import (
    Pair,
    across_texts,
    spelling,
    twins,
    within_prefixes,
)
from gazelens.features.preferences.compute.policy import Policy
from gazelens.features.preferences.compute.recipes import FOLDS, SCORING, SYNTHETIC_READERS
from gazelens.features.preferences.compute.scorers import Encoder, Scanpaths, Scorer, folds
from gazelens.features.preferences.job.progress import Bench
from gazelens.features.scanpaths.compute.sampler import SyntheticReader
from gazelens.jobs.resumable import run_resumably
from gazelens.tables import Json
from gazelens.text.words import Text

_SCORER_EFFORT = 0.1


def own_texts(bench: Bench, policy: Policy | None = None) -> list[Text]:
    """The policy's, or else the base model's: several for each prefix, one prefix after another."""
    prefixes = [prefix for prefix in bench.prefixes["train"] for _ in range(bench.recipe.samples)]
    progress = bench.step("Writing texts to rank", 1.5)

    def write() -> Json:
        writer = policy or Policy(bench.models["base"], bench.device)
        prompts = [writer.prompt(None, prefix) for prefix in prefixes]
        rests = writer.samples(prompts, bench.recipe.new_tokens, progress)
        return {"texts": [a + b for a, b in zip(prefixes, rests, strict=True)]}

    written = bench.once("written", "texts", write)["texts"]
    return [Text.split(f"generation-{n}", text) for n, text in enumerate(written, start=1)]


def ranking_effort(bench: Bench) -> float:
    readers = len(bench.sample.readers)
    scorers = [
        readers if CRITERIA[arm.criterion].per_reader and not arm.reader else 1
        for arm in bench.options.arms
        if CRITERIA[arm.criterion].learns
    ]
    scoring = sum(scorers) * len(bench.options.seed) * FOLDS * _SCORER_EFFORT
    return scoring + 1.5 * ("train" in bench.prefixes)


class Ranker:
    """Its rankings are of the corpus's texts, followed by the `written` ones."""

    def __init__(self, bench: Bench, written: Sequence[Text]) -> None:
        self.bench, self.sample, self.written = bench, bench.sample, written
        self.texts = [*self.sample.texts, *written]
        self.corpus_part = slice(len(self.sample.texts))
        # The texts that are paired, and which of them no split may separate.
        self.paired = written or self.sample.texts
        prefixes = np.arange(len(written)) // bench.recipe.samples
        self.groups = prefixes if written else twins(self.sample.texts)

    def rankings(self) -> dict[tuple[Arm, int], Ranking]:
        options = self.bench.options
        return {(arm, seed): self._rank(arm, seed) for arm in options.arms for seed in options.seed}

    def of_paired(self, ranking: Ranking) -> Ranking:
        return ranking.of(slice(-len(self.paired), None))

    def pairs(self, ranking: Ranking, among: Ints, seed: int) -> list[Pair]:
        """They count within `paired`."""
        if self.written:
            return within_prefixes(self.of_paired(ranking), among, self.groups)
        return across_texts(ranking, among, self.bench.recipe.rejected, seed)

    def _rank(self, arm: Arm, seed: int) -> Ranking:
        readers = [arm.reader] if arm.reader else self.sample.readers
        match arm.criterion:
            case "random":
                return at_random(len(self.texts), seed)
            case "ground-truth":
                return Ranking.by_sign(self.sample.gold.astype(float))
            case "reader-judgement":
                return by_judgement(self.sample, readers)
            case "classifier":
                return Ranking.by_sign(self._unlearned(self._classified, "classifier"))
            case "plm-as-reader":
                rows = [self._cross_fitted(arm, reader, seed) for reader in readers]
                return Ranking.by_sign(np.array(rows), readers)
        if CRITERIA[arm.criterion].learns:
            return Ranking.by_sign(self._cross_fitted(arm, None, seed))
        return by_effort(self.sample, arm.criterion)

    @cached_property
    def _classified(self) -> Floats:
        bench, texts = self.bench, list(map(spelling, self.texts))
        progress = bench.step("Classifying the texts", 0)

        def classify() -> Json:
            return {"scores": positivity(bench.card("classifier"), texts, bench.device, progress)}

        return np.array(bench.once("classified", "scores", classify)["scores"], dtype=float)

    @cached_property
    def _encoder(self) -> Encoder:
        bench = self.bench
        progress = bench.step("Encoding the texts (a first use downloads the encoder)", 0)
        recipe = SCORING[bench.options.preset]
        return Encoder(bench.models["encoder"], self.texts, recipe, bench.device, progress)

    @cached_property
    def _synthetic(self) -> Scanpaths:
        self.bench.step("Simulating readers", 0)(0)
        folder = self.bench.models["scanpath_model"].folder
        assert folder  # it is named models/NAME
        return SyntheticReader.load(folder, self.bench.device).read(
            self.texts, SYNTHETIC_READERS, 0
        )

    def _scanpaths(self, arm: Arm, reader: str | None, seed: int) -> Scanpaths | None:
        match arm.criterion:
            case "bert":
                return None
            case "plm-as-plain":
                return [[np.arange(len(text))] for text in self.texts]
            case "plm-as-synthetic":
                return self._synthetic
        paths = [
            [r.scanpath for name, r in own.items() if len(r.scanpath) and reader in (None, name)]
            for own in self.sample.readings
        ]
        if arm.criterion != "plm-as-shuffled":
            return paths
        random = np.random.default_rng([seed, 5])
        return [[random.permutation(path) for path in own] for own in paths]

    def _cross_fitted(self, arm: Arm, reader: str | None, seed: int) -> Floats:
        """A written text, which no scorer has seen, gets the mean of their scores."""
        groups, scores = twins(self.sample.texts), []
        for fold, (learned, ranked) in enumerate(folds(self.sample.gold, groups, seed)):
            ranked = np.append(ranked, np.arange(len(groups), len(self.texts)))
            scores.append(self._fold(arm, reader, seed, fold, learned, ranked))
        known = np.isfinite(scores).sum(axis=0)
        means = np.where(known, np.nansum(scores, axis=0) / np.maximum(known, 1), np.nan)
        return self._unlearned(means, "encoder")

    def _unlearned(self, scores: Floats, use: Literal["encoder", "classifier"]) -> Floats:
        """No verdict on a text whose label the model was trained on."""
        learned = np.append(self.bench.learned[use], np.zeros(len(self.written), dtype=bool))
        return np.where(learned, np.nan, scores)

    def _fold(
        self, arm: Arm, reader: str | None, seed: int, fold: int, learned: Ints, ranked: Ints
    ) -> Floats:
        # The key names a file, so a reader is in it by number.
        whose = self.sample.readers.index(reader) + 1 if reader else 0
        key, title = (
            f"scorer-{arm.criterion}-{whose}-{seed}-{fold}",
            Arm(arm.criterion, reader).title,
        )
        progress = self.bench.step(f"{title}: seed {seed}, fold {fold + 1}", _SCORER_EFFORT)
        about = {"stage": "scorer", "title": arm.title, "seed": seed, "fold": fold + 1}

        def train() -> Json:
            scorer = Scorer(self._encoder, self._scanpaths(arm, reader, seed), seed)
            loop = scorer.training_on(learned, self.sample.gold, twins(self.sample.texts))
            if loop is None:
                return {"scores": [None] * len(self.texts)}
            run_resumably(loop, self.bench.context, key, about, progress)
            return {**about, "curve": loop.curve, "scores": scorer.scores(ranked)}

        return np.array(self.bench.once(key, "scores", train)["scores"], dtype=float)
