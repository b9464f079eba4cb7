"""What all readers share. They take and give what a model of Transformers does."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from transformers.utils.generic import ModelOutput

from gazelens.attribution.scores import Segment


@dataclass
class NetworkConfig:
    task: str
    encoder: str  # lstm, cnn or spelling-lstm
    attention: bool
    vocab_size: int
    embedding_size: int
    hidden_size: int  # of an LSTM, or of each width of a CNN
    dropout: float = 0.0
    blocks: int = 1  # of a QANet's model encoder
    id2label: dict[str, str] = field(default_factory=dict)
    sentence_ends: list[int] = field(default_factory=list)  # token ids
    pad_token_id: int = 0
    max_position_embeddings: int = 2048
    # Of a reader that spells:
    alphabet: int = 0
    letter_size: int = 0
    state_size: int = 0
    attention_size: int = 0


@dataclass
class ReaderOutput(ModelOutput):
    logits: Tensor | None = None
    start_logits: Tensor | None = None
    end_logits: Tensor | None = None
    attentions: tuple[Tensor] | None = None
    gates: Tensor | None = None  # (batch, tokens): attention before it is scaled to sum to 1


@dataclass(frozen=True, eq=False)
class Part:
    """The tokens of one segment, moved to the left of a batch of their own."""

    vectors: Tensor
    mask: Tensor
    places: Tensor  # in the whole input
    whole: int

    @classmethod
    def of(cls, vectors: Tensor, segments: Tensor, segment: Segment) -> "Part":
        """An empty segment reads as one vector of zeros."""
        own = segments == segment
        places = (~own).to(torch.int8).argsort(dim=1, stable=True)
        places = places[:, : max(1, int(own.sum(dim=1).max()))]
        mask = own.gather(1, places)
        picked = vectors[torch.arange(len(places))[:, None], places] * mask[..., None]
        return cls(picked, mask | (torch.arange(mask.shape[1]) == 0).to(mask), places, own.shape[1])

    def put_back(self, values: Tensor, elsewhere: float) -> Tensor:
        whole = values.new_full((len(values), self.whole), elsewhere)
        return whole.scatter(1, self.places, values.masked_fill(~self.mask, elsewhere))

    def as_attentions(self, weights: Tensor | None) -> tuple[Tensor] | None:
        """One layer with one head, in which every token has the one query's weights."""
        if weights is None:
            return None
        return (self.put_back(weights, 0)[:, None, None].expand(-1, 1, self.whole, -1),)


class Reader(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.embedding = nn.Embedding(config.vocab_size, config.embedding_size, config.pad_token_id)
        self.dropout = nn.Dropout(config.dropout)

    @property
    def device(self) -> torch.device:
        return self.embedding.weight.device

    @property
    def dtype(self) -> torch.dtype:
        return self.embedding.weight.dtype

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embedding

    def forward(self, input_ids: Tensor, segments: Tensor, **_: object) -> ReaderOutput:
        # cuDNN's LSTM has no backward pass in evaluation mode, which gradient methods need.
        with torch.backends.cudnn.flags(enabled=self.training):
            return self.read(self.embedding(input_ids), input_ids, segments)

    def read(self, vectors: Tensor, ids: Tensor, segments: Tensor) -> ReaderOutput:
        raise NotImplementedError
