"""Join several signals' vectors for word types into one space (Barrett 2018, chapter 8).

A signal and a space are both a `WordTable` with one row for each word type.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp
from scipy.stats import rankdata
from sklearn.manifold import TSNE

from gazelens.arrays import Floats, Ints
from gazelens.errors import GazelensError
from gazelens.gaze.token_table import standardised
from gazelens.text.word_tables import WordTable

MIN_SHARED_WORDS = 30  # to align two signals
_FIRST_CCA_SHARE = 0.6  # of the dimensions are kept in the first projection
_RIDGE = 0.01  # gaze features are nearly sums of each other
_MAX_RETRIEVAL_WORDS = 2500
_MAX_TUNING_WORDS = 500  # on which the inverted softmax's temperature is fitted
_Projection = Callable[[Floats], Floats]


def combine(signals: Sequence[WordTable], method: str) -> WordTable:
    """One space for all the signals' words, by "concatenation", "cca" or "svd".

    The last two align the signals one by one, those with most words first. A word that both sides
    have gets the mean of its two vectors.
    """
    if method == "concatenation":
        return _concatenate(signals)
    space, *smaller = sorted(map(_standardised, signals), key=lambda signal: -len(signal.words))
    max_width = max(len(signal.columns) for signal in signals)
    for number, signal in enumerate(smaller):
        shared = _shared_rows(space, signal)
        if method == "cca":
            dimensions = min(len(space.columns), len(signal.columns))
            if number == 0:
                dimensions = round(dimensions * _FIRST_CCA_SHARE)
            project_space, project_signal = cca_projections(*shared, max(1, dimensions))
        else:
            project_space, project_signal = _procrustes_projections(*shared, max_width)
        vectors = np.vstack([project_space(space.values), project_signal(signal.values)])
        space = _space([*space.words, *signal.words], vectors).by_type()
    return space


def _concatenate(signals: Sequence[WordTable]) -> WordTable:
    """A word that a signal lacks has 0 in its columns."""
    words = sorted({word for signal in signals for word in signal.words})
    blocks = [_standardised(signal).look_up(words) for signal in signals]
    return _space(words, np.nan_to_num(np.hstack(blocks)))


def cca_projections(x: Floats, y: Floats, dimensions: int) -> tuple[_Projection, _Projection]:
    """Hotelling's canonical correlation analysis, with a ridge, of paired (words, features).

    It gives the functions that project rows like x's, and like y's, onto the first variates.
    """
    mean_x, mean_y = x.mean(axis=0), y.mean(axis=0)
    centred_x, centred_y = x - mean_x, y - mean_y
    whiten_x, whiten_y = _whitening_matrix(centred_x), _whitening_matrix(centred_y)
    left, _, right = np.linalg.svd((centred_x @ whiten_x).T @ (centred_y @ whiten_y))
    return (
        lambda rows: (rows - mean_x) @ whiten_x @ left[:, :dimensions],
        lambda rows: (rows - mean_y) @ whiten_y @ right[:dimensions].T,
    )


def _whitening_matrix(centred: Floats) -> Floats:
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    return np.asarray(axes / np.sqrt(np.maximum(variances, 0) + _RIDGE))


def _procrustes_projections(
    x: Floats, y: Floats, dimensions: int
) -> tuple[_Projection, _Projection]:
    """Smith et al. (2017): unit vectors padded with zeros, and the rotation of y's onto x's."""

    def padded(rows: Floats) -> Floats:
        return np.pad(_unit_rows(rows), ((0, 0), (0, dimensions - rows.shape[1])))

    rotation, _ = orthogonal_procrustes(padded(y), padded(x))
    return padded, lambda rows: padded(rows) @ rotation


def retrieval_ranks(reference: WordTable, signal: WordTable, seed: int) -> Floats:
    """How well a word of `signal` is found in `reference` after rotation (Smith et al. 2017).

    A fifth of the shared words are held out. For each, it gives the share of the others that the
    inverted softmax ranks below the word itself: 1 at best, and 0.5 by chance.
    """
    targets, sources = _shared_rows(_standardised(reference), _standardised(signal))
    order = np.random.default_rng(seed).permutation(len(targets))[:_MAX_RETRIEVAL_WORDS]
    test, train = np.split(order, [len(order) // 5])
    project_target, project_source = _procrustes_projections(
        targets[train], sources[train], max(targets.shape[1], sources.shape[1])
    )

    def cosines(words: Ints) -> Floats:
        return project_source(sources[words]) @ project_target(targets[words]).T

    train_cosines = cosines(train[:_MAX_TUNING_WORDS])
    inverse_temperature = minimize_scalar(
        lambda beta: -_inverted_softmax(train_cosines, beta).trace(), bounds=(0.1, 50)
    ).x
    scores = _inverted_softmax(cosines(test), inverse_temperature)
    words_below = rankdata(scores, axis=1).diagonal() - 1  # a tie counts half
    return np.asarray(words_below / (len(test) - 1))


def _inverted_softmax(similarity: Floats, inverse_temperature: float) -> Floats:
    """Log probabilities of (sources, targets). A hub, which is near every source, scores less."""
    over_sources = log_softmax(inverse_temperature * similarity, axis=0)
    return np.asarray(over_sources - logsumexp(over_sources, axis=1, keepdims=True))


def most_frequent_words(words: Sequence[str], space: WordTable, limit: int) -> list[str]:
    """Of the `words` that the space has, those that are repeated most often."""
    known = set(space.words)
    counts = Counter(word for word in words if word in known)
    return [word for word, _ in counts.most_common(limit)]


def nearest_neighbours(space: WordTable, words: Sequence[str]) -> list[tuple[str, str, float]]:
    """Each word, the nearest of the other words, and their cosine."""
    if len(words) < 2:
        return []
    vectors = _unit_rows(_standardised(space).look_up(words))
    cosines = vectors @ vectors.T
    np.fill_diagonal(cosines, -np.inf)
    return [
        (word, words[row.argmax()], float(row.max()))
        for word, row in zip(words, cosines, strict=True)
    ]


def tsne_coordinates(space: WordTable, words: Sequence[str], seed: int) -> Floats:
    """(words, 2), or no rows for fewer than five words."""
    if len(words) < 5:
        return np.zeros((0, 2))
    tsne = TSNE(perplexity=min(30, len(words) / 4), init="random", random_state=seed)
    return np.asarray(tsne.fit_transform(_standardised(space).look_up(words)))


def _space(words: Sequence[str], vectors: Floats) -> WordTable:
    columns = [str(column) for column in range(vectors.shape[1])]
    return WordTable("features", "combined", columns, words, vectors)


def _standardised(signal: WordTable) -> WordTable:
    return replace(signal, values=standardised(signal.values))


def _unit_rows(values: Floats) -> Floats:
    return np.asarray(values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-12))


def _shared_rows(larger: WordTable, smaller: WordTable) -> tuple[Floats, Floats]:
    """Each signal's vectors for the words that both have, in the same order."""
    words = sorted(set(larger.words) & set(smaller.words))
    if len(words) < MIN_SHARED_WORDS:
        raise GazelensError(
            f"{smaller.name} shares only {len(words)} words with the larger signals, and aligning "
            f"them takes {MIN_SHARED_WORDS}. Leave it out, or choose concatenation alone."
        )
    return larger.look_up(words), smaller.look_up(words)
