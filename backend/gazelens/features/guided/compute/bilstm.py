"""A new word-and-character biLSTM, with a vocabulary made from any word vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers
from torch import Tensor

from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.model import Model
from gazelens.attribution.networks.base import NetworkConfig
from gazelens.attribution.networks.spelling import ENCODER, MAX_LETTERS, SpellingLstmClassifier
from gazelens.features.guided.compute.presets import Sizes
from gazelens.training.recipes import Recipe
from gazelens.training.vectors import WordVectors

_PAD, _UNKNOWN = "[PAD]", "[UNK]"
_CONTINUATION = "##"  # WordPiece's prefix for a token that continues a word


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The biLSTM's tokens: padding, unknown, whole words, and letters that continue a word."""

    tokenizer: Any
    table: Tensor  # (tokens, dimensions): the pretrained vectors; 0 unless it is a whole word
    letters: Tensor  # (tokens, MAX_LETTERS): each token's spelling, from 1 and padded with 0
    continues: Tensor  # (tokens,): whether it is a letter that continues a word

    @classmethod
    def of(cls, vectors: WordVectors, texts: Iterable[str]) -> "Vocabulary":
        """The words of the vectors and of the texts, in lower case as in Barrett (2018).

        A word that the vectors know only in pieces gets the mean of those.
        """
        normalizer = normalizers.BertNormalizer(lowercase=True, strip_accents=False)
        splitter = pre_tokenizers.BertPreTokenizer()
        seen = {
            word
            for text in (*texts, *_alphabetic_tokens(vectors))
            for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
        }
        alphabet = sorted({letter for word in seen for letter in word})
        words = sorted(seen.union(alphabet))
        tokens = [_PAD, _UNKNOWN, *words, *(_CONTINUATION + letter for letter in alphabet)]
        ids = {token: index for index, token in enumerate(tokens)}
        backend = Tokenizer(models.WordPiece(ids, unk_token=_UNKNOWN))
        backend.normalizer, backend.pre_tokenizer = normalizer, splitter
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=backend, pad_token=_PAD, unk_token=_UNKNOWN
        )
        # A byte-level tokenizer knows a word by the space before it.
        spaced = [f" {word}" for word in words]
        pieces = vectors.tokenizer(spaced, add_special_tokens=False, verbose=False)["input_ids"]
        return cls(
            tokenizer,
            table=_mean_vectors(vectors.table, [[], [], *pieces, *([] for _ in alphabet)]),
            letters=_spelled(["", "", *words, *alphabet], alphabet),
            continues=torch.arange(len(tokens)) >= len(tokens) - len(alphabet),
        )


def _alphabetic_tokens(vectors: WordVectors) -> list[str]:
    tokenizer = vectors.tokenizer.backend_tokenizer
    tokens = (tokenizer.decode([index]).strip() for index in range(tokenizer.get_vocab_size()))
    return [token for token in tokens if token.isalpha()]


def _mean_vectors(table: Tensor, bags: Sequence[Sequence[int]]) -> Tensor:
    """(bags, dimensions): the mean of each bag's rows of the table, or 0 for an empty bag."""
    offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
    rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long)
    return torch.nn.functional.embedding_bag(rows, table, offsets, mode="mean")


def _spelled(words: Sequence[str], alphabet: Sequence[str]) -> Tensor:
    codes = {letter: code for code, letter in enumerate(alphabet, 1)}
    rows = [[codes[letter] for letter in word[:MAX_LETTERS]] for word in words]
    return torch.tensor([row + [0] * (MAX_LETTERS - len(row)) for row in rows])


def new_bilstm(
    labels: Sequence[str],
    vocabulary: Vocabulary,
    recipe: Recipe,
    sizes: Sizes,
    device: torch.device,
) -> Model:
    """An untrained classifier as in Barrett (2018, chapter 9), from torch's global random state."""
    config = NetworkConfig(
        "classification",
        ENCODER,
        attention=True,
        vocab_size=len(vocabulary.table),
        embedding_size=vocabulary.table.shape[1],
        hidden_size=recipe.hidden_size,
        dropout=recipe.dropout,
        id2label={str(index): label for index, label in enumerate(labels)},
        alphabet=int(vocabulary.continues.sum()),
        letter_size=sizes.letter_size,
        state_size=sizes.state_size,
        attention_size=sizes.attention_size,
    )
    network = SpellingLstmClassifier(config)
    embedding = {
        "weight": vocabulary.table,
        "letters": vocabulary.letters,
        "continues": vocabulary.continues,
    }
    network.embedding.load_state_dict(embedding, strict=False)
    card = ModelCard("bilstm", "", "classification", tuple(labels), None, "pooled")
    model = Model(card, network.to(device), vocabulary.tokenizer)
    network.requires_grad_(True).embedding.weight.requires_grad_(sizes.tunes_words)
    return model
