"""A greedy arc-eager dependency parser, trained as an averaged perceptron."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.language.compute.perceptron import (
    AveragedWeights,
    FeatureIndex,
    Indicators,
)
from gazelens.features.language.compute.transitions import (
    LEFT_ARC,
    NONE,
    REDUCE,
    RIGHT_ARC,
    SHIFT,
    State,
    is_projective,
    oracle,
)
from gazelens.text.syntax import Token, relation_of
from gazelens.text.word_tables import word_type

_MAX_DISTANCE = 6  # between the stack's top and the buffer's front; longer ones count as this


class _Example(NamedTuple):
    """One of the oracle's steps."""

    focus_tokens: list[int]
    legal_moves: tuple[bool, ...]
    gold_action: np.intp


class Parser:
    """Holds the oracle's steps on the training sentences, so that several systems can train on
    them. Sentences are slices of `tokens`.

    Only the `projective` sentences are used, since no moves lead to arcs that cross.
    """

    def __init__(self, tokens: Sequence[Token], train: Sequence[slice]) -> None:
        self._tokens = tokens
        self.projective = [
            sentence for sentence in train if is_projective(heads_of(tokens[sentence]))
        ]
        self._relations = sorted(
            {relation_of(token) for sentence in train for token in tokens[sentence]}
        )
        self._actions = [(SHIFT, 0), (REDUCE, 0)]  # each is a move and a label
        for move in (LEFT_ARC, RIGHT_ARC):
            self._actions += [(move, label) for label in range(len(self._relations))]
        self._action_mask = cache(self._make_action_mask)

        indicators = []
        self._examples: list[_Example] = []
        for sentence in self.projective:
            labels = [self._relations.index(relation_of(token)) for token in tokens[sentence]]
            words, tags = _words_and_tags(tokens[sentence])
            for state, move, label in oracle(heads_of(tokens[sentence]), labels):
                indicators.append(_indicators(state, words, tags))
                focus, action = _focus_tokens(state, sentence), self._actions.index((move, label))
                self._examples.append(_Example(focus, state.legal_moves(), np.intp(action)))
        self._index = FeatureIndex(indicators)
        self._feature_ids = np.array([self._index.ids(example) for example in indicators])

    def train_and_parse(
        self,
        test: Sequence[slice],
        extra: Floats,
        passes: int,
        seed: int,
        after_pass: Callable[[], None] = lambda: None,
    ) -> tuple[Ints, list[str]]:
        """Trains with `extra`, as (tokens, features), and gives each test token's head and
        relation. Heads are numbered as by `heads_of`."""
        no_token = np.zeros((1, extra.shape[1]))  # the row that NONE gets
        extra = np.vstack([extra, no_token]).astype(np.float32)
        indicator_weights, extra_weights = self._train(extra, passes, seed, after_pass)
        heads, relations = [], []
        for sentence in test:
            state = State(sentence.stop - sentence.start)
            words, tags = _words_and_tags(self._tokens[sentence])
            while not state.is_final:
                ids = self._index.ids(_indicators(state, words, tags))
                scores = indicator_weights.take(ids, 0).sum(0)
                scores += self._action_mask(state.legal_moves())
                scores += extra_weights @ extra.take(_focus_tokens(state, sentence), 0).ravel()
                state.apply(*self._actions[scores.argmax()])
            heads += state.heads[:-2]
            relations += [self._relations[label] for label in state.labels[:-2]]
        return np.array(heads), relations

    def _train(
        self, extra: Floats, passes: int, seed: int, after_pass: Callable[[], None]
    ) -> tuple[Floats, Floats]:
        """The averaged weights of the indicator features, and of the extra features."""
        rng, step = np.random.default_rng(seed), 0
        indicator_weights = AveragedWeights(len(self._index), len(self._actions))
        extra_weights = AveragedWeights(len(self._actions), 3 * extra.shape[1])
        values = [extra[example.focus_tokens].ravel() for example in self._examples]
        for _ in range(passes):
            mistakes = 0
            for number in rng.permutation(len(self._examples)).tolist():
                ids, (_, legal_moves, gold) = self._feature_ids[number], self._examples[number]
                scores = indicator_weights.current.take(ids, 0).sum(0)
                scores += extra_weights.current @ values[number]
                predicted = (scores + self._action_mask(legal_moves)).argmax()
                if predicted != gold:
                    mistakes += 1
                    for action, sign in ((gold, 1.0), (predicted, -1.0)):
                        indicator_weights.add((ids, action), np.where(ids > 0, sign, 0.0), step)
                        extra_weights.add((action,), sign * values[number], step)
                step += 1
            after_pass()
            if not mistakes:  # the remaining passes would change nothing but the count of steps
                break
        steps = passes * len(self._examples)
        return indicator_weights.mean(steps), extra_weights.mean(steps)

    def _make_action_mask(self, legal_moves: tuple[bool, ...]) -> Floats:
        """To add to the actions' scores: 0 for a legal one, and minus infinity for the others."""
        mask = [0 if legal_moves[move] else -np.inf for move, _ in self._actions]
        return np.array(mask, dtype=np.float32)


