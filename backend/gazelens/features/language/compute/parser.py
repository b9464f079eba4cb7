"""A greedy arc-eager dependency parser, trained as an averaged perceptron."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.language.compute.perceptron import Averaged, Vocabulary
from gazelens.features.language.compute.transitions import (
    LEFT,
    NONE,
    REDUCE,
    RIGHT,
    SHIFT,
    State,
    is_projective,
    oracle,
)
from gazelens.text.syntax import Token, relation_of
from gazelens.text.word_tables import word_type


def heads_of(sentence: Sequence[Token]) -> list[int]:
    """As the transition system numbers them."""
    return [token.head - 1 if token.head else len(sentence) for token in sentence]


def _templates(state: State, words: Sequence[str], tags: Sequence[str]) -> tuple[object, ...]:
    """Those of Zhang and Nivre (2011). s is the stack's top, n the buffer's front."""
    s, n, labels = state.stack[-1] if state.stack else NONE, state.front, state.labels
    n1, n2 = (n + ahead if n + ahead <= state.root else NONE for ahead in (1, 2))
    head = state.heads[s]
    around = (state.lefts[s], state.rights[s], state.lefts[n])
    (sl2, sl), (sr2, sr), (nl2, nl) = ([NONE, NONE, *own][-2:] for own in around)
    sw, sp, nw, np_, p1 = words[s], tags[s], words[n], tags[n], tags[n1]
    distance = min(n - s, 6) if state.stack else 0
    sets = [frozenset(labels[word] for word in own) for own in around]
    return (
        *(each for i in (s, n, n1, n2) for each in (words[i], tags[i], (words[i], tags[i]))),
        *((sw, sp, nw, np_), (sw, sp, nw), (sw, nw, np_), (sw, sp, np_), (sp, nw, np_)),
        *((sw, nw), (sp, np_), (np_, p1), (np_, p1, tags[n2]), (sp, np_, p1)),
        *((tags[i], sp, np_) for i in (head, sl, sr, nl)),
        *((each, distance) for each in (sw, sp, nw, np_, (sw, nw), (sp, np_))),
        *(
            (each, facet)
            for own, kinds, pair in zip(around, sets, ((sw, sp), (sw, sp), (nw, np_)), strict=True)
            for each in pair
            for facet in (len(own), kinds)
        ),
        *(words[head], tags[head], labels[s]),
        *(words[state.heads[head]], tags[state.heads[head]], labels[head]),
        *(each for i in (sl, sr, nl, sl2, sr2, nl2) for each in (words[i], tags[i], labels[i])),
        *((sp, tags[sl], tags[sl2]), (sp, tags[sr], tags[sr2]), (np_, tags[nl], tags[nl2])),
        (sp, tags[head], tags[state.heads[head]]),
    )


def _looked_at(state: State, start: int) -> list[int]:
    """The tokens whose extra features count: the buffer's front, the top, and its left sibling."""
    top = state.stack[-1] if state.stack else NONE
    words = (state.front, top, state.left_sibling(top))
    return [start + word if 0 <= word < state.root else NONE for word in words]


class Parser:
    """Sentences are slices of `tokens`. One instance trains any number of systems.

    Training sentences whose arcs cross are left out, since no moves lead to them.
    """

    def __init__(self, tokens: Sequence[Token], train: Sequence[slice]) -> None:
        self._tokens = tokens
        self.used = [each for each in train if is_projective(heads_of(tokens[each]))]
        self.labels = sorted({relation_of(token) for each in train for token in tokens[each]})
        arcs = [(move, label) for move in (LEFT, RIGHT) for label in range(len(self.labels))]
        self._actions = [(SHIFT, 0), (REDUCE, 0), *arcs]
        self._barred = cache(self._bar)
        cases, self._steps = [], []
        for each in self.used:
            labels = [self.labels.index(relation_of(token)) for token in tokens[each]]
            seen = self._seen(each)
            for state, move, label in oracle(heads_of(tokens[each]), labels):
                cases.append(_templates(state, *seen))
                right = self._actions.index((move, label))
                self._steps.append((_looked_at(state, each.start), state.possible(), right))
        self._vocabulary = Vocabulary(cases)
        self._named = np.array([self._vocabulary.numbers(case) for case in cases])

    def _seen(self, each: slice) -> tuple[list[str], list[str]]:
        own = self._tokens[each]
        return [*(word_type(t.form) for t in own), " root", ""], [*(t.tag for t in own), "root", ""]

    def _bar(self, possible: tuple[bool, ...]) -> Floats:
        return np.array([0 if possible[move] else -np.inf for move, _ in self._actions], "f")

    def _train(
        self, extra: Floats, passes: int, seed: int, after_each: Callable[[], None]
    ) -> tuple[Floats, Floats]:
        random, step = np.random.default_rng(seed), 0
        named = Averaged(len(self._vocabulary), len(self._actions))
        real = Averaged(len(self._actions), 3 * extra.shape[1])
        values = [extra[tokens].ravel() for tokens, _, _ in self._steps]
        for _ in range(passes):
            mistakes = 0
            for number in random.permutation(len(self._steps)).tolist():
                names, (_, possible, right) = self._named[number], self._steps[number]
                scores = named.now.take(names, 0).sum(0) + real.now @ values[number]
                if (found := int((scores + self._barred(possible)).argmax())) != right:
                    mistakes += 1
                    for action, sign in ((right, 1.0), (found, -1.0)):
                        named.add((names, action), sign * (names > 0), step)
                        real.add((action,), sign * values[number], step)
                step += 1
            after_each()
            if not mistakes:  # the remaining passes would change nothing but the count
                break
        steps = passes * len(self._steps)
        return named.mean(steps), real.mean(steps)

    def parse(
        self,
        test: Sequence[slice],
        extra: Floats,
        passes: int,
        seed: int,
        after_each: Callable[[], None] = lambda: None,
    ) -> tuple[Ints, list[str]]:
        """Trains with these extra features, and gives each test token's head and relation."""
        extra = np.vstack([extra, np.zeros((1, extra.shape[1]))]).astype(np.float32)
        named, real = self._train(extra, passes, seed, after_each)
        heads, labels = [], []
        for each in test:
            state, seen = State(each.stop - each.start), self._seen(each)
            while not state.is_final:
                names = self._vocabulary.numbers(_templates(state, *seen))
                scores = named.take(names, 0).sum(0) + self._barred(state.possible())
                scores += real @ extra.take(_looked_at(state, each.start), 0).ravel()
                state.apply(*self._actions[scores.argmax()])
            heads += state.heads[:-2]
            labels += [self.labels[label] for label in state.labels[:-2]]
        return np.array(heads), labels
