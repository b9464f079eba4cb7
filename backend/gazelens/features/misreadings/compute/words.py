"""Readings as one table of features, with a row for each word of each reading."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.misreadings.compute import gaze_features, text_features
from gazelens.gaze.measures import FIXATED
from gazelens.gaze.trials import ReadingKey, Trial
from gazelens.text.words import Text


@dataclass(frozen=True, eq=False)
class Words:
    """The features of Barrett (2018, Table 10.2). Each array has a value for each row."""

    readings: Sequence[tuple[Trial, Text]]
    features: Mapping[str, Floats]  # by GROUP.NAME; NaN is unknown, and none is so throughout
    reading: Ints  # the row's index in `readings`
    fixated: Floats  # 0 or 1; NaN for a word of whose gaze nothing is known

    @classmethod
    def of(
        cls, readings: Iterable[tuple[Trial, Text]], tags: Mapping[str, list[str]], language: str
    ) -> "Words":
        """`tags` has each word's part of speech by the text's key, where a text is tagged."""
        readings = list(readings)
        by_reading = _features_by_reading(readings, tags, language)
        lengths = [len(text) for _, text in readings]
        features = {}
        for name in sorted({name for columns in by_reading for name in columns}):
            values = np.concatenate(
                [
                    columns.get(name, np.full(length, np.nan))
                    for columns, length in zip(by_reading, lengths, strict=True)
                ]
            )
            if not np.isnan(values).all():
                features[name] = values
        return cls(
            readings,
            features,
            reading=np.repeat(np.arange(len(readings)), lengths),
            fixated=np.concatenate([trial.measures[FIXATED] for trial, _ in readings]),
        )

    def names(self, groups: Iterable[str]) -> list[str]:
        """The features in these groups."""
        return [name for name in self.features if name.partition(".")[0] in groups]

    def matrix(self, names: Sequence[str]) -> Floats:
        """(rows, names). A feature that these readings lack is NaN."""
        unknown = np.full(len(self.reading), np.nan)
        return np.column_stack([self.features.get(name, unknown) for name in names])

    def labels(self, by_reading: Mapping[ReadingKey, Floats]) -> Floats:
        """Each row's label, from those of each reading's words. NaN for a reading without any."""
        return np.concatenate(
            [
                by_reading.get(trial.reading, np.full(len(text), np.nan))
                for trial, text in self.readings
            ]
        )


def _features_by_reading(
    readings: Sequence[tuple[Trial, Text]], tags: Mapping[str, list[str]], language: str
) -> list[dict[str, Floats]]:
    basic, linguistic = {}, {}  # by the text's key, since all its readings share them
    by_reading = []
    for trial, text in readings:
        if text.key not in basic:
            basic[text.key] = text_features.basic(text)
            linguistic[text.key] = text_features.linguistic(text, tags.get(text.key), language)
        groups = {
            "basic": basic[text.key] | gaze_features.on_page(trial, text),
            "word": gaze_features.on_word(trial, text),
            "context": gaze_features.in_context(trial, text),
            "linguistic": linguistic[text.key],
        }
        by_reading.append(
            {
                f"{group}.{name}": values
                for group, columns in groups.items()
                for name, values in columns.items()
            }
        )
    return by_reading
