"""Readings as one table, with a row for each word of each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.misreadings.compute import gaze_features, text_features
from gazelens.gaze.measures import FIXATED
from gazelens.gaze.trials import Trial
from gazelens.text.words import Text


@dataclass(frozen=True, eq=False)
class Words:
    readings: Sequence[tuple[Trial, Text]]
    features: Mapping[str, Floats]  # by GROUP.NAME; none is unknown throughout
    reading: Ints  # of each row
    is_seen: Floats  # NaN for a word of whose gaze nothing is known

    @classmethod
    def of(
        cls, readings: Iterable[tuple[Trial, Text]], tags: Mapping[str, list[str]], language: str
    ) -> "Words":
        kept, rows, of_text = [], [], dict[str, dict[str, dict[str, Floats]]]()
        for trial, text in readings:
            if text.key not in of_text:
                own = text_features.linguistic(text, tags.get(text.key), language)
                of_text[text.key] = {"basic": text_features.basic(text), "linguistic": own}
            groups = {
                "basic": of_text[text.key]["basic"] | gaze_features.on_page(trial, text),
                "word": gaze_features.on_word(trial, text),
                "context": gaze_features.in_context(trial, text),
                "linguistic": of_text[text.key]["linguistic"],
            }
            rows.append({f"{g}.{n}": own for g, each in groups.items() for n, own in each.items()})
            kept.append((trial, text))
        lengths = [len(text) for _, text in kept]
        features = {
            name: np.concatenate(
                [row.get(name, np.full(n, np.nan)) for row, n in zip(rows, lengths, strict=True)]
            )
            for name in sorted({name for row in rows for name in row})
        }
        return cls(
            kept,
            {name: values for name, values in features.items() if not np.isnan(values).all()},
            np.repeat(np.arange(len(kept)), lengths),
            np.concatenate([trial.measures[FIXATED] for trial, _ in kept]),
        )

    def names(self, groups: Iterable[str]) -> list[str]:
        return [name for name in self.features if name.partition(".")[0] in groups]

    def matrix(self, names: Sequence[str]) -> Floats:
        unknown = np.full(len(self.reading), np.nan)
        return np.column_stack([self.features.get(name, unknown) for name in names])
