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

_PENALTY = 1.0  # the inverse variance of the weights' Gaussian prior
_PSEUDO_COUNT = 0.01  # of each tag trigram
_STEPS = 10  # of L-BFGS in each M-step; any gain keeps the objective from falling
_FAINTEST = -200.0  # an allowed tag's log score, against the best; lower would underflow


@dataclass(frozen=True, eq=False)
class Untagged:
    forms: Sequence[str]
    lengths: Ints  # of the sentences
    allowed: Mask  # (tokens, tags)
    extra: Floats  # (tokens, features)


@dataclass(frozen=True, eq=False)
class _Observed:
    """Tokens with the same form and features are one observation."""

    spelling: sparse.csr_array
    extra: Floats
    counts: Ints
    of_token: Ints

    def scores(self, weights: Floats) -> Floats:
        cut = self.spelling.shape[1]
        return np.asarray(self.spelling @ weights[:cut] + self.extra @ weights[cut:])

    def sums(self, by_observation: Floats) -> Floats:
        return np.vstack([self.spelling.T @ by_observation, self.extra.T @ by_observation])

    def normalised(self, scores: Floats) -> tuple[Floats, Floats]:
        """Each tag's distribution over the observations, and its log normaliser."""
        top = scores.max(axis=0)
        mass = np.exp(scores - top) * self.counts[:, None]
        total = mass.sum(axis=0)
        return mass / total, top + np.log(total)


class Hmm:
    def __init__(self, text: Untagged, seed: int, suffixes: bool = True) -> None:
        self._text, self._suffixes = text, suffixes
        names = (name for form in dict.fromkeys(text.forms) for name in self._spelling(form))
        self._columns = {name: column for column, name in enumerate(dict.fromkeys(names))}
        self._observed, tags = self._observe(text), text.allowed.shape[1]
        self.weights = np.zeros((len(self._columns) + text.extra.shape[1], tags))
        start = np.random.default_rng(seed).uniform(0.9, 1.1, (tags + 1,) * 3)
        self.transitions: Floats = start / start.sum(axis=2, keepdims=True)
        # Before each iteration: the log-likelihood, and that with the log prior, which EM raises.
        self.curve: list[tuple[float, float]] = []

    def _spelling(self, form: str) -> list[str]:
        word = word_type(form)
        marks = {"hyphen": "-" in form, "capital": form[:1].isupper()}
        marks["digit"] = any(map(str.isdigit, form))
        endings = [f"-{word[-size:]}" for size in (2, 3) if self._suffixes and len(word) > size]
        return [f"={word}", *endings, *(name for name, has in marks.items() if has)]

    def _observe(self, text: Untagged) -> _Observed:
        numbers: dict[tuple[str, bytes], int] = {}
        keys = zip(text.forms, map(bytes, np.ascontiguousarray(text.extra)), strict=True)
        of_token = np.array([numbers.setdefault(key, len(numbers)) for key in keys])
        _, first, counts = np.unique(of_token, return_index=True, return_counts=True)
        cells = [
            (row, self._columns[name])
            for row, (form, _) in enumerate(numbers)
            for name in self._spelling(form)
            if name in self._columns
        ]
        places = tuple(np.array(cells, dtype=int).reshape(-1, 2).T)
        spelling = sparse.csr_array((np.ones(len(cells)), places), (len(first), len(self._columns)))
        return _Observed(spelling, text.extra[first], counts, of_token)

    def _emissions(self, own: _Observed, allowed: Mask, scale: _Observed) -> tuple[Floats, float]:
        """Relative to each token's best, and the log of what was taken out."""
        logs = own.scores(self.weights) - scale.normalised(scale.scores(self.weights))[1]
        logs = np.where(allowed, logs[own.of_token], -np.inf)
        top = logs.max(axis=1, keepdims=True)
        taken = top.sum() + own.counts @ np.log(own.counts)
        return np.exp(np.maximum(logs - top, _FAINTEST)) * allowed, float(taken)

    def train(self, iterations: int, after_each: Callable[[], None] = lambda: None) -> "Hmm":
        observed, text = self._observed, self._text
        for _ in range(iterations):
            emissions, taken = self._emissions(observed, text.allowed, observed)
            rest, posteriors, trigrams = forward_backward(self.transitions, emissions, text.lengths)
            prior = _PSEUDO_COUNT * np.log(self.transitions).sum()
            prior -= _PENALTY / 2 * (self.weights**2).sum()
            self.curve.append((rest + taken, rest + taken + float(prior)))
            trigrams += _PSEUDO_COUNT
            self.transitions = trigrams / trigrams.sum(axis=2, keepdims=True)
            self._fit(np.column_stack([np.bincount(observed.of_token, p) for p in posteriors.T]))
            after_each()
        return self

    def _fit(self, expected: Floats) -> None:
        observed, totals = self._observed, expected.sum(axis=0)
        wanted = observed.sums(expected)
        # Counts span five orders of magnitude. In units of its own curvature, each weight is alike.
        now = observed.normalised(observed.scores(self.weights))[0] * totals
        larger = np.maximum(now, expected)
        curvature = np.vstack([observed.spelling.T @ larger, (observed.extra**2).T @ larger])
        unit = 1 / np.sqrt(curvature + _PENALTY)

        def loss(flat: Floats) -> tuple[float, Floats]:
            weights = self.weights + flat.reshape(unit.shape) * unit
            shares, normalisers = observed.normalised(observed.scores(weights))
            value = totals @ normalisers + np.vdot(_PENALTY / 2 * weights - wanted, weights)
            slope = observed.sums(shares * totals) - wanted + _PENALTY * weights
            return float(value), (slope * unit).ravel()

        options = {"maxiter": _STEPS, "maxcor": 3}
        found = minimize(loss, np.zeros(unit.size), jac=True, method="L-BFGS-B", options=options)
        self.weights = self.weights + found.x.reshape(unit.shape) * unit

    def tag(self, text: Untagged, language: Untagged | None = None) -> Ints:
        """For another language, emissions are normalised over untagged text of that `language`."""
        scale = self._observe(language) if language else self._observed
        emissions, _ = self._emissions(self._observe(text), text.allowed, scale)
        return viterbi(self.transitions, emissions, text.lengths)
