"""The word-and-character biLSTM with attention of Barrett (2018, 9.2.1).

A word of its vocabulary is one token. Any other is its longest known beginning and then a token
for each further letter, so the token ids alone give every word's spelling.
"""

import numpy as np
import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import NetworkConfig, Part, Reader, ReaderOutput
from gazelens.attribution.networks.layers import BiLstm, weighted
from gazelens.attribution.scores import Segment

ENCODER = "spelling-lstm"
MOST_LETTERS = 20  # of a word; the rest is not read


class _Words(nn.Embedding):
    """A token's vector, and beside it the spelling of its whole word as an LSTM read it.

    Both are in the embedding, so that gradient methods see all that a word contributes.
    """

    letters: Tensor  # of each token, from 1, padded with 0
    continues: Tensor  # whether a token belongs to the word before it

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config.vocab_size, config.embedding_size, config.pad_token_id)
        self.register_buffer("letters", torch.zeros(config.vocab_size, MOST_LETTERS).int())
        self.register_buffer("continues", torch.zeros(config.vocab_size, dtype=torch.bool))
        self.alphabet = nn.Embedding(config.alphabet + 1, config.letter_size, 0)
        self.speller = BiLstm(config.letter_size, 2 * config.letter_size)

    def starts(self, ids: Tensor) -> Tensor:
        return ~self.continues[ids] | (torch.arange(ids.shape[1], device=ids.device) == 0)

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim == 1:  # each token by itself
            return torch.cat([self.forward(some[:, None])[:, 0] for some in input.split(4096)])
        word = self.starts(input).flatten().cumsum(0).cpu().numpy() - 1
        pieces = self.letters[input.flatten()].cpu().numpy()
        owner = word[np.nonzero(pieces)[0]]  # of each letter
        place = np.arange(len(owner)) - np.searchsorted(owner, owner)
        read = place < MOST_LETTERS
        spelled = np.zeros((word[-1] + 1, MOST_LETTERS), dtype=np.int32)
        spelled[owner[read], place[read]] = pieces[pieces > 0][read]
        whole = spelled.view(f"V{spelled.strides[0]}")[:, 0]
        _, first, same = np.unique(whole, return_index=True, return_inverse=True)
        vectors = self._spell(torch.as_tensor(spelled[first], device=input.device))
        own = torch.as_tensor(same[word], device=input.device).view_as(input)
        return torch.cat([super().forward(input), nn.functional.embedding(own, vectors)], dim=-1)

    def _spell(self, letters: Tensor) -> Tensor:
        lengths = (letters > 0).sum(dim=1).clamp(min=1)
        letters = letters[:, : int(lengths.max())]
        mask = torch.arange(letters.shape[1], device=letters.device) < lengths[:, None]
        with torch.backends.cudnn.flags(enabled=self.training):
            ahead, back = self.speller(self.alphabet(letters), mask).chunk(2, dim=-1)
        last = ahead.take_along_dim(lengths[:, None, None] - 1, dim=1)
        return torch.cat([last[:, 0], back[:, 0]], dim=-1)


class SpellingReaderForSequenceClassification(Reader):
    embedding: _Words

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.embedding = _Words(config)
        state, inner = config.state_size, config.attention_size
        self.lstm = BiLstm(config.embedding_size + 2 * config.letter_size, 2 * config.hidden_size)
        self.reduce = nn.Sequential(nn.Linear(2 * config.hidden_size, state), nn.Tanh())
        # The thesis divides scores by their sum, which only a sigmoid keeps above 0.
        self.gate = nn.Sequential(
            nn.Linear(state, inner), nn.Tanh(), nn.Linear(inner, 1), nn.Sigmoid()
        )
        self.head = nn.Sequential(
            nn.Linear(state, inner), nn.Tanh(), nn.Linear(inner, len(config.id2label))
        )

    def read(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> ReaderOutput:
        text = Part.of(vectors, segments, Segment.TEXT)
        word = (self.embedding.starts(ids.gather(1, text.places)) & text.mask).cumsum(dim=1) - 1
        pieces = torch.zeros_like(word).scatter_add(1, word, text.mask.long())
        is_word, share = pieces > 0, text.mask / pieces.gather(1, word)
        words = torch.zeros_like(text.vectors).scatter_add(
            1, word[..., None].expand_as(text.vectors), text.vectors * share[..., None]
        )
        states = self.reduce(self.dropout(self.lstm(self.dropout(words), is_word)))
        gates = self.gate(states)[..., 0] * is_word
        weights = gates / gates.sum(dim=1, keepdim=True).clamp(min=1e-12)
        return ReaderOutput(
            self.head(weighted(weights, states)),
            attentions=text.as_attentions(weights.gather(1, word) * share),
            gates=text.put_back(gates.gather(1, word) * share, 0),
        )
