"""Multiple choice: the model scores the text and the question with each option in turn."""

import zlib
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from gazelens.arrays import Floats, Mask
from gazelens.attribution.models.model import Model
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks.base import ForwardPass, NoScores, Target, fit_to_limit
from gazelens.attribution.tasks.picking import Candidates, PickingTask
from gazelens.attribution.windows import Piece, Window, encode_pieces
from gazelens.text.words import Item


def shuffled_choices(item: Item) -> tuple[tuple[str, ...], Mask]:
    """The options in a random order, and which are right. Some corpora list the right one first.

    The order depends on the item's words alone, so every model meets the same one.
    """
    if len(item.choices) < 2:
        raise NoScores("this item has no options to choose from")
    ordered = sorted(item.choices)
    seed = zlib.crc32("\n".join([item.question or "", *ordered]).encode())
    options = tuple(ordered[n] for n in np.random.default_rng(seed).permutation(len(ordered)))
    right = None if item.right_choice is None else item.choices[item.right_choice]
    return options, np.array([option == right for option in options])


class ChoiceTask(PickingTask):
    """The text runs once for each option. An option's logit is the mean over its windows."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def windows(self, item: Item) -> list[Window]:
        question = Piece.of(Segment.QUESTION, f"{item.question} " if item.question else "")
        windows = []
        for number, option in enumerate(shuffled_choices(item)[0]):
            pieces = [[Piece.of_text(item)], [question, Piece.of(Segment.CHOICE, option)]]
            whole = replace(encode_pieces(self.model.tokenizer, pieces), copy_index=number)
            windows += fit_to_limit(whole, self.model.limit)
        return windows

    def candidates(self, forward_pass: ForwardPass) -> Candidates:
        options, right = shuffled_choices(forward_pass.item)
        copies = [window.copy_index for window in forward_pass.windows]
        logits = np.bincount(copies, np.ravel(forward_pass.logits)) / np.bincount(copies)
        return Candidates(options, logits, softmax(logits), right)

    def window_weights(self, forward_pass: ForwardPass, weights: Floats) -> Target:
        copies = [window.copy_index for window in forward_pass.windows]
        shares = weights / np.bincount(copies)
        return {index: shares[[copy]] for index, copy in enumerate(copies) if shares[copy]}
