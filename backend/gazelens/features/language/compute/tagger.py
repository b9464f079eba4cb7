"""The type-constrained averaged perceptron tagger of Barrett and Søgaard (2015)."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.language.compute.perceptron import Averaged, Vocabulary
from gazelens.text.word_tables import word_type

_DROPOUT = 0.1


def _shape(form: str) -> str:
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in form
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def templates(forms: Sequence[str]) -> list[tuple[object, ...]]:
    """For each token of a sentence. Those of Owoputi et al. (2013), without word clusters."""
    words = ["", *map(word_type, forms), ""]
    return [
        (
            *(True, form, word, _shape(form), form[0].isupper() and not before),
            *(word[:size] for size in (1, 2, 3)),
            *(word[-size:] for size in (1, 2, 3, 4)),
            *(before, after, (before, word), (word, after)),
        )
        for form, before, word, after in zip(forms, words, words[1:], words[2:], strict=False)
    ]


def best_path(scores: Floats, moves: Floats) -> Ints:
    """Viterbi's. The last row and column of `moves` are for the edges of the sentence."""
    inner, best = moves[:-1, :-1], [moves[-1, :-1] + scores[0]]
    for own in scores[1:]:
        best.append((best[-1][:, None] + inner).max(axis=0) + own)
    path = [-1]
    for reached in reversed(best):
        path.append(int((reached + moves[:-1, path[-1]]).argmax()))
    return np.array(path[:0:-1])


class Tagger:
    """Sentences are slices of flat arrays. One instance trains any number of systems."""

    def __init__(self, forms: Sequence[str], train: Sequence[slice], test: Sequence[slice]) -> None:
        self._train, self._test = train, test
        cases = [templates(forms[each]) for each in (*train, *test)]
        self._vocabulary = Vocabulary(case for own in cases[: len(train)] for case in own)
        self._named = {
            each.start: np.array([self._vocabulary.numbers(case) for case in own])
            for each, own in zip((*train, *test), cases, strict=True)
        }

    def tag(
        self,
        gold: Ints,
        allowed: Mask,
        extra: Floats,
        passes: int,
        seed: int,
        after_each: Callable[[], None] = lambda: None,
    ) -> Ints:
        """Trains on the training sentences' `gold`, and gives the test tokens' tags.

        The dictionary binds only then: one made of the training text would leave nothing to learn.
        """
        random, tags, step = np.random.default_rng(seed), allowed.shape[1], 0
        named, real = Averaged(len(self._vocabulary), tags), Averaged(tags, extra.shape[1])
        moves = Averaged(tags + 1, tags + 1)
        for _ in range(passes):
            for number in random.permutation(len(self._train)):
                each = self._train[number]
                names = self._named[each.start]
                names = names * (random.random(names.shape) >= _DROPOUT)
                found = best_path(named.now[names].sum(1) + extra[each] @ real.now.T, moves.now)
                if (wrong := found != gold[each]).any():
                    for path, sign in ((gold[each], 1.0), (found, -1.0)):
                        own = names[wrong]
                        named.add((own, path[wrong, None]), sign * (own > 0), step)
                        real.add((path[wrong],), sign * extra[each][wrong], step)
                        moves.add((np.append(-1, path), np.append(path, -1)), sign, step)
                step += 1
            after_each()
        by_name, by_value, by_move = (weights.mean(step) for weights in (named, real, moves))
        paths = []
        for each in self._test:
            scores = by_name[self._named[each.start]].sum(1) + extra[each] @ by_value.T
            paths.append(best_path(np.where(allowed[each], scores, -np.inf), by_move))
        return np.concatenate(paths)