def heads_of(sentence: Sequence[Token]) -> list[int]:
    """Each token's head, counted from 0. The root has the sentence's length as its number."""
    return [token.head - 1 if token.head else len(sentence) for token in sentence]


def _words_and_tags(sentence: Sequence[Token]) -> tuple[list[str], list[str]]:
    """With two more entries each, for the root and for NONE."""
    words = [word_type(token.form) for token in sentence]
    tags = [token.tag for token in sentence]
    return [*words, " root", ""], [*tags, "root", ""]


def _focus_tokens(state: State, sentence: slice) -> list[int]:
    """The three tokens whose extra features count, as indices into all tokens, or NONE.

    They are the buffer's front, the stack's top, and the top's left sibling.
    """
    top, start = state.top, sentence.start
    words = (state.front, top, state.left_sibling(top))
    return [start + word if 0 <= word < state.root else NONE for word in words]


def _outermost(dependents: list[int]) -> tuple[int, int]:
    """The farthest dependent and the second farthest, or NONE."""
    padded = [NONE, NONE, *dependents]
    return padded[-1], padded[-2]


def _indicators(state: State, words: Sequence[str], tags: Sequence[str]) -> Indicators:
    """The feature templates of Zhang and Nivre (2011), in their notation.

    s0 is the stack's top, and n0, n1 and n2 begin the buffer. A suffix leads on from there: h to
    the head, l and r to the leftmost and rightmost dependent, and 2 to the second such. Last, w is
    the word and p its part of speech.
    """
    s0, n0, labels = state.top, state.front, state.labels
    n1 = n0 + 1 if n0 + 1 <= state.root else NONE
    n2 = n0 + 2 if n0 + 2 <= state.root else NONE
    s0h = state.heads[s0]
    s0h2 = state.heads[s0h]
    s0l, s0l2 = _outermost(state.left_dependents[s0])
    s0r, s0r2 = _outermost(state.right_dependents[s0])
    n0l, n0l2 = _outermost(state.left_dependents[n0])
    s0w, s0p, n0w, n0p, n1p = words[s0], tags[s0], words[n0], tags[n0], tags[n1]

    features: list[object] = []
    # Single words, pairs and triples.
    for word in (s0, n0, n1, n2):
        features += [words[word], tags[word], (words[word], tags[word])]
    features += [(s0w, s0p, n0w, n0p), (s0w, s0p, n0w), (s0w, n0w, n0p), (s0w, s0p, n0p)]
    features += [(s0p, n0w, n0p), (s0w, n0w), (s0p, n0p), (n0p, n1p)]
    features += [(n0p, n1p, tags[n2]), (s0p, n0p, n1p)]
    features += [(tags[word], s0p, n0p) for word in (s0h, s0l, s0r, n0l)]
    # Distance.
    distance = min(n0 - s0, _MAX_DISTANCE) if state.stack else 0
    features += [(value, distance) for value in (s0w, s0p, n0w, n0p, (s0w, n0w), (s0p, n0p))]
    # Valency and label sets.
    for dependents, form, tag in (
        (state.left_dependents[s0], s0w, s0p),
        (state.right_dependents[s0], s0w, s0p),
        (state.left_dependents[n0], n0w, n0p),
    ):
        valency, label_set = len(dependents), frozenset(labels[word] for word in dependents)
        features += [(form, valency), (form, label_set), (tag, valency), (tag, label_set)]
    # Unigrams and third-order features.
    features += [words[s0h], tags[s0h], labels[s0], words[s0h2], tags[s0h2], labels[s0h]]
    for word in (s0l, s0r, n0l, s0l2, s0r2, n0l2):
        features += [words[word], tags[word], labels[word]]
    features += [(s0p, tags[s0l], tags[s0l2]), (s0p, tags[s0r], tags[s0r2])]
    features += [(n0p, tags[n0l], tags[n0l2]), (s0p, tags[s0h], tags[s0h2])]
    return features
