"""Eyettention, in the variant for synthetic scanpaths: no durations and no landing positions.

Released folders must keep loading, so the names of the weights and of `Config`'s fields are a
stored format.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gazelens.arrays import Ints
from gazelens.attribution.networks.layers import BiLstm, masked_softmax, weighted_sum
from gazelens.features.scanpaths.compute.encoder import Encoded
from gazelens.features.scanpaths.compute.moves import Moves
from gazelens.features.scanpaths.compute.presets import Sizes

Memory = list[tuple[Tensor, Tensor]]  # each fixation layer's state
_FIRST_RESIDUAL = 2  # layers, counted from 0


@dataclass(frozen=True)
class Config:
    sizes: Sizes
    context_size: int
    embedding_size: int
    reach: int  # words; the training texts were seldom longer
    letters_mean: float
    letters_spread: float


@dataclass(frozen=True, eq=False)
class Page:
    """A batch of texts, as the fixations find them. Word n is in row n + 1."""

    keys: Tensor  # what attention looks at
    inputs: Tensor  # what a fixation on the word feeds in
    words: Ints  # how many each text has


class Eyettention(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, sizes = config, config.sizes
        self.moves = Moves(sizes.longest_jump)
        both, state = 2 * sizes.word_size, sizes.fixation_size
        self.word_layers = nn.ModuleList(
            BiLstm(both if n else config.context_size + 1, both) for n in range(sizes.word_layers)
        )
        self.position = nn.Embedding(config.reach + 2, config.embedding_size)
        nn.init.normal_(self.position.weight, std=0.02)  # as small as a Transformer's embeddings
        self.norm = nn.LayerNorm(config.embedding_size)
        self.fixation_layers = nn.ModuleList(
            nn.LSTM(state if n else config.embedding_size, state, batch_first=True)
            for n in range(sizes.fixation_layers)
        )
        self.query = nn.Linear(state, both + 1)
        widths = (both + 1 + state, *sizes.head)
        self.head = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], len(self.moves))
        self.input_dropout = nn.Dropout(sizes.input_dropout)
        self.dropout = nn.Dropout(sizes.dropout)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def tensor(self, values: Ints) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def page(self, texts: Sequence[Encoded]) -> Page:
        config = self.config
        states, alone, letters = (
            pad_sequence([getattr(text, name) for text in texts], batch_first=True).to(self.device)
            for name in ("in_context", "alone", "letters")
        )
        rows = torch.tensor([len(text) for text in texts])
        places = torch.arange(states.shape[1], device=self.device)
        mask = places < rows.to(self.device)[:, None]
        letters = ((letters - config.letters_mean) / config.letters_spread)[..., None]
        # The paper adds length only afterwards, where attention blurs that of the next words.
        states = torch.cat([self.input_dropout(states), letters], dim=-1)
        for number, layer in enumerate(self.word_layers):
            after = layer(self.dropout(states) if number else states, mask)
            states = after + states if number >= _FIRST_RESIDUAL else after
        inputs = self.norm(alone + self.position(places.clamp(max=config.reach + 1)))
        return Page(torch.cat([states, letters], dim=-1), inputs, rows.numpy() - 2)

    def follow(
        self, page: Page, text: Ints, at: Ints, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """The state after each fixation of `at` (scanpaths, steps), which lie on `text`."""
        states = self.input_dropout(self._rows(page.inputs, text[:, None], at))
        kept = []
        for number, layer in enumerate(self.fixation_layers):
            before = self.dropout(states) if number else states
            after, own = layer(before, memory[number] if memory else None)
            states = after + states if number >= _FIRST_RESIDUAL else after
            kept.append(own)
        return states, kept

    def decide(self, page: Page, text: Ints, at: Ints, states: Tensor) -> Tensor:
        """(steps, moves): the log-probability of each next move, with all steps in one row."""
        around = at[:, None] + np.arange(-1, 2)
        keys = self._rows(page.keys, text[:, None], around.clip(min=-1))
        scores = (keys * self.query(states)[:, None]).sum(dim=-1)
        context = weighted_sum(masked_softmax(scores, self.tensor(around) >= -1), keys)
        hidden = torch.cat([context, states], dim=-1)
        for layer in self.head:
            hidden = layer(self.dropout(hidden)).relu()
        impossible = self.tensor(self.moves.targets(at, page.words[text])) == 0
        logits: Tensor = self.output(hidden).masked_fill(impossible, -torch.inf)
        return logits.log_softmax(dim=-1)

    def _rows(self, table: Tensor, text: Ints, word: Ints) -> Tensor:
        """As an embedding, whose gradient adds up in a fixed order, unlike that of indexing."""
        places = self.tensor(text * table.shape[1] + word + 1)
        return nn.functional.embedding(places, table.flatten(0, 1))
