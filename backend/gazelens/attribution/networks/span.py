"""Span readers after BiDAF (Seo et al. 2017), with LSTMs, and QANet (Yu et al. 2018), with CNNs.

Neither has character embeddings. Both use BiDAF's attention, whose question-to-text weights are
the ones reported. Without attention, every word of the text meets the same summary of the question.
"""

import torch
from torch import Tensor, nn

from gazelens.attribution.networks.base import NetworkConfig, Part, Reader, ReaderOutput
from gazelens.attribution.networks.layers import (
    NEVER,
    BiLstm,
    QaNetBlock,
    best_match,
    masked_softmax,
    max_pool,
    weighted,
)
from gazelens.attribution.scores import Segment


class ReaderForQuestionAnswering(Reader):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        size, recurrent = config.hidden_size, config.encoder == "lstm"

        def encoder(convolutions: int) -> nn.Module:
            if recurrent:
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

    def _encoded(self, part: Part, match: Tensor) -> Tensor:
        words = self.dropout(self.project(part.vectors)) + self.match(match)
        encoded: Tensor = self.encode(words, part.mask)
        return encoded

    def read(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> ReaderOutput:
        text, question = (Part.of(vectors, segments, s) for s in (Segment.TEXT, Segment.QUESTION))
        match = best_match(text, question)
        h, u = self._encoded(text, match), self._encoded(question, best_match(question, text))
        if self.similarity is None:
            weights, salient = None, max_pool(h, text.mask)
            asked = max_pool(u, question.mask)[:, None].expand_as(h)
        else:
            alone = self.similarity(h)[..., :1] + self.similarity(u)[:, None, :, 1]
            pairs = alone + (h * self.product) @ u.transpose(1, 2)
            pairs = pairs.masked_fill(~question.mask[:, None], NEVER)
            asked = pairs.softmax(dim=-1) @ u
            weights = masked_softmax(pairs.amax(dim=-1), text.mask)
            salient = weighted(weights, h)
        fused = self.fuse(torch.cat([h, asked, h * asked, h * salient[:, None], match], dim=-1))
        modelled = fused = self.dropout(fused)
        for block in self.model:
            modelled = block(modelled, text.mask)
        start = self.start(torch.cat([fused, modelled], dim=-1))
        end = self.end(torch.cat([fused, self.ending(modelled, text.mask)], dim=-1))
        return ReaderOutput(
            start_logits=text.put_back(start[..., 0], NEVER),
            end_logits=text.put_back(end[..., 0], NEVER),
            attentions=text.as_attentions(weights),
        )
