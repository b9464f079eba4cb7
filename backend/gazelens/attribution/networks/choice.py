"""A hierarchical LSTM or CNN for multiple choice, after Blohm et al. (2018).

Each word of the text is compared with the question and with one option. Words are encoded and
pooled into sentences, and those into the option's score, by attention or by the mean. The
attention reported for a word is its weight in its sentence times that sentence's weight.
"""

import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import Network, NetworkConfig, NetworkOutput, SegmentBatch
from gazelens.attribution.networks.layers import (
    BiLstm,
    Convolutions,
    best_match,
    masked_softmax,
    weighted_sum,
)
from gazelens.attribution.scores import Segment


class NetworkForMultipleChoice(Network):
    """Gives one logit for a text with a question and one of its options."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        size = config.hidden_size

        def encoder() -> nn.Module:
            if config.encoder == "lstm":
                return BiLstm(size, size)
            return Convolutions(size, size // 2, (1, 5))

        # Embeddings enter only through a gate of one number, or the training texts are memorised.
        self.gate = nn.Linear(config.embedding_size, 1)
        self.compare = nn.Linear(7, size)
        self.words, self.sentences = encoder(), encoder()
        self.word_query = nn.Linear(size, 1, bias=False) if config.attention else None
        self.sentence_query = nn.Linear(size, 1, bias=False) if config.attention else None
        self.head = nn.Sequential(nn.Linear(size + 3, size), nn.Tanh(), nn.Linear(size, 1))

    def forward_embedded(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> NetworkOutput:
        text, question, option = (
            SegmentBatch.of(vectors, segments, s)
            for s in (Segment.TEXT, Segment.QUESTION, Segment.CHOICE)
        )
        question_match, option_match = best_match(text, question), best_match(text, option)
        matches = torch.cat(
            [question_match**2, option_match**2, (option_match - question_match).relu()], dim=-1
        )
        gate = self.gate(text.vectors).sigmoid()
        compared = self.compare(4 * torch.cat([matches, matches * gate, gate], dim=-1))
        words = self.words(self.dropout(compared.relu()), text.mask)

        ends = torch.isin(ids.gather(1, text.positions), ids.new_tensor(self.config.sentence_ends))
        sentence = (ends.cumsum(dim=1) - ends.long()) * text.mask
        numbers = torch.arange(int(sentence.max()) + 1, device=ids.device)
        # (batch, sentences, tokens)
        in_sentence = (sentence[:, None] == numbers[:, None]) & text.mask[:, None]
        sentence_mask = in_sentence.any(dim=-1)
        word_weights = masked_softmax(_relevance(self.word_query, words)[:, None], in_sentence)
        sentences = self.sentences(word_weights @ words, sentence_mask)
        sentence_weights = masked_softmax(_relevance(self.sentence_query, sentences), sentence_mask)
        summary = weighted_sum(sentence_weights, sentences)
        weights = weighted_sum(sentence_weights, word_weights) if self.config.attention else None
        features = torch.cat([self.dropout(summary), self._coverage(option, text, question)], -1)
        return NetworkOutput(self.head(features), attentions=text.as_attentions(weights))

    def _coverage(self, option: SegmentBatch, text: SegmentBatch, question: SegmentBatch) -> Tensor:
        """How much of the option is in the text, how much in the question, and its length."""
        shares = masked_softmax(self.gate(option.vectors)[..., 0], option.mask)
        matches = torch.cat([best_match(option, text), best_match(option, question)], dim=-1)
        length = option.mask.sum(dim=1, keepdim=True).log()
        return torch.cat([4 * weighted_sum(shares, matches**2), length], dim=-1)


def _relevance(query: nn.Linear | None, states: Tensor) -> Tensor:
    """(batch, positions): attention scores, or zeros (and so a plain mean) without a query."""
    return states.new_zeros(states.shape[:2]) if query is None else query(states)[..., 0]
