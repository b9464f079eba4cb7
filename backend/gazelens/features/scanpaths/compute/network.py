"""Eyettention (Deng et al. 2023), in the variant without durations and landing positions.

One stack of LSTMs encodes the words, and another the fixations so far. The second attends to the
first around the fixated word, and a dense head gives the next move.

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
from gazelens.features.scanpaths.compute.encoder import WordVectors
from gazelens.features.scanpaths.compute.moves import Moves
from gazelens.features.scanpaths.compute.presets import Sizes

LstmStates = list[tuple[Tensor, Tensor]]  # each fixation layer's hidden and cell state
_FIRST_RESIDUAL_LAYER = 2  # counted from 0


@dataclass(frozen=True)
class Config:
    """All that it takes to build the network again."""

    sizes: Sizes
    context_size: int  # of the encoder's last layer
    embedding_size: int  # of its input embeddings
    reach: int  # the words of a long training text (99th percentile); later ones share a position
    letters_mean: float  # of the training words' lengths, in characters
    letters_spread: float  # their standard deviation


@dataclass(frozen=True, eq=False)
class WordStates:
    """A batch of encoded texts. Tensors are (texts, rows, dimensions), with word n in row n + 1."""

    keys: Tensor  # what attention looks at
    inputs: Tensor  # what a fixation on the word feeds into the fixation layers
    word_counts: Ints  # (texts,)


class Eyettention(nn.Module):
    """Use `encode_words`, `encode_fixations` and `move_log_probabilities`, in this order."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config, sizes = config, config.sizes
        self.moves = Moves(sizes.longest_jump)
        word_size, state_size = 2 * sizes.word_size, sizes.fixation_size
        key_size = word_size + 1  # with the word's length
        self.word_layers = nn.ModuleList(
            BiLstm(word_size if depth else config.context_size + 1, word_size)
            for depth in range(sizes.word_layers)
        )
        self.position = nn.Embedding(config.reach + 2, config.embedding_size)
        nn.init.normal_(self.position.weight, std=0.02)  # as small as a Transformer's embeddings
        self.norm = nn.LayerNorm(config.embedding_size)
        self.fixation_layers = nn.ModuleList(
            nn.LSTM(state_size if depth else config.embedding_size, state_size, batch_first=True)
            for depth in range(sizes.fixation_layers)
        )
        self.query = nn.Linear(state_size, key_size)
        widths = (key_size + state_size, *sizes.head)
        self.head = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.output = nn.Linear(widths[-1], len(self.moves))
        self.input_dropout = nn.Dropout(sizes.input_dropout)
        self.dropout = nn.Dropout(sizes.dropout)

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def tensor(self, values: Ints) -> Tensor:
        """On the network's device."""
        return torch.as_tensor(values, device=self.device)

    def encode_words(self, texts: Sequence[WordVectors]) -> WordStates:
        """What all scanpaths on these texts share."""
        config = self.config
        contextual = self._pad([text.contextual for text in texts])
        embeddings = self._pad([text.embeddings for text in texts])
        lengths = self._pad([text.lengths for text in texts])
        lengths = ((lengths - config.letters_mean) / config.letters_spread)[..., None]
        row_counts = torch.tensor([len(text) for text in texts])
        rows = torch.arange(contextual.shape[1], device=self.device)
        mask = rows < row_counts.to(self.device)[:, None]
        # The paper adds length only afterwards, where attention blurs that of the next words.
        states = torch.cat([self.input_dropout(contextual), lengths], dim=-1)
        for depth, layer in enumerate(self.word_layers):
            outputs = layer(self.dropout(states) if depth else states, mask)
            states = outputs + states if depth >= _FIRST_RESIDUAL_LAYER else outputs
        inputs = self.norm(embeddings + self.position(rows.clamp(max=config.reach + 1)))
        return WordStates(torch.cat([states, lengths], dim=-1), inputs, row_counts.numpy() - 2)

    def encode_fixations(
        self, words: WordStates, texts: Ints, positions: Ints, previous: LstmStates | None = None
    ) -> tuple[Tensor, LstmStates]:
        """(scanpaths, steps, dimensions): the state after each fixation; and the LSTMs' states.

        `positions` is (scanpaths, steps), and `texts` has each scanpath's text in `words`. Given
        the LSTMs' `previous` states, the scanpaths go on from there.
        """
        states = self.input_dropout(self._look_up(words.inputs, texts[:, None], positions))
        lstm_states = []
        for depth, layer in enumerate(self.fixation_layers):
            inputs = self.dropout(states) if depth else states
            outputs, lstm_state = layer(inputs, previous[depth] if previous else None)
            states = outputs + states if depth >= _FIRST_RESIDUAL_LAYER else outputs
            lstm_states.append(lstm_state)
        return states, lstm_states

    def move_log_probabilities(
        self, words: WordStates, texts: Ints, positions: Ints, states: Tensor
    ) -> Tensor:
        """(steps, moves): of each next move, in nats, and minus infinity for an impossible one.

        The steps of all scanpaths are on one axis: `texts` and `positions` are (steps,), and
        `states` is (steps, dimensions). Attention covers the fixated word and its two neighbours.
        """
        window = positions[:, None] + np.arange(-1, 2)
        keys = self._look_up(words.keys, texts[:, None], window.clip(min=-1))
        scores = (keys * self.query(states)[:, None]).sum(dim=-1)
        context = weighted_sum(masked_softmax(scores, self.tensor(window) >= -1), keys)
        hidden = torch.cat([context, states], dim=-1)
        for layer in self.head:
            hidden = layer(self.dropout(hidden)).relu()
        targets = self.tensor(self.moves.target_counts(positions, words.word_counts[texts]))
        logits: Tensor = self.output(hidden).masked_fill(targets == 0, -torch.inf)
        return logits.log_softmax(dim=-1)

    def _pad(self, rows: list[Tensor]) -> Tensor:
        return pad_sequence(rows, batch_first=True).to(self.device)

    def _look_up(self, table: Tensor, texts: Ints, positions: Ints) -> Tensor:
        """As an embedding, whose gradient adds up in a fixed order, unlike that of indexing."""
        rows = self.tensor(texts * table.shape[1] + positions + 1)
        return nn.functional.embedding(rows, table.flatten(0, 1))
