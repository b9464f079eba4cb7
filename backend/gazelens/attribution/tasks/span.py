"""Span question answering: the answer is a stretch of the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from gazelens.arrays import Floats, Ints, Mask, Spans
from gazelens.attribution.models.model import Model
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Prediction, Segment
from gazelens.attribution.tasks.base import ForwardPass, NoScores, Target, fit_to_limit
from gazelens.attribution.windows import Window, encode
from gazelens.errors import GazelensError
from gazelens.text.words import Item


@dataclass(frozen=True, eq=False)
class _Answers:
    """Every span that the model could answer with, best first, each once."""

    windows: Sequence[Window]
    window: Ints  # the index of each answer's window
    tokens: Spans  # its first and its last token
    spans: Spans  # in characters
    probability: Floats

    def overlapping(self, spans: Sequence[tuple[int, int]]) -> Mask:
        """Which answers share a token with any of these spans of characters.

        By tokens, so that an answer which extends across deleted words does not hold them.
        """
        overlap = np.zeros(len(self.spans), dtype=bool)
        for index, window in enumerate(self.windows):
            first, last = self.tokens[self.window == index].T
            covered_before = np.concatenate([[0], np.cumsum(window.overlap_mask(spans))])
            overlap[self.window == index] = covered_before[last + 1] > covered_before[first]
        return overlap


class _AnswerPart(NamedTuple):
    """As much of a marked answer as one window holds."""

    window: int
    first_token: int
    last_token: int
    start: int  # in characters
    end: int


class SpanTask:
    """A long text is cut into overlapping windows; the one with the answer is explained."""

    has_answer = True

    def __init__(self, model: Model) -> None:
        self.model = model

    def windows(self, item: Item) -> list[Window]:
        if not item.question:
            raise NoScores("this item has no question")
        whole = encode(self.model.tokenizer, item, with_question=True)
        return fit_to_limit(whole, self.model.limit, overlap=True)

    def _answers(self, forward_pass: ForwardPass) -> _Answers:
        parts = []
        for index, (window, logits) in enumerate(
            zip(forward_pass.windows, forward_pass.logits, strict=True)
        ):
            usable = np.flatnonzero((window.segment == Segment.TEXT) & (window.word >= 0))
            # No cap on the length: SQuAD's usual 30 tokens would overrule the model's own choice.
            tokens = usable[np.column_stack(np.triu_indices(len(usable)))]
            first, last = tokens.T
            spans = np.column_stack([window.spans[first, 0], window.spans[last, 1]])
            score = logits[first, 0] + logits[last, 1]
            parts.append((np.full(len(tokens), index), tokens, spans, score))
        window_index, tokens, spans, score = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-score, kind="stable")
        if len(forward_pass.windows) > 1:  # a span that lies in two windows keeps its better score
            order = order[np.sort(np.unique(spans[order], axis=0, return_index=True)[1])]
        probability = softmax(score[order]) if len(order) else score
        return _Answers(
            forward_pass.windows, window_index[order], tokens[order], spans[order], probability
        )

    def predict(self, forward_pass: ForwardPass) -> Prediction:
        """An answer is right if it overlaps a marked one."""
        answers, marked = self._answers(forward_pass), forward_pass.item.answer_spans
        if not len(answers.spans):  # every word was removed
            if marked:
                return Prediction("", 0.0, correct=False, gold_probability=0.0)
            return Prediction("", 0.0)
        start, end = answers.spans[0].tolist()
        right = answers.overlapping(marked)
        return Prediction(
            forward_pass.item.text.content[start:end].strip(),
            float(answers.probability[0]),
            correct=bool(right[0]) if marked else None,
            gold_probability=min(1.0, float(answers.probability[right].sum())) if marked else None,
            span=(start, end),
        )

    def probability_of(self, forward_pass: ForwardPass, earlier: Prediction) -> float:
        answers = self._answers(forward_pass)
        same = answers.overlapping([earlier.span] if earlier.span else [])
        return min(1.0, float(answers.probability[same].sum()))

    def target(self, forward_pass: ForwardPass, options: MethodOptions) -> Target:
        if options.contrast:
            raise GazelensError(
                "A question-answering model has no labels to contrast. Leave them out to "
                "contrast its answer with the best answer elsewhere in the text."
            )
        if options.target == "gold":
            window, *tokens = self._gold_tokens(forward_pass)
            terms = [(1, tokens)]
        else:
            answers = self._answers(forward_pass)
            window, terms = int(answers.window[0]), [(1, answers.tokens[0].tolist())]
            if options.target == "contrast":
                rivals = (answers.window == window) & ~answers.overlapping([answers.spans[0]])
                if not rivals.any():
                    raise NoScores("there is no other answer to contrast with")
                terms.append((-1, answers.tokens[rivals][0].tolist()))
        weights = np.zeros((len(forward_pass.windows[window]), 2))
        for sign, (first, last) in terms:
            if options.boundary != "end":
                weights[first, 0] += sign
            if options.boundary != "start":
                weights[last, 1] += sign
        return {window: weights}

    def _gold_tokens(self, forward_pass: ForwardPass) -> tuple[int, int, int]:
        """The first window that holds all of the first marked span, and the span's end tokens."""
        if not forward_pass.item.answer_spans:
            raise NoScores("this item has no marked answer")
        parts = []  # of the answer, in each window that has any of it
        for index, window in enumerate(forward_pass.windows):
            tokens = np.flatnonzero(window.overlap_mask(forward_pass.item.answer_spans[:1]))
            if len(tokens):
                start, end = window.spans[tokens[0], 0], window.spans[tokens[-1], 1]
                parts.append(_AnswerPart(index, int(tokens[0]), int(tokens[-1]), start, end))
        for part in parts:
            if part.start == parts[0].start and part.end == parts[-1].end:
                return part.window, part.first_token, part.last_token
        raise NoScores("the marked answer does not fit in one window of the model")
