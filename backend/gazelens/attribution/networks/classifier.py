"""The LSTM and CNN classifiers of Ikhwantri (2024, 3.5)."""

import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import Network, NetworkConfig, NetworkOutput, SegmentBatch
from gazelens.attribution.networks.layers import (
    Convolutions,
    masked_softmax,
    max_pool,
    weighted_sum,
)
from gazelens.attribution.scores import Segment

_KERNEL_WIDTHS = (1, 3, 5, 7)


class NetworkForSequenceClassification(Network):
    """Classifies by an LSTM's last state or a CNN's maximum over positions.

    With attention, that summary is the query of a dot product with the words' states.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        if config.encoder == "lstm":
            self.lstm = nn.LSTM(config.embedding_size, size, batch_first=True)
            with torch.no_grad():  # an open forget gate lets early words reach the last state
                self.lstm.get_parameter("bias_hh_l0")[size : 2 * size] += 1
        else:
            self.cnn = Convolutions(config.embedding_size, size, _KERNEL_WIDTHS)
            size *= len(_KERNEL_WIDTHS)
        self.query = nn.Linear(size, size) if config.attention else None
        self.head = nn.Linear(size, len(config.id2label))

    def forward_embedded(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> NetworkOutput:
        text = SegmentBatch.of(vectors, segments, Segment.TEXT)
        words, weights = self.dropout(text.vectors), None
        if self.config.encoder == "lstm":
            states = self.lstm(words)[0]
            summary = states[torch.arange(len(states)), text.mask.sum(dim=1) - 1]
        else:
            states = self.cnn(words, text.mask)
            summary = max_pool(states, text.mask)
        if self.query is not None:
            weights = masked_softmax((states @ self.query(summary)[..., None])[..., 0], text.mask)
            summary = weighted_sum(weights, states)
        logits = self.head(self.dropout(summary))
        return NetworkOutput(logits, attentions=text.as_attentions(weights))
