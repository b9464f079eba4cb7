"""Span question answering: the answer is a stretch of the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from gazelens.arrays import Floats, Ints, Mask, Spans
from gazelens.attribution.models.model import Model
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Prediction, Segment
from gazelens.attribution.tasks.base import ForwardPass, NoScores, Target, fitted
from gazelens.attribution.windows import Window, encode
from gazelens.errors import GazelensError
from gazelens.text.words import Item


@dataclass(frozen=True, eq=False)
class _Answers:
    """Every span that the model could answer with, best first, each once."""

    windows: Sequence[Window]
    window: Ints
    tokens: Spans  # the first and the last token
    spans: Spans
    probability: Floats

    def overlapping(self, spans: Sequence[tuple[int, int]]) -> Mask:
        """By tokens, so that an answer which reaches across deleted words does not hold them."""
        overlap = np.zeros(len(self.spans), dtype=bool)
        for index, window in enumerate(self.windows):
            first, last = self.tokens[self.window == index].T
            before = np.concatenate([[0], np.cumsum(window.touching(spans))])
            overlap[self.window == index] = before[last + 1] > before[first]
        return overlap


class SpanTask:
    """A long text is read in overlapping windows; the one with the answer is explained."""

    has_answer = True

    def __init__(self, model: Model) -> None:
        self.model = model

    def windows(self, item: Item) -> list[Window]:
        if not item.question:
            raise NoScores("this item has no question")
        whole = encode(self.model.tokenizer, item, with_question=True)
        return fitted(whole, self.model.limit, overlap=True)

    def _answers(self, reading: ForwardPass) -> _Answers:
        parts = []
        for index, (window, logits) in enumerate(zip(reading.windows, reading.logits, strict=True)):
            usable = np.flatnonzero((window.segment == Segment.TEXT) & (window.word >= 0))
            # No cap on the length: SQuAD's usual 30 tokens would overrule the model's own choice.
            tokens = usable[np.column_stack(np.triu_indices(len(usable)))]
            first, last = tokens.T
            spans = np.column_stack([window.spans[first, 0], window.spans[last, 1]])
            score = logits[first, 0] + logits[last, 1]
            parts.append((np.full(len(tokens), index), tokens, spans, score))
        where, tokens, spans, score = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-score, kind="stable")
        if len(reading.windows) > 1:  # a span that lies in two windows keeps its better score
            order = order[np.sort(np.unique(spans[order], axis=0, return_index=True)[1])]
        probability = softmax(score[order]) if len(order) else score
        return _Answers(reading.windows, where[order], tokens[order], spans[order], probability)

    def predict(self, reading: ForwardPass) -> Prediction:
        answers, marked = self._answers(reading), reading.item.answer_spans
        if not len(answers.spans):  # every word was removed
            return Prediction("", 0.0, False if marked else None, 0.0 if marked else None)
        start, end = answers.spans[0].tolist()
        right = answers.overlapping(marked)
        return Prediction(
            reading.item.text.content[start:end].strip(),
            float(answers.probability[0]),
            correct=bool(right[0]) if marked else None,
            gold_probability=min(1.0, float(answers.probability[right].sum())) if marked else None,
            span=(start, end),
        )

    def support(self, reading: ForwardPass, earlier: Prediction) -> float:
        answers = self._answers(reading)
        same = answers.overlapping([earlier.span] if earlier.span else [])
        return min(1.0, float(answers.probability[same].sum()))

    def target(self, reading: ForwardPass, options: MethodOptions) -> Target:
        if options.contrast:
            raise GazelensError(
                "A question-answering model has no labels to contrast. Leave them out to "
                "contrast its answer with the best answer elsewhere in the text."
            )
        if options.target == "gold":
            window, *tokens = self._marked(reading)
            terms = [(1, tokens)]
        else:
            answers = self._answers(reading)
            window, terms = int(answers.window[0]), [(1, answers.tokens[0].tolist())]
            if options.target == "contrast":
                rivals = (answers.window == window) & ~answers.overlapping([answers.spans[0]])
                if not rivals.any():
                    raise NoScores("there is no other answer to contrast with")
                terms.append((-1, answers.tokens[rivals][0].tolist()))
        weights = np.zeros((len(reading.windows[window]), 2))
        for sign, (first, last) in terms:
            weights[first, 0] += sign * (options.boundary != "end")
            weights[last, 1] += sign * (options.boundary != "start")
        return {window: weights}

    def _marked(self, reading: ForwardPass) -> tuple[int, int, int]:
        """The first window that holds all of the first marked span, and its end tokens."""
        if not reading.item.answer_spans:
            raise NoScores("this item has no marked answer")
        found = []
        for index, window in enumerate(reading.windows):
            tokens = np.flatnonzero(window.touching(reading.item.answer_spans[:1]))
            if len(tokens):
                found.append((index, int(tokens[0]), int(tokens[-1]), window.spans[tokens]))
        for index, first, last, spans in found:
            if spans[0, 0] == found[0][3][0, 0] and spans[-1, 1] == found[-1][3][-1, 1]:
                return index, first, last
        raise NoScores("the marked answer does not fit in one window of the model")
