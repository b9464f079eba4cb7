"""Training Eyettention on people's scanpaths. The frozen encoder has read each text once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.models.model import Progress, no_progress
from gazelens.features.scanpaths.compute.encoder import Encoded, WordEncoder
from gazelens.features.scanpaths.compute.examples import ReadText
from gazelens.features.scanpaths.compute.network import Config, Eyettention
from gazelens.features.scanpaths.compute.presets import Sizes
from gazelens.training.loop import Loop
from gazelens.training.recipes import Recipe

_MOVES_AT_ONCE = 50_000
_TEXTS_SCORED_AT_ONCE = 16
_READERS_TOGETHER = 8  # more scanpaths of one text in a step would leave too few texts in it


@dataclass(frozen=True, eq=False)
class _Case:
    read: ReadText
    encoded: Encoded

    @property
    def moves(self) -> int:
        return self.read.fixations + len(self.read.paths)

    @property
    def tokens(self) -> int:
        return len(self.read.paths) * (1 + max(map(len, self.read.paths)))


def new_network(sizes: Sizes, encoder: WordEncoder, train: Sequence[ReadText]) -> Eyettention:
    letters = np.concatenate([np.diff(each.text.spans)[:, 0] for each in train])
    lengths = [len(each.text) for each in train]
    reach = math.ceil(np.percentile(lengths, 99))
    spread = float(letters.std()) or 1.0
    config = Config(sizes, *encoder.sizes, reach, float(letters.mean()), spread)
    return Eyettention(config).to(encoder.model.device)


class ScanpathTraining(Loop[_Case]):
    """Scores are log2 probabilities per move. A scanpath has a move per fixation, and its stop."""

    def __init__(
        self,
        network: Eyettention,
        splits: Mapping[str, Sequence[ReadText]],
        encoded: Mapping[str, Encoded],  # by text key
        recipe: Recipe,
        seed: int,
    ) -> None:
        self.eyettention, self._encoded, self._dev = network, encoded, splits["dev"]
        cases = [
            _Case(ReadText(each.text, each.paths[first::groups]), encoded[each.text.key])
            for each in splits["train"]
            for groups in [math.ceil(len(each.paths) / _READERS_TOGETHER)]
            for first in range(groups)
        ]
        paths = sum(len(case.read.paths) for case in cases)
        recipe = replace(recipe, batch=max(1, round(recipe.batch * len(cases) / paths)))
        # Batches hold texts of like length. Their own means would overweigh the short ones.
        self._usual_moves = recipe.batch * float(np.mean([case.moves for case in cases]))
        super().__init__(
            network, cases, recipe, seed, max_tokens=_MOVES_AT_ONCE, max_gradient_norm=10
        )

    def _train_step(self, batch: Sequence[_Case]) -> float:
        loss = self._update(batch, lambda part: -self._bits(part).sum() / self._usual_moves)
        return loss * self._usual_moves / sum(case.moves for case in batch)

    def _dev_score(self, progress: Progress) -> float:
        moves = sum(each.fixations + len(each.paths) for each in self._dev)
        return float(self.bits(self._dev, progress).sum() / moves)

    @torch.no_grad()
    def bits(self, texts: Sequence[ReadText], progress: Progress = no_progress) -> Floats:
        """Each text's summed log2 probability of its readers' moves."""
        self.network.eval()
        found = []
        for start in range(0, len(texts), _TEXTS_SCORED_AT_ONCE):
            some = texts[start : start + _TEXTS_SCORED_AT_ONCE]
            cases = [_Case(each, self._encoded[each.text.key]) for each in some]
            parts = self._bits(cases).cpu().double().split([case.moves for case in cases])
            found += [float(part.sum()) for part in parts]
            progress(len(found) / len(texts))
        return np.array(found)

    def _bits(self, cases: Sequence[_Case]) -> Tensor:
        """Of each move, given the true ones before it."""
        network = self.eyettention
        paths = [path for case in cases for path in case.read.paths]
        text = np.repeat(np.arange(len(cases)), [len(case.read.paths) for case in cases])
        lengths = np.array([len(path) + 1 for path in paths])
        real = np.arange(lengths.max()) < lengths[:, None]
        at = np.full(real.shape, -1)
        at[real] = np.concatenate([np.append(-1, path) for path in paths])
        made = np.concatenate([network.moves.of(path) for path in paths])
        page = network.page([case.encoded for case in cases])
        states = network.follow(page, text, at)[0].flatten(0, 1)
        states = states.index_select(0, network.tensor(np.flatnonzero(real)))
        text, places = np.repeat(text, lengths), at[real]
        chances = network.decide(page, text, places, states)
        landings = network.moves.targets(places, page.words[text])[np.arange(len(made)), made]
        own = chances.gather(1, network.tensor(made)[:, None])[:, 0]
        return (own - network.tensor(landings).log()) / math.log(2)
