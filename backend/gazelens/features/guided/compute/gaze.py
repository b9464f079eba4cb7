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

_FEWEST_TEXTS, _FEWEST_HELD_OUT, _HELD_OUT = 10, 5, 0.25
_PASSAGE = 60  # words; paragraphs guide in pieces, so that they weigh about as sentences do


@dataclass(frozen=True, eq=False)
class Gaze:
    """Items with a mean gaze value for each word, or NaN."""

    items: Sequence[Item]
    values: Sequence[Floats]
    language: str

    @classmethod
    def of(cls, items: Sequence[Item], values: Sequence[Floats], language: str) -> "Gaze":
        read = [number for number, own in enumerate(values) if not np.isnan(own).all()]
        return cls(items, values, language).only(read)

    def only(self, numbers: Sequence[int]) -> "Gaze":
        items, values = [self.items[n] for n in numbers], [self.values[n] for n in numbers]
        return Gaze(items, values, self.language)

    @property
    def texts(self) -> Ints:
        """The number of each item's text."""
        return np.unique([fingerprint(i.text.content) for i in self.items], return_inverse=True)[1]

    @property
    def text_count(self) -> int:
        return len(set(self.texts.tolist()))

    def split(self, name: str) -> tuple["Gaze", "Gaze"]:
        """The guiding part and the held-out one. No seed enters."""
        if (texts := self.text_count) < _FEWEST_TEXTS:
            raise GazelensError(
                f"{name} has gaze on {count(texts, 'text')}, and guidance needs {_FEWEST_TEXTS}, "
                "so that some can be held out. Choose another corpus, such as zuco-sentiment."
            )
        splits = split_by_text(self.items, 0, max(_HELD_OUT, _FEWEST_HELD_OUT / texts))
        guiding, held_out = (
            self.only([number for number, own in enumerate(splits) if own == split])
            for split in ("train", "test")
        )
        return guiding, held_out

    def baseline(self, name: str) -> list[Floats]:
        return [BASELINES[name].values(item.text, self.language, 0) for item in self.items]

    def targets(self, guidance: Guidance) -> list[tuple[Text, Floats]]:
        """Min-max scaled over all words. Frequency guides on just the words that have gaze."""
        if guidance == "none":
            return []
        signal = self.values if guidance == "gaze" else self.baseline("frequency")
        known = [np.where(np.isnan(a), np.nan, b) for a, b in zip(self.values, signal, strict=True)]
        every = np.concatenate(known)
        low, high = np.fmin.reduce(every), np.fmax.reduce(every)
        if not high > low:
            raise GazelensError(
                f"The {guidance} is the same on all words of the gaze corpus, or unknown for its "
                "language, so it cannot guide. Choose another measure or corpus."
            )
        return [
            (passage, own)
            for item, values in zip(self.items, known, strict=True)
            for first, passage in passages(item.text, _PASSAGE)
            for own in [(values[first : first + len(passage)] - low) / (high - low)]
            if not np.isnan(own).all()
        ]

    def likeness(self, maps: Sequence[Floats]) -> dict[str, Floats]:
        """Of each item's map to its gaze, as the views compute it."""
        rows = Rows(np.array([len(item.text) for item in self.items]))
        pair = Pair(rows, np.concatenate(maps), np.concatenate(self.values))
        controls = [np.concatenate(self.baseline(name)) for name in ("length", "frequency")]
        return {"spearman": pair.spearman().values, "partial": pair.partial(controls).values}
