"""Exact inference in a second-order Markov chain of tags, for many sentences at once.

`transitions[a, b, c]` is the probability of tag c after a and b. Its last index stands for the
sentence boundary, so `emissions`, which is (tokens, tags), has one column less. The sentences'
tokens follow one another, and `lengths` has the number in each sentence.
"""

from collections.abc import Iterator

import numpy as np

from gazelens.arrays import Floats, Ints

_BATCH_SIZE = 256  # sentences; keeps each step's arrays in the processor's cache


def _batches(lengths: Ints) -> Iterator[list[Ints]]:
    """For each batch of sentences, the indices of the tokens at each position.

    Sentences come longest first, so one that has ended drops off the end of the indices.
    """
    starts = np.cumsum(lengths) - lengths
    longest_first = np.argsort(-lengths, kind="stable")
    for offset in range(0, len(longest_first), _BATCH_SIZE):
        batch = longest_first[offset : offset + _BATCH_SIZE]
        yield [starts[batch[lengths[batch] > step]] + step for step in range(lengths[batch[0]])]


def _with_boundary(emissions: Floats) -> Floats:
    """With a last column for the sentence boundary, which emits no token."""
    return np.column_stack([emissions, np.zeros(len(emissions))])


def forward_backward(
    transitions: Floats, emissions: Floats, lengths: Ints
) -> tuple[float, Floats, Floats]:
    """The log-likelihood in nats, the posteriors as (tokens, tags), and the expected trigram
    counts in the shape of `transitions`."""
    n_states = len(transitions)
    emissions = _with_boundary(emissions)
    forward = np.ascontiguousarray(transitions.transpose(1, 0, 2))  # b, a, c
    backward = np.ascontiguousarray(transitions.transpose(1, 2, 0))  # b, c, a
    to_boundary = transitions[:, :, -1].T[:, None, :]
    log_likelihood, posteriors, counts = 0.0, np.empty_like(emissions), np.zeros_like(forward)
    for steps in _batches(lengths):
        # Alpha and beta are (tag, sentence, previous tag), which makes each step one product.
        alphas, scales = [np.zeros((n_states, len(steps[0]), n_states))], []
        alphas[0][-1, :, -1] = 1
        for tokens in steps:
            unscaled = (alphas[-1][:, : len(tokens)] @ forward) * emissions[tokens]
            scales.append(unscaled.sum(axis=0).sum(axis=1)[:, None])
            alphas.append(np.ascontiguousarray((unscaled / scales[-1]).transpose(2, 1, 0)))
            log_likelihood += np.log(scales[-1]).sum()

        beta = np.zeros((n_states, 0, n_states))
        for step in reversed(range(len(steps))):
            tokens, alpha = steps[step], alphas[step + 1]
            ending = alpha[:, beta.shape[1] :]  # the sentences whose last token this is
            if ending.size:
                end_probability = (ending * to_boundary).sum(axis=(0, 2))[:, None]
                log_likelihood += np.log(end_probability).sum()
                counts[:, :, -1] += (ending / end_probability).sum(axis=1)
                beta = np.concatenate([beta, to_boundary / end_probability], axis=1)
            posteriors[tokens] = np.einsum("csb,csb->sc", alpha, beta)
            scaled_emissions = emissions[tokens] / scales[step]
            emitted_beta = np.ascontiguousarray(beta.transpose(2, 1, 0)) * scaled_emissions
            counts += alphas[step][:, : len(tokens)].transpose(0, 2, 1) @ emitted_beta
            beta = emitted_beta @ backward
    return float(log_likelihood), posteriors[:, :-1], (counts * forward).transpose(1, 0, 2)


def viterbi(transitions: Floats, emissions: Floats, lengths: Ints) -> Ints:
    """(tokens,): each token's tag on its sentence's most probable path."""
    n_states, tags = len(transitions), np.empty(len(emissions), dtype=int)
    with np.errstate(divide="ignore"):
        log_transitions = np.log(transitions).astype(np.float32)
        log_emissions = np.log(_with_boundary(emissions)).astype(np.float32)
    for steps in _batches(lengths):
        # For each position, the best path's score by (previous tag, tag, sentence).
        best = [np.full((n_states, n_states, len(steps[0])), -np.inf, dtype=np.float32)]
        best[0][-1, -1] = 0
        for tokens in steps:
            extended = best[-1][:, :, None, : len(tokens)] + log_transitions[..., None]
            best.append(extended.max(axis=0) + log_emissions[tokens].T)

        # Trace back. A sentence joins at its last token, with its best last two tags.
        previous = current = np.zeros(0, dtype=int)
        for step in reversed(range(len(steps))):
            ending = best[step + 1][:, :, len(current) :] + log_transitions[:, :, -1:]
            best_pair = ending.reshape(n_states * n_states, -1).argmax(axis=0)
            second_last, last = np.divmod(best_pair, n_states)
            previous, current = np.append(previous, second_last), np.append(current, last)
            tags[steps[step]] = current
            sentences = np.arange(len(current))
            scores = best[step][:, previous, sentences] + log_transitions[:, previous, current]
            previous, current = scores.argmax(axis=0), previous
    return tags
