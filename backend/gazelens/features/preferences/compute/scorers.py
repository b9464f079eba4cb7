"""Sentiment scorers that learn from a corpus: from its text alone, or also from scanpaths.

PLM-AS (Yang and Hollenstein 2023) reads an encoder's states in the order of the fixations with a
GRU, which starts from the state of the whole text. A fixated word gives all of its pieces.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from gazelens.arrays import Floats, Ints
from gazelens.attribution.models.hub import ModelLocation
from gazelens.attribution.models.loading import (
    explain_loading_errors,
    load_tokenizer,
    load_transformer,
)
from gazelens.attribution.models.model import Progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.loop import Case, Descent
from gazelens.features.preferences.compute.pairs import hold_out
from gazelens.features.preferences.compute.recipes import FOLDS, Scoring
from gazelens.text.align import owners
from gazelens.text.words import Text

Scanpaths = Sequence[Sequence[Ints]]  # for each text, for each reader, the fixated words
_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class _Encoded:
    ids: Tensor
    words: Ints  # of each token, or -1

    def tokens_along(self, scanpath: Ints) -> Tensor:
        """The first token alone stands for a scanpath that meets no other."""
        _, tokens = np.nonzero(scanpath[:, None] == self.words[None])
        return torch.from_numpy(tokens) if len(tokens) else torch.zeros(1, dtype=torch.long)


class Encoder:
    """The texts as a pretrained encoder sees them. A fixed one reads each text only once."""

    def __init__(
        self,
        found: ModelLocation,
        texts: Sequence[Text],
        recipe: Scoring,
        device: torch.device,
        progress: Progress,
    ) -> None:
        self.recipe, self.device = recipe, device
        with explain_loading_errors(found.name, found.folder, device):
            tokenizer = load_tokenizer(found.name, found.source)
            self.network, missing = load_transformer(None, found.source)
        if lacking := [name for name in missing if "pooler" not in name]:
            raise GazelensError(f"{found.name} lacks weights such as {lacking[0]}. Choose another.")
        limit = min(tokenizer.model_max_length, 512)
        self.texts = []
        for text in texts:
            own = tokenizer(
                text.content, truncation=True, max_length=limit, return_offsets_mapping=True
            )
            words = owners(np.array(own["offset_mapping"]).reshape(-1, 2), text.spans)
            self.texts.append(_Encoded(torch.tensor(own["input_ids"]), words))
        self._fixed: dict[int, Tensor] = {}
        if recipe.size:
            self._read_all(progress)

    def length(self, text: int) -> int:
        return len(self.texts[text].ids)

    @torch.no_grad()
    def _read_all(self, progress: Progress) -> None:
        self.network.to(self.device).eval()
        order = sorted(range(len(self.texts)), key=self.length)
        for start in range(0, len(order), _AT_ONCE):
            batch = order[start : start + _AT_ONCE]
            for text, states in zip(batch, self.states(self.network, batch), strict=True):
                self._fixed[text] = states[: self.length(text)].to("cpu", copy=True)
            progress(start / len(order))
        self.network.cpu()

    def mask(self, batch: Sequence[int]) -> Tensor:
        return pad_sequence([torch.ones(self.length(n)) for n in batch], True).to(self.device)

    def states(self, network: nn.Module | None, batch: Sequence[int]) -> Tensor:
        if network is None:
            return pad_sequence([self._fixed[n] for n in batch], True).to(self.device)
        ids = pad_sequence([self.texts[n].ids for n in batch], True).to(self.device)
        states: Tensor = network(ids, attention_mask=self.mask(batch).long()).last_hidden_state
        return states


class Scorer(nn.Module):
    """Without `scanpaths`, it has the text alone."""

    def __init__(self, encoder: Encoder, scanpaths: Scanpaths | None, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.encoder, self.scanpaths, self.seed = encoder, scanpaths, seed
        width, narrow = encoder.network.config.hidden_size, encoder.recipe.size
        self.body = None if narrow else copy.deepcopy(encoder.network).requires_grad_(True)
        self.project = nn.Linear(width, narrow) if narrow else nn.Identity()
        self.drop, size = nn.Dropout(0.1), narrow or width
        self.out = nn.Linear(size, 1)
        self.gru = None if scanpaths is None else nn.GRU(size, size, batch_first=True)
        self.to(encoder.device)

    def forward(self, batch: Sequence[int]) -> tuple[Tensor, Tensor]:
        """A logit for each scanpath, and the place of its text in the batch."""
        states = self.drop(self.project(self.encoder.states(self.body, batch)))
        whole, device = states[:, 0], states.device
        if self.body is None:  # a fixed encoder has not learned to sum up in its first token
            mask = self.encoder.mask(batch)[..., None]
            whole = (states * mask).sum(1) / mask.sum(1)
        if self.gru is None or self.scanpaths is None:
            return self.out(whole)[:, 0], torch.arange(len(batch), device=device)
        paths = [
            (place, self.encoder.texts[text].tokens_along(path))
            for place, text in enumerate(batch)
            for path in self.scanpaths[text]
        ]
        places = torch.tensor([place for place, _ in paths], device=device)
        tokens = pad_sequence([own for _, own in paths], True).to(device)
        read, _ = self.gru(states[places[:, None], tokens], whole[places][None].contiguous())
        last = read[range(len(paths)), [len(own) - 1 for _, own in paths]]
        return self.out(last)[:, 0], places

    def _readable(self, texts: Ints) -> list[int]:
        return [n for n in texts.tolist() if self.scanpaths is None or self.scanpaths[n]]

    def training_on(self, texts: Ints, gold: Ints, groups: Ints) -> Descent[int] | None:
        """None if hardly any of the texts has a scanpath."""

        def loss(batch: Sequence[int]) -> Tensor:
            logits, places = self(batch)
            wanted = torch.tensor(gold[list(batch)] > 0).to(logits)[places]
            return nn.functional.binary_cross_entropy_with_logits(logits, wanted)

        readable = np.array(self._readable(texts), dtype=int)
        splits = hold_out(readable, groups, self.seed)
        if len(set(gold[splits[0]])) < 2:
            return None
        cases, held_out = ([Case(n, self.encoder.length(n)) for n in s.tolist()] for s in splits)
        return Descent(self, loss, cases, held_out, self.encoder.recipe.schedule, self.seed)

    @torch.no_grad()
    def scores(self, texts: Ints) -> Floats:
        """For every text of the encoder: the mean logit of its scanpaths if asked for, else NaN."""
        self.eval()
        scores = np.full(len(self.encoder.texts), np.nan)
        order = sorted(self._readable(texts), key=self.encoder.length)
        for start in range(0, len(order), _AT_ONCE):
            batch = order[start : start + _AT_ONCE]
            logits, places = (own.cpu().numpy() for own in self(batch))
            scores[batch] = np.bincount(places, logits) / np.bincount(places)
        return scores


def folds(gold: Ints, groups: Ints, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """The texts to learn from, and those to rank. Every text is ranked once."""
    from sklearn.model_selection import StratifiedGroupKFold  # slow to import

    yield from StratifiedGroupKFold(FOLDS, shuffle=True, random_state=seed).split(
        gold, gold, groups
    )
