"""Join several signals' vectors for word types into one space (Barrett 2018, chapter 8)."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp
from sklearn.manifold import TSNE

from gazelens.arrays import Floats
from gazelens.errors import GazelensError
from gazelens.gaze.token_table import standardised
from gazelens.text.word_tables import WordTable

FEWEST_SHARED = 30
_FIRST_RATIO = 0.6  # of CCA's dimensions are kept in the first projection
_RIDGE = 0.01  # gaze features are nearly sums of each other
_MOST_RETRIEVED = 2500
_Projection = Callable[[Floats], Floats]


def _table(words: Sequence[str], values: Floats) -> WordTable:
    return WordTable("features", "combined", list(map(str, range(values.shape[1]))), words, values)


def scaled(signal: WordTable) -> WordTable:
    return replace(signal, values=standardised(signal.values))


def unit_rows(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12))


def _shared(one: WordTable, other: WordTable) -> tuple[Floats, Floats]:
    words = sorted(set(one.words) & set(other.words))
    if len(words) < FEWEST_SHARED:
        raise GazelensError(
            f"{other.name} shares only {len(words)} words with the larger signals, and aligning "
            f"them takes {FEWEST_SHARED}. Leave it out, or choose concatenation alone."
        )
    return one.look_up(words), other.look_up(words)


def concatenate(signals: Sequence[WordTable]) -> WordTable:
    """A word that a signal lacks has 0 there."""
    words = sorted({word for signal in signals for word in signal.words})
    return _table(words, np.nan_to_num(np.hstack([scaled(s).look_up(words) for s in signals])))


def canonical(one: Floats, other: Floats, size: int) -> tuple[_Projection, _Projection]:
    """Hotelling's CCA of paired rows: the two maps onto the first `size` canonical variates."""

    def whitening(centred: Floats) -> Floats:
        variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
        return np.asarray(axes / np.sqrt(np.maximum(variances, 0) + _RIDGE))

    a, b = one - one.mean(axis=0), other - other.mean(axis=0)
    white_a, white_b = whitening(a), whitening(b)
    left, _, right = np.linalg.svd((a @ white_a).T @ (b @ white_b))
    return (
        lambda rows: (rows - one.mean(axis=0)) @ white_a @ left[:, :size],
        lambda rows: (rows - other.mean(axis=0)) @ white_b @ right[:size].T,
    )


def orthogonal(one: Floats, other: Floats, size: int) -> tuple[_Projection, _Projection]:
    """Smith et al. (2017): unit vectors, and the rotation of the second signal onto the first."""

    def padded(rows: Floats) -> Floats:
        return np.pad(unit_rows(rows), ((0, 0), (0, size - rows.shape[1])))

    rotation = orthogonal_procrustes(padded(other), padded(one))[0]
    return padded, lambda rows: padded(rows) @ rotation


def combine(signals: Sequence[WordTable], method: str) -> WordTable:
    """Signals join one by one, those with most words first. A word that both have gets the mean."""
    if method == "concatenation":
        return concatenate(signals)
    joined, *rest = sorted(map(scaled, signals), key=lambda signal: -len(signal.words))
    widest = max(len(signal.columns) for signal in signals)
    for number, signal in enumerate(rest):
        narrower = min(len(joined.columns), len(signal.columns))
        size = max(1, round(narrower * (1 if number else _FIRST_RATIO)))
        pairs = _shared(joined, signal)
        first, second = canonical(*pairs, size) if method == "cca" else orthogonal(*pairs, widest)
        rows = np.vstack([first(joined.values), second(signal.values)])
        joined = _table([*joined.words, *signal.words], rows).by_type()
    return joined


def inverted_softmax(similarity: Floats, sharpness: float) -> Floats:
    """Log probabilities of (sources, targets). A target that is near everything is marked down."""
    backwards = log_softmax(sharpness * similarity, axis=0)
    return np.asarray(backwards - logsumexp(backwards, axis=1, keepdims=True))


def retrieval(reference: WordTable, signal: WordTable, seed: int) -> Floats:
    """For a fifth of the shared words, which the rotation has not seen: the share of the others
    that the inverted softmax ranks below the word itself (0.5 by chance)."""
    one, other = _shared(scaled(reference), scaled(signal))
    order = np.random.default_rng(seed).permutation(len(one))[:_MOST_RETRIEVED]
    test, train = np.split(order, [len(order) // 5])
    first, second = orthogonal(one[train], other[train], max(one.shape[1], other.shape[1]))
    seen, unseen = (second(other[own]) @ first(one[own]).T for own in (train[:500], test))
    fitted = minimize_scalar(lambda b: -inverted_softmax(seen, b).trace(), bounds=(0.1, 50))
    scores = inverted_softmax(unseen, fitted.x)
    own = scores.diagonal()[:, None]
    below = (scores < own).sum(axis=1) + ((scores == own).sum(axis=1) - 1) / 2
    return np.asarray(below / (len(test) - 1))


def frequent(words: Sequence[str], space: WordTable, size: int) -> list[str]:
    """The most frequent of these tokens that a space has."""
    known = set(space.words)
    return [word for word, _ in Counter(w for w in words if w in known).most_common(size)]


def nearest(space: WordTable, words: Sequence[str]) -> list[tuple[str, str, float]]:
    """Each word's nearest among the others, and their cosine."""
    if len(words) < 2:
        return []
    rows = unit_rows(scaled(space).look_up(words))
    cosines = rows @ rows.T - 3 * np.eye(len(words))
    return [
        (w, words[own.argmax()], float(own.max())) for w, own in zip(words, cosines, strict=True)
    ]


def two_dimensions(space: WordTable, words: Sequence[str], seed: int) -> Floats:
    """By t-SNE; empty for too few words."""
    if len(words) < 5:
        return np.zeros((0, 2))
    layout = TSNE(perplexity=min(30, len(words) / 4), init="random", random_state=seed)
    return np.asarray(layout.fit_transform(scaled(space).look_up(words)))
