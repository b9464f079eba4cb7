"""Digests by which a trial, a table or a map is known again in another file.

Most are stored, so neither what goes into one nor its order may change.
"""

import hashlib
from collections.abc import Mapping

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Recording, Stimulus
from gazelens.gaze.measures import is_imported
from gazelens.gaze.trials import Fixations, Keystrokes, Trial
from gazelens.text.word_tables import WordTable

_MIN_DISTINCTIVE = 4  # fewer values than this could repeat by chance


def digest_of(*parts: object) -> str:
    """32 hexadecimal digits. Arrays count to three decimals, and anything else by its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(np.round(part, 3).astype("<f8").tobytes())
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()[:32]


def content_digest(recording: Recording) -> str:
    """Of what was recorded, so it is the same for a file that was saved again."""
    if recording.fixations is not None:
        name = recording.trial if len(recording.fixations) < _MIN_DISTINCTIVE else ""
        return digest_of(recording.reader, name, recording.written, recording.fixations.duration)
    if (keys := recording.keystrokes) is not None and keys.hold is not None:
        return digest_of(recording.reader, recording.trial, recording.written, keys.time)
    measures = recording.measures or {}
    standard = {name: values for name, values in measures.items() if not is_imported(name)}
    values = np.nan_to_num(stacked(standard or measures))  # a copy may have more columns
    words = None
    if stimulus := recording.stimulus:
        words = (stimulus.name, list(stimulus.areas.labels) if stimulus.areas else None)
    return digest_of(recording.reader, recording.trial, recording.written, words, values)


def stacked(measures: Mapping[str, Floats]) -> Floats:
    """(measures, words), in the order of the measures' names."""
    return np.array([measures[name] for name in sorted(measures)])


def whole_digest(recording: Recording) -> str:
    """Of every field of a recording."""
    parts: list[object] = []
    for value in vars(recording).values():
        if isinstance(value, Stimulus):
            parts.append(stimulus_digest(value))
        elif isinstance(value, Fixations | Keystrokes):
            parts += vars(value).values()
        elif value is recording.measures and recording.measures:
            parts += [sorted(recording.measures), stacked(recording.measures)]
        else:
            parts.append(value)
    return digest_of(*parts)


def stimulus_digest(stimulus: Stimulus) -> str:
    """Of a stimulus's name, text and interest areas."""
    areas = stimulus.areas
    parts = (areas.ids, list(areas.labels), areas.boxes, areas.screen, areas.spans) if areas else ()
    return digest_of(stimulus.name, stimulus.content, stimulus.first_id, stimulus.partial, *parts)


def table_digest(table: WordTable) -> str:
    """Of a table's content, whatever the file's name. Features can be tiny, so they are not rounded
    as times are."""
    values = np.nan_to_num(table.values, nan=np.inf).astype("<f4")
    content = hashlib.sha256(values.tobytes()).hexdigest()
    return digest_of(table.kind, list(table.columns), list(table.words), content)


def map_digest(name: str, scores: Mapping[str, Floats]) -> str:
    """Of an imported map's name and its scores, which are by item key."""
    keys = sorted(scores)
    values = np.concatenate([scores[key] for key in keys])[:, None]
    return table_digest(WordTable("features", "", [name], keys, values))


def times_digest(trial: Trial) -> str | None:
    """Of the words' total times, which show one trial in two shapes, such as its fixations and its
    measures. None if fewer than two words have a time."""
    times = np.nan_to_num(trial.measures.get("total_time", np.zeros(0)))
    if np.count_nonzero(times) < 2:
        return None
    name = trial.name if np.count_nonzero(times) < _MIN_DISTINCTIVE else ""
    return digest_of(trial.reader, trial.item, name, times)
