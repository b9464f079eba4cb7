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

_PAD, _UNKNOWN, _FURTHER = "[PAD]", "[UNK]", "##"


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokenizer: Any
    table: Tensor
    letters: Tensor
    continues: Tensor

    @classmethod
    def of(cls, vectors: WordVectors, texts: Iterable[str]) -> "Vocabulary":
        """The vectors' own words and those of the texts, in lower case as in the thesis.

        A word that the vectors know only in pieces gets the mean of those.
        """
        normalizer = normalizers.BertNormalizer(lowercase=True, strip_accents=False)
        splitter = pre_tokenizers.BertPreTokenizer()
        source = vectors.tokenizer.backend_tokenizer
        listed = (source.decode([n]).strip() for n in range(source.get_vocab_size()))
        found = {
            word
            for text in (*texts, *filter(str.isalpha, listed))
            for word, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))
        }
        alphabet = sorted({letter for word in found for letter in word})
        words = sorted(found.union(alphabet))
        tokens = [_PAD, _UNKNOWN, *words, *(_FURTHER + letter for letter in alphabet)]
        numbers = {token: number for number, token in enumerate(tokens)}
        backend = Tokenizer(models.WordPiece(numbers, unk_token=_UNKNOWN))
        backend.normalizer, backend.pre_tokenizer = normalizer, splitter
        tokenizer = transformers.PreTrainedTokenizerFast(
            tokenizer_object=backend, pad_token=_PAD, unk_token=_UNKNOWN
        )
        # A byte-level tokenizer knows a word by the space before it.
        spaced = [f" {word}" for word in words]
        pieces = vectors.tokenizer(spaced, add_special_tokens=False, verbose=False)["input_ids"]
        bags: list[list[int]] = [[], [], *pieces, *([] for _ in alphabet)]
        offsets = torch.tensor([0, *map(len, bags[:-1])]).cumsum(0)
        flat = torch.tensor([piece for bag in bags for piece in bag], dtype=torch.long)
        table = torch.nn.functional.embedding_bag(flat, vectors.table, offsets, mode="mean")
        codes = {letter: code for code, letter in enumerate(alphabet, 1)}
        spellings = (each[:MAX_LETTERS] for each in ("", "", *words, *alphabet))
        letters = [[*map(codes.get, each), *[0] * (MAX_LETTERS - len(each))] for each in spellings]
        continues = torch.arange(len(tokens)) >= len(tokens) - len(alphabet)
        return cls(tokenizer, table, torch.tensor(letters), continues)


def new_bilstm(
    labels: Sequence[str], words: Vocabulary, recipe: Recipe, sizes: Sizes, device: torch.device
) -> Model:
    config = NetworkConfig(
        "classification",
        ENCODER,
        attention=True,
        vocab_size=len(words.table),
        embedding_size=words.table.shape[1],
        hidden_size=recipe.hidden_size,
        dropout=recipe.dropout,
        id2label={str(index): label for index, label in enumerate(labels)},
        alphabet=int(words.continues.sum()),
        letter_size=sizes.letter_size,
        state_size=sizes.state_size,
        attention_size=sizes.attention_size,
    )
    reader = SpellingLstmClassifier(config)
    given = {"weight": words.table, "letters": words.letters, "continues": words.continues}
    reader.embedding.load_state_dict(given, strict=False)
    card = ModelCard("bilstm", "", "classification", tuple(labels), None, "pooled")
    model = Model(card, reader.to(device), words.tokenizer)
    reader.requires_grad_(True).embedding.weight.requires_grad_(sizes.tunes_words)
    return model
