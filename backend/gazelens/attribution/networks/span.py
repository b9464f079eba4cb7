"""Span models after BiDAF (Seo et al. 2017), with LSTMs, and QANet (Yu et al. 2018), with CNNs.

Neither has character embeddings. Both use BiDAF's attention, whose question-to-text weights are
the ones reported. Without attention, every word of the text meets the same summary of the question.
"""

import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import Network, NetworkConfig, NetworkOutput, SegmentBatch
from gazelens.attribution.networks.layers import (
    MASKED_LOGIT,
    BiLstm,
    QaNetBlock,
    best_match,
    masked_softmax,
    max_pool,
    weighted_sum,
)
from gazelens.attribution.scores import Segment


class NetworkForQuestionAnswering(Network):
    """Gives a start and an end logit for each token of the text."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        size, is_recurrent = config.hidden_size, config.encoder == "lstm"

        def encoder(convolutions: int) -> nn.Module:
            if is_recurrent:
                return BiLstm(size, size)
            return QaNetBlock(size, convolutions, config.attention, config.dropout / 2)

        self.project, self.match = nn.Linear(config.embedding_size, size), nn.Linear(1, size)
        self.encode = encoder(4)
        self.similarity = nn.Linear(size, 2, bias=False) if config.attention else None
        self.product = nn.Parameter(torch.full((size,), size**-0.5))
        self.fuse = nn.Linear(4 * size + 1, size)
        self.model = nn.ModuleList(encoder(2) for _ in range(config.blocks))
        self.ending = encoder(2)
        self.start, self.end = nn.Linear(2 * size, 1), nn.Linear(2 * size, 1)

    def _encoded(self, part: SegmentBatch, match: Tensor) -> Tensor:
        words = self.dropout(self.project(part.vectors)) + self.match(match)
        encoded: Tensor = self.encode(words, part.mask)
        return encoded

    def forward_embedded(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> NetworkOutput:
        text, question = (
            SegmentBatch.of(vectors, segments, s) for s in (Segment.TEXT, Segment.QUESTION)
        )
        match = best_match(text, question)
        context, query = (
            self._encoded(text, match),
            self._encoded(question, best_match(question, text)),
        )
        if self.similarity is None:
            weights, attended_context = None, max_pool(context, text.mask)
            attended_query = max_pool(query, question.mask)[:, None].expand_as(context)
        else:
            unary = self.similarity(context)[..., :1] + self.similarity(query)[:, None, :, 1]
            similarity = unary + (context * self.product) @ query.transpose(1, 2)
            similarity = similarity.masked_fill(~question.mask[:, None], MASKED_LOGIT)
            attended_query = similarity.softmax(dim=-1) @ query
            weights = masked_softmax(similarity.amax(dim=-1), text.mask)
            attended_context = weighted_sum(weights, context)
        fused = self.fuse(
            torch.cat(
                [
                    context,
                    attended_query,
                    context * attended_query,
                    context * attended_context[:, None],
                    match,
                ],
                dim=-1,
            )
        )
        modelled = fused = self.dropout(fused)
        for block in self.model:
            modelled = block(modelled, text.mask)
        start = self.start(torch.cat([fused, modelled], dim=-1))
        end = self.end(torch.cat([fused, self.ending(modelled, text.mask)], dim=-1))
        return NetworkOutput(
            start_logits=text.scatter_back(start[..., 0], MASKED_LOGIT),
            end_logits=text.scatter_back(end[..., 0], MASKED_LOGIT),
            attentions=text.as_attentions(weights),
        )
