"""A causal language model, asked about the text. Its answer is the next token."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from string import ascii_uppercase

import numpy as np
import torch
from scipy.special import softmax

from gazelens.attribution.fit import PLACEHOLDER
from gazelens.attribution.model import Model
from gazelens.attribution.scores import Prediction, Segment
from gazelens.attribution.tasks.base import NoScores, Reading, fitted
from gazelens.attribution.tasks.choice import shuffled_choices
from gazelens.attribution.tasks.language import with_start
from gazelens.attribution.tasks.picking import Candidates, PickingTask
from gazelens.attribution.windows import Piece, Window, encode_pieces
from gazelens.errors import GazelensError
from gazelens.text.words import Item

_MESSAGE = "GAZELENSMESSAGE"
_NO_SPACE_AFTER = re.compile(r"""(\s|[(\[{<“‘«]|\s["'`*]+)\Z""")  # a new line, or an opening mark


def chat_frame(model: Model) -> tuple[str, str] | None:
    """What a chat model's template puts before and after a user's message."""
    if not model.tokenizer.chat_template:
        return None
    try:
        framed = model.tokenizer.apply_chat_template(
            [{"role": "user", "content": _MESSAGE}], tokenize=False, add_generation_prompt=True
        )
        before, after = framed.split(_MESSAGE)
    except Exception as error:  # a template raises whatever it likes
        raise GazelensError(
            f"The chat template of {model.card.name} cannot frame one message ({error}). Choose "
            "another model."
        ) from error
    return before, after


class PromptedTask(PickingTask):
    def __init__(self, model: Model, label_map: Mapping[str, str | None]) -> None:
        # The space before an answer is a part of its token.
        self.model, self.prompt = model, (model.card.prompt or "").rstrip(" ")
        self.labels = model.card.labels
        self.meanings = tuple(label_map.get(label) for label in self.labels)
        self.frame = chat_frame(model)
        self.lists_choices = "{choices}" in self.prompt

    def windows(self, item: Item) -> list[Window]:
        answers = tuple(ascii_uppercase[: len(item.choices)]) if self.lists_choices else self.labels
        tail, asked = self._first_tokens(answers) if answers else ("", ())
        windows = fitted(self._encoded(item, tail), self.model.limit)
        if not asked:
            if len(windows) > 1:
                raise NoScores("the text is too long for the model, and no answers are named")
            with torch.no_grad():
                logits = self.model.vocabulary_logits(self.model.forward(windows), windows)
            asked = tuple(logits[0].topk(2).indices.tolist())
        return [replace(window, asked=asked) for window in windows]

    def _piece(self, part: str, item: Item) -> Piece:
        if part == "{text}":
            return Piece.of_text(item)
        if part == "{question}":
            if not item.question:
                raise NoScores("this item has no question")
            return Piece.of(Segment.QUESTION, item.question)
        if part == "{choices}":
            options = shuffled_choices(item)[0]
            if len(options) > len(ascii_uppercase):
                raise NoScores("this item has more options than there are letters")
            lines = (f"{ascii_uppercase[n]}. {option}" for n, option in enumerate(options))
            return Piece.of(Segment.CHOICE, "\n".join(lines))
        return Piece.of(Segment.PROMPT, part)

    def _encoded(self, item: Item, tail: str) -> Window:
        pieces = [self._piece(part, item) for part in PLACEHOLDER.split(self.prompt + tail) if part]
        tokenizer = self.model.tokenizer
        if self.frame is None:
            return with_start(self.model, encode_pieces(tokenizer, [pieces]))
        if self._control_tokens.search("".join(piece.content for piece in pieces)):
            raise NoScores("it holds one of the chat model's own control tokens")
        before, after = (Piece.of(Segment.SPECIAL, part) for part in self.frame)
        framed = [[before, *pieces, after]]
        return encode_pieces(
            tokenizer, framed, add_special_tokens=False, split_special_tokens=False
        )

    @cached_property
    def _control_tokens(self) -> re.Pattern[str]:
        added = self.model.tokenizer.added_tokens_decoder.values()
        return re.compile("|".join(re.escape(t.content) for t in added if t.special) or "(?!)")

    def _first_tokens(self, answers: tuple[str, ...]) -> tuple[str, tuple[int, ...]]:
        """Each answer's first token as it would follow the prompt, and what must come before.

        That is a space, where a tokenizer keeps it apart from all of them, as some do for digits.
        """
        encode = partial(self.model.tokenizer.encode, add_special_tokens=False)
        ending = self.frame[1] if self.frame else PLACEHOLDER.sub("x", self.prompt)
        space = "" if self.frame or _NO_SPACE_AFTER.search(ending) else " "

        def firsts(before: str, lead: str) -> tuple[int, ...]:
            known = encode(before)
            found = [encode(before + lead + answer) for answer in answers]
            if all(ids[: len(known)] == known and ids != known for ids in found):
                return tuple(ids[len(known)] for ids in found)
            return tuple(encode(lead + answer)[0] for answer in answers)

        tail, tokens = "", firsts(ending, space)
        if space and all(not self.model.tokenizer.decode([token]).strip() for token in tokens):
            tail, tokens = space, firsts(ending + space, "")
        if len(set(tokens)) < len(tokens):
            raise GazelensError(
                f"For {self.model.card.name}, two of the answers {', '.join(answers)} begin with "
                "the same token, so they cannot be told apart. Choose answers that begin "
                "differently."
            )
        return tail, tokens

    def predict(self, reading: Reading) -> Prediction:
        allowed = self.lists_choices or self.labels
        share = float(np.exp(reading.logits).sum(axis=1).mean()) if allowed else None
        return replace(super().predict(reading), answers_share=share)

    def candidates(self, reading: Reading) -> Candidates:
        logits = np.mean(reading.logits, axis=0)
        if self.lists_choices:
            options, right = shuffled_choices(reading.item)
            return Candidates(options, logits, softmax(logits), right)
        if self.labels:
            right = np.array([meaning in reading.item.labels for meaning in self.meanings])
            return Candidates(self.labels, logits, softmax(logits), right, self.meanings)
        names = tuple(self.model.tokenizer.decode([token]) for token in reading.windows[0].asked)
        return Candidates(names, logits, np.exp(logits), np.zeros(2, dtype=bool), independent=True)
