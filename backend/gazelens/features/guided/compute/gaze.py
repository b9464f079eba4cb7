"""A gaze corpus in two parts: one that guides attention, and one that it is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.errors import GazelensError
from gazelens.features.guided.compute.presets import Guidance
from gazelens.ragged import Rows
from gazelens.saliency.metrics.likeness import Pair
from gazelens.text.baselines import BASELINES
from gazelens.text.words import Item, Text, fingerprint
from gazelens.training.examples import split_by_text
from gazelens.training.passages import passages
from gazelens.wording import count

_MIN_TEXTS, _MIN_HELD_OUT_TEXTS, _HELD_OUT_SHARE = 10, 5, 0.25
_PASSAGE_WORDS = 60  # paragraphs guide in pieces, so that they weigh about as sentences do


@dataclass(frozen=True, eq=False)
class Gaze:
    """Items with a mean gaze value for each word, or NaN."""

    items: Sequence[Item]
    values: Sequence[Floats]
    language: str

    @classmethod
    def of(cls, items: Sequence[Item], values: Sequence[Floats], language: str) -> "Gaze":
        """Those of the items that have gaze on any word."""
        with_gaze = [index for index, gaze in enumerate(values) if not np.isnan(gaze).all()]
        return cls(items, values, language)._subset(with_gaze)

    def _subset(self, indices: Sequence[int]) -> "Gaze":
        items = [self.items[index] for index in indices]
        return Gaze(items, [self.values[index] for index in indices], self.language)

    @property
    def texts(self) -> Ints:
        """(items,): the number of each item's text."""
        fingerprints = [fingerprint(item.text.content) for item in self.items]
        return np.unique(fingerprints, return_inverse=True)[1]

    @property
    def text_count(self) -> int:
        return len(set(self.texts.tolist()))

    def split(self, corpus_name: str) -> tuple["Gaze", "Gaze"]:
        """The guiding part and the held-out one, which share no text. No seed enters."""
        texts = self.text_count
        if texts < _MIN_TEXTS:
            raise GazelensError(
                f"{corpus_name} has gaze on {count(texts, 'text')}, and guidance needs "
                f"{_MIN_TEXTS}, so that some can be held out. Choose another corpus, such as "
                "zuco-sentiment."
            )
        held_out_share = max(_HELD_OUT_SHARE, _MIN_HELD_OUT_TEXTS / texts)
        splits = split_by_text(self.items, dev=0, test=held_out_share)
        guiding = [index for index, split in enumerate(splits) if split == "train"]
        held_out = [index for index, split in enumerate(splits) if split == "test"]
        return self._subset(guiding), self._subset(held_out)

    def baseline(self, name: str) -> list[Floats]:
        """For each item, the values of one of `BASELINES` on its words."""
        return [BASELINES[name].values(item.text, self.language, 0) for item in self.items]

    def targets(self, guidance: Guidance) -> list[tuple[Text, Floats]]:
        """Passages with a target for each word's attention, min-max scaled over all words.

        A word without gaze has NaN, also under frequency, so that both guide on the same words.
        """
        if guidance == "none":
            return []
        signal = self.values if guidance == "gaze" else self.baseline("frequency")
        signal = [
            np.where(np.isnan(gaze), np.nan, values)
            for gaze, values in zip(self.values, signal, strict=True)
        ]
        all_values = np.concatenate(signal)
        low, high = np.fmin.reduce(all_values), np.fmax.reduce(all_values)
        if not high > low:
            raise GazelensError(
                f"The {guidance} is the same on all words of the gaze corpus, or unknown for its "
                "language, so it cannot guide. Choose another measure or corpus."
            )
        targets = []
        for item, values in zip(self.items, signal, strict=True):
            for first, passage in passages(item.text, _PASSAGE_WORDS):
                scaled = (values[first : first + len(passage)] - low) / (high - low)
                if not np.isnan(scaled).all():
                    targets.append((passage, scaled))
        return targets

    def likeness(self, maps: Sequence[Floats]) -> dict[str, Floats]:
        """(items,): the correlation of each item's map with its gaze, as the views compute it.

        It is under "spearman", and with word length and frequency held fixed under "partial".
        """
        rows = Rows(np.array([len(item.text) for item in self.items]))
        pair = Pair(rows, np.concatenate(maps), np.concatenate(self.values))
        controls = [np.concatenate(self.baseline(name)) for name in ("length", "frequency")]
        return {"spearman": pair.spearman().values, "partial": pair.partial(controls).values}
