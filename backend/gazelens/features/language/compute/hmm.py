"""A type-constrained second-order HMM with maximum-entropy emissions (Li et al. 2012).

It learns from untagged text. A tag emits an observation in proportion to its count in that text
times exp(weights · features), so that words which it has never met have a score too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.language.compute.chains import forward_backward, viterbi
from gazelens.text.word_tables import word_type

_L2_PENALTY = 1.0  # the inverse variance of the weights' Gaussian prior
_PSEUDO_COUNT = 0.01  # of each tag trigram
_LBFGS_STEPS = 10  # in each M-step; any gain keeps the objective from falling
_MIN_LOG_EMISSION = -200.0  # of an allowed tag, relative to the best; lower would underflow


@dataclass(frozen=True, eq=False)
class UntaggedText:
    """Sentences, one after another, with the tags that a dictionary allows each token."""

    forms: Sequence[str]
    lengths: Ints  # of the sentences
    allowed: Mask  # (tokens, tags)
    extra: Floats  # (tokens, features): real-valued features such as gaze, without NaN


@dataclass(frozen=True, eq=False)
class _Observations:
    """A text's distinct observations. Tokens with the same form and extra features are one."""

    spelling: sparse.csr_array  # (observations, spelling features), of 0 and 1
    extra: Floats  # (observations, extra features)
    counts: Ints  # each observation's tokens
    of_token: Ints  # each token's observation

    def scores(self, weights: Floats) -> Floats:
        """(observations, tags), from weights as (features, tags)."""
        split = self.spelling.shape[1]
        return np.asarray(self.spelling @ weights[:split] + self.extra @ weights[split:])

    def feature_totals(self, counts: Floats) -> Floats:
        """(features, tags), from counts as (observations, tags)."""
        return np.vstack([self.spelling.T @ counts, self.extra.T @ counts])

    def distributions(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each tag's probabilities, as (observations, tags), and its log normaliser."""
        scores = self.scores(weights)
        highest = scores.max(axis=0)
        unnormalised = np.exp(scores - highest) * self.counts[:, None]
        totals = unnormalised.sum(axis=0)
        return unnormalised / totals, highest + np.log(totals)


class Hmm:
    """A tagger of `text`, untrained at first. The seed perturbs its uniform transitions."""

    def __init__(self, text: UntaggedText, seed: int, suffixes: bool = True) -> None:
        self._text, self._suffixes = text, suffixes
        self._spelling_columns: dict[str, int] = {}
        for form in dict.fromkeys(text.forms):
            for feature in self._spelling_features(form):
                self._spelling_columns.setdefault(feature, len(self._spelling_columns))
        self._observations = self._observe(text)
        n_tags = text.allowed.shape[1]
        self.weights = np.zeros((len(self._spelling_columns) + text.extra.shape[1], n_tags))
        initial = np.random.default_rng(seed).uniform(0.9, 1.1, (n_tags + 1,) * 3)
        self.transitions: Floats = initial / initial.sum(axis=2, keepdims=True)
        # Before each iteration: the log-likelihood, and that with the log prior, which EM raises.
        self.curve: list[tuple[float, float]] = []

    def train(self, iterations: int, after_iteration: Callable[[], None] = lambda: None) -> "Hmm":
        """Runs so many iterations of EM on its text, and gives itself."""
        observations, text = self._observations, self._text
        for _ in range(iterations):
            emissions, log_scale = self._emissions(observations, text.allowed, observations)
            log_likelihood, posteriors, trigram_counts = forward_backward(
                self.transitions, emissions, text.lengths
            )
            log_likelihood += log_scale
            self.curve.append((log_likelihood, log_likelihood + self._log_prior()))
            trigram_counts += _PSEUDO_COUNT
            self.transitions = trigram_counts / trigram_counts.sum(axis=2, keepdims=True)
            by_tag = [np.bincount(observations.of_token, column) for column in posteriors.T]
            self._update_weights(np.column_stack(by_tag))
            after_iteration()
        return self

    def tag(self, text: UntaggedText, normalise_over: UntaggedText | None = None) -> Ints:
        """(tokens,): the most probable tags, as columns of `text.allowed`.

        Emissions are normalised over the training text. For a text in another language, give
        untagged text of that language as `normalise_over`.
        """
        reference = self._observe(normalise_over) if normalise_over else self._observations
        emissions, _ = self._emissions(self._observe(text), text.allowed, reference)
        return viterbi(self.transitions, emissions, text.lengths)

    def _spelling_features(self, form: str) -> list[str]:
        word = word_type(form)
        features = [f"={word}"]
        if self._suffixes:
            features += [f"-{word[-size:]}" for size in (2, 3) if len(word) > size]
        if "-" in form:
            features.append("hyphen")
        if form[:1].isupper():
            features.append("capital")
        if any(map(str.isdigit, form)):
            features.append("digit")
        return features

    def _observe(self, text: UntaggedText) -> _Observations:
        """Spelling features that the training text lacks are left out."""
        indices: dict[tuple[str, bytes], int] = {}
        keys = zip(text.forms, map(bytes, np.ascontiguousarray(text.extra)), strict=True)
        of_token = np.array([indices.setdefault(key, len(indices)) for key in keys])
        _, first_tokens, counts = np.unique(of_token, return_index=True, return_counts=True)
        cells = [
            (row, self._spelling_columns[feature])
            for row, (form, _) in enumerate(indices)
            for feature in self._spelling_features(form)
            if feature in self._spelling_columns
        ]
        rows, columns = np.array(cells, dtype=int).reshape(-1, 2).T
        shape = (len(indices), len(self._spelling_columns))
        spelling = sparse.csr_array((np.ones(len(cells)), (rows, columns)), shape)
        return _Observations(spelling, text.extra[first_tokens], counts, of_token)

    def _emissions(
        self, observations: _Observations, allowed: Mask, reference: _Observations
    ) -> tuple[Floats, float]:
        """(tokens, tags), normalised over `reference` and scaled so that each token's best is 1.

        The second value is what that scaling takes from the log-likelihood.
        """
        _, log_normalisers = reference.distributions(self.weights)
        by_observation = observations.scores(self.weights) - log_normalisers
        by_token = np.where(allowed, by_observation[observations.of_token], -np.inf)
        highest = by_token.max(axis=1, keepdims=True)
        log_scale = highest.sum() + observations.counts @ np.log(observations.counts)
        emissions = np.exp(np.maximum(by_token - highest, _MIN_LOG_EMISSION))
        return np.where(allowed, emissions, 0.0), float(log_scale)

    def _log_prior(self) -> float:
        of_transitions = _PSEUDO_COUNT * np.log(self.transitions).sum()
        return float(of_transitions - _L2_PENALTY / 2 * (self.weights**2).sum())

    def _update_weights(self, expected_counts: Floats) -> None:
        """The M-step for the emissions, from the E-step's counts as (observations, tags)."""
        observations, tag_counts = self._observations, expected_counts.sum(axis=0)
        target = observations.feature_totals(expected_counts)
        # Counts span five orders of magnitude, so each weight's step is scaled by its curvature.
        model_counts = observations.distributions(self.weights)[0] * tag_counts
        counts = np.maximum(model_counts, expected_counts)
        curvature = np.vstack(
            [observations.spelling.T @ counts, (observations.extra**2).T @ counts]
        )
        scale = 1 / np.sqrt(curvature + _L2_PENALTY)

        def loss_and_gradient(step: Floats) -> tuple[float, Floats]:
            weights = self.weights + step.reshape(scale.shape) * scale
            probabilities, log_normalisers = observations.distributions(weights)
            loss = tag_counts @ log_normalisers
            loss += np.vdot(_L2_PENALTY / 2 * weights - target, weights)
            predicted = observations.feature_totals(probabilities * tag_counts)
            gradient = predicted - target + _L2_PENALTY * weights
            return float(loss), (gradient * scale).ravel()

        optimum = minimize(
            loss_and_gradient,
            np.zeros(scale.size),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _LBFGS_STEPS, "maxcor": 3},
        )
        self.weights = self.weights + optimum.x.reshape(scale.shape) * scale
