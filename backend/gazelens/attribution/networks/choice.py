"""A hierarchical reader for multiple choice, after Blohm et al. (2018).

Each word of the text is compared with the question and with one option. Words are encoded and
pooled into sentences, and those into the option's score, by attention or by the mean. The
attention reported for a word is its weight in its sentence times that sentence's weight.
"""

import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import NetworkConfig, Part, Reader, ReaderOutput
from gazelens.attribution.networks.layers import (
    BiLstm,
    Convolutions,
    best_match,
    masked_softmax,
    weighted,
)
from gazelens.attribution.scores import Segment


class ReaderForMultipleChoice(Reader):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        size = config.hidden_size

        def encoder() -> nn.Module:
            if config.encoder == "lstm":
                return BiLstm(size, size)
            return Convolutions(size, size // 2, (1, 5))

        # The words' own features pass a narrow gate, or the reader learns the stories by heart.
        self.gate = nn.Linear(config.embedding_size, 1)
        self.compare = nn.Linear(7, size)
        self.words, self.sentences = encoder(), encoder()
        self.word_query = nn.Linear(size, 1, bias=False) if config.attention else None
        self.sentence_query = nn.Linear(size, 1, bias=False) if config.attention else None
        self.head = nn.Sequential(nn.Linear(size + 3, size), nn.Tanh(), nn.Linear(size, 1))

    def read(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> ReaderOutput:
        text, question, option = (
            Part.of(vectors, segments, s) for s in (Segment.TEXT, Segment.QUESTION, Segment.CHOICE)
        )
        asked, offered = best_match(text, question), best_match(text, option)
        matches = torch.cat([asked**2, offered**2, (offered - asked).relu()], dim=-1)
        matters = self.gate(text.vectors).sigmoid()
        compared = self.compare(4 * torch.cat([matches, matches * matters, matters], dim=-1))
        words = self.words(self.dropout(compared.relu()), text.mask)

        ends = torch.isin(ids.gather(1, text.places), ids.new_tensor(self.config.sentence_ends))
        sentence = (ends.cumsum(dim=1) - ends.long()) * text.mask
        numbers = torch.arange(int(sentence.max()) + 1, device=ids.device)
        within = (sentence[:, None] == numbers[:, None]) & text.mask[:, None]
        exists = within.any(dim=-1)
        inner = masked_softmax(_relevance(self.word_query, words)[:, None], within)
        sentences = self.sentences(inner @ words, exists)
        outer = masked_softmax(_relevance(self.sentence_query, sentences), exists)
        summary = weighted(outer, sentences)
        weights = weighted(outer, inner) if self.config.attention else None
        features = torch.cat([self.dropout(summary), self._coverage(option, text, question)], -1)
        return ReaderOutput(self.head(features), attentions=text.as_attentions(weights))

    def _coverage(self, option: Part, text: Part, question: Part) -> Tensor:
        """How much of the option is in the text, how much in the question, and its length."""
        shares = masked_softmax(self.gate(option.vectors)[..., 0], option.mask)
        found = torch.cat([best_match(option, text), best_match(option, question)], dim=-1)
        length = option.mask.sum(dim=1, keepdim=True).log()
        return torch.cat([4 * weighted(shares, found**2), length], dim=-1)


def _relevance(query: nn.Linear | None, states: Tensor) -> Tensor:
    return states.new_zeros(states.shape[:2]) if query is None else query(states)[..., 0]
