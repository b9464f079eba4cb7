"""The type-constrained averaged perceptron tagger of Barrett and Søgaard (2015)."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.features.language.compute.perceptron import (
    AveragedWeights,
    FeatureIndex,
    Indicators,
)
from gazelens.text.word_tables import word_type

_DROPOUT = 0.1  # of the indicator features, in training
_BOUNDARY = -1  # the row and column of the transitions that stand for a sentence's start and end


class Tagger:
    """Holds the sentences' indicator features, so that several systems can train on them.

    Sentences are slices of `forms`, and of the arrays that `train_and_tag` takes.
    """

    def __init__(self, forms: Sequence[str], train: Sequence[slice], test: Sequence[slice]) -> None:
        self._train_sentences, self._test_sentences = train, test
        indicators = {sentence.start: _indicators(forms[sentence]) for sentence in (*train, *test)}
        self._index = FeatureIndex(
            token for sentence in train for token in indicators[sentence.start]
        )
        # (tokens, templates), by a sentence's first token.
        self._feature_ids = {
            start: np.array([self._index.ids(token) for token in tokens])
            for start, tokens in indicators.items()
        }

    def train_and_tag(
        self,
        gold: Ints,
        allowed: Mask,
        extra: Floats,
        passes: int,
        seed: int,
        after_pass: Callable[[], None] = lambda: None,
    ) -> Ints:
        """Trains on the training sentences' `gold` tags, and gives the test tokens' tags.

        `extra` is (tokens, features). `allowed`, as (tokens, tags), binds only in testing: a
        dictionary made of the training text would leave nothing to learn.
        """
        indicator_weights, extra_weights, transitions = self._train(
            gold, allowed.shape[1], extra, passes, seed, after_pass
        )
        paths = []
        for sentence in self._test_sentences:
            ids = self._feature_ids[sentence.start]
            scores = indicator_weights[ids].sum(1) + extra[sentence] @ extra_weights.T
            paths.append(best_path(np.where(allowed[sentence], scores, -np.inf), transitions))
        return np.concatenate(paths)

    def _train(
        self,
        gold: Ints,
        n_tags: int,
        extra: Floats,
        passes: int,
        seed: int,
        after_pass: Callable[[], None],
    ) -> tuple[Floats, Floats, Floats]:
        """The averaged weights of indicator features, of extra features and of transitions."""
        rng, step = np.random.default_rng(seed), 0
        indicator_weights = AveragedWeights(len(self._index), n_tags)
        extra_weights = AveragedWeights(n_tags, extra.shape[1])
        transitions = AveragedWeights(n_tags + 1, n_tags + 1)
        for _ in range(passes):
            for number in rng.permutation(len(self._train_sentences)):
                sentence = self._train_sentences[number]
                ids, values = self._feature_ids[sentence.start], extra[sentence]
                ids = np.where(rng.random(ids.shape) >= _DROPOUT, ids, 0)
                scores = indicator_weights.current[ids].sum(1) + values @ extra_weights.current.T
                predicted = best_path(scores, transitions.current)
                wrong = predicted != gold[sentence]
                if wrong.any():
                    wrong_ids = ids[wrong]
                    for path, sign in ((gold[sentence], 1.0), (predicted, -1.0)):
                        update = np.where(wrong_ids > 0, sign, 0.0)
                        indicator_weights.add((wrong_ids, path[wrong, None]), update, step)
                        extra_weights.add((path[wrong],), sign * values[wrong], step)
                        bigrams = (np.append(_BOUNDARY, path), np.append(path, _BOUNDARY))
                        transitions.add(bigrams, sign, step)
                step += 1
            after_pass()
        return indicator_weights.mean(step), extra_weights.mean(step), transitions.mean(step)


def best_path(scores: Floats, transitions: Floats) -> Ints:
    """The tags with the highest total score, by Viterbi's algorithm.

    `scores` is (tokens, tags). `transitions` is (tags + 1, tags + 1), from a row's tag to a
    column's, and the last of each is the sentence boundary.
    """
    between_tags = transitions[:-1, :-1]
    best = [transitions[_BOUNDARY, :-1] + scores[0]]
    for token_scores in scores[1:]:
        best.append((best[-1][:, None] + between_tags).max(axis=0) + token_scores)
    backwards = [_BOUNDARY]
    for path_scores in reversed(best):
        backwards.append(int((path_scores + transitions[:-1, backwards[-1]]).argmax()))
    return np.array(backwards[:0:-1])


def _indicators(forms: Sequence[str]) -> list[Indicators]:
    """For each token of a sentence, those of Owoputi et al. (2013), without word clusters."""
    words = ["", *map(word_type, forms), ""]
    return [
        (
            True,  # the bias
            form,
            word,
            _word_shape(form),
            form[0].isupper() and not previous,
            *(word[:1], word[:2], word[:3]),
            *(word[-1:], word[-2:], word[-3:], word[-4:]),
            *(previous, following, (previous, word), (word, following)),
        )
        for form, previous, word, following in zip(forms, words, words[1:], words[2:], strict=False)
    ]


def _word_shape(form: str) -> str:
    """Such as "Xx-9" for "Covid-19"."""
    return re.sub(r"(.)\1+", r"\1", "".join(map(_character_class, form)))


def _character_class(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    return "9" if character.isdigit() else character
