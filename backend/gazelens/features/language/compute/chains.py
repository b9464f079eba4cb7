"""Exact inference in a second-order Markov chain of tags, for many sentences at once.

`transitions[a, b, c]` is the probability of c after a and b. The last index stands for the edge of
a sentence, so `emissions`, which is (tokens, tags), has one column less.
"""

from collections.abc import Iterator

import numpy as np

from gazelens.arrays import Floats, Ints

_SENTENCES_AT_ONCE = 256  # keeps each step's arrays in the processor's cache


def _batches(lengths: Ints) -> Iterator[list[Ints]]:
    """For each position, its tokens. Sentences come longest first, so they drop off the end."""
    starts, order = np.cumsum(lengths) - lengths, np.argsort(-lengths, kind="stable")
    for first in range(0, len(order), _SENTENCES_AT_ONCE):
        own = order[first : first + _SENTENCES_AT_ONCE]
        yield [starts[own[lengths[own] > step]] + step for step in range(lengths[own[0]])]


def forward_backward(
    transitions: Floats, emissions: Floats, lengths: Ints
) -> tuple[float, Floats, Floats]:
    """The log-likelihood, each token's posterior over tags, and the expected trigram counts."""
    size = len(transitions)
    padded = np.column_stack([emissions, np.zeros(len(emissions))])
    onward = np.ascontiguousarray(transitions.transpose(1, 0, 2))  # b, a, c
    backward = np.ascontiguousarray(transitions.transpose(1, 2, 0))  # b, c, a
    ending = transitions[:, :, -1].T[:, None, :]
    likelihood, posteriors, counts = 0.0, np.empty_like(padded), np.zeros_like(onward)
    for steps in _batches(lengths):
        # A state is laid out as (tag, sentence, previous tag), which makes each step one product.
        alphas, scales = [np.zeros((size, len(steps[0]), size))], []
        alphas[0][-1, :, -1] = 1
        for tokens in steps:
            reached = (alphas[-1][:, : len(tokens)] @ onward) * padded[tokens]
            scales.append(reached.sum(axis=0).sum(axis=1)[:, None])
            alphas.append(np.ascontiguousarray((reached / scales[-1]).transpose(2, 1, 0)))
            likelihood += np.log(scales[-1]).sum()
        beta = np.zeros((size, 0, size))
        for step in reversed(range(len(steps))):
            tokens, alpha = steps[step], alphas[step + 1]
            if (ended := alpha[:, beta.shape[1] :]).size:
                total = (ended * ending).sum(axis=(0, 2))[:, None]
                likelihood += np.log(total).sum()
                counts[:, :, -1] += (ended / total).sum(axis=1)
                beta = np.concatenate([beta, ending / total], axis=1)
            posteriors[tokens] = np.einsum("csb,csb->sc", alpha, beta)
            ahead = np.ascontiguousarray(beta.transpose(2, 1, 0)) * (padded[tokens] / scales[step])
            counts += alphas[step][:, : len(tokens)].transpose(0, 2, 1) @ ahead
            beta = ahead @ backward
    return float(likelihood), posteriors[:, :-1], (counts * onward).transpose(1, 0, 2)


def viterbi(transitions: Floats, emissions: Floats, lengths: Ints) -> Ints:
    """Each token's tag on its sentence's most probable path."""
    size, tags = len(transitions), np.empty(len(emissions), dtype=int)
    with np.errstate(divide="ignore"):
        moves = np.log(transitions).astype(np.float32)
        padded = np.log(np.column_stack([emissions, np.zeros(len(emissions))])).astype(np.float32)
    for steps in _batches(lengths):
        best = [np.full((size, size, len(steps[0])), -np.inf, dtype=np.float32)]  # a, b, sentence
        best[0][-1, -1] = 0
        for tokens in steps:
            reached = (best[-1][:, :, None, : len(tokens)] + moves[..., None]).max(axis=0)
            best.append(reached + padded[tokens].T)
        previous = current = np.zeros(0, dtype=int)
        for step in reversed(range(len(steps))):
            ended = best[step + 1][:, :, len(current) :] + moves[:, :, -1:]
            last = np.divmod(ended.reshape(size * size, -1).argmax(axis=0), size)
            previous, current = np.append(previous, last[0]), np.append(current, last[1])
            tags[steps[step]] = current
            before = best[step][:, previous, np.arange(len(current))] + moves[:, previous, current]
            previous, current = before.argmax(axis=0), previous
    return tags
