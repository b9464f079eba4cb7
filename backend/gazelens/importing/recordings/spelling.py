"""Spell a text from several readers' rows, where each table row is a numbered word."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.formats.contents import Areas, Recording
from gazelens.importing.recordings.linking import are_characters, stated_names
from gazelens.text.areas import spelling
from gazelens.text.words import Text

Wording = dict[int, str]  # by the word's number


def _wording(recording: Recording) -> Wording | None:
    """None unless its areas are words on one page, of a text that is not given."""
    stimulus = recording.stimulus
    if not stimulus or stimulus.content or (areas := stimulus.areas) is None:
        return None
    if areas.screen is not None and np.ptp(areas.screen):
        return None
    labels = [label.strip() for label in areas.labels]
    are_words = all(label and " " not in label for label in labels)
    if not labels or not are_words:
        return None
    if are_characters(areas, 4):
        return None
    return dict(zip((areas.ids - stimulus.first_id).tolist(), labels, strict=True))


def _text_key(recording: Recording) -> tuple[str, ...]:
    """Without a text's id, nothing says that two trials show the same text."""
    if names := stated_names(recording):
        return names[0], recording.condition
    return recording.reader, recording.trial, recording.condition


def _agree(first: Wording, second: Wording) -> bool:
    shared = first.keys() & second.keys()
    return all(first[number] == second[number] for number in shared)


class Spellings:
    """For each text id and condition, the wordings that the readers' rows make together."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._wordings: dict[tuple[str, ...], list[Wording]] = {}
        self._contradicted: dict[tuple[int, str], bool] = {}
        parts = []
        for recording in recordings:
            if part := _wording(recording):
                parts.append((recording, part))
        # The longest first, since a short one may agree with several wordings.
        for recording, part in sorted(parts, key=lambda pair: -len(pair[1])):
            known = self._wordings.setdefault(_text_key(recording), [])
            fitting = [wording for wording in known if _agree(wording, part)]
            if not fitting:
                known.append(part)
            elif len(fitting) == 1:
                fitting[0].update(part)

    def _full_wording(self, recording: Recording) -> Wording | None:
        """All the known words of its text; None unless exactly one wording agrees with its own."""
        if (part := _wording(recording)) is None:
            return None
        known = self._wordings[_text_key(recording)]
        fitting = [wording for wording in known if _agree(wording, part)]
        return fitting[0] if len(fitting) == 1 else None

    def contradict(self, recording: Recording, text: Text) -> bool:
        """Whether its id and condition stand for another wording than this text's, or for several.

        Its own rows cannot tell: the reader may have skipped the word in which versions differ.
        """
        if _wording(recording) is None:
            return False
        if (whole := self._full_wording(recording)) is None:
            return True
        key = (id(whole), text.key)
        if key not in self._contradicted:
            words = dict(enumerate(map(spelling, text.words)))
            self._contradicted[key] = not any(
                all(words.get(number + shift) == spelling(word) for number, word in whole.items())
                for shift in (0, -1, 1)
            )
        return self._contradicted[key]

    def with_missing_rows(self, recording: Recording) -> Recording:
        """A table of measures gets the words that only other readers have, with no value."""
        stimulus = recording.stimulus
        if not (recording.measures and stimulus and stimulus.areas) or stimulus.partial:
            return recording
        whole = self._full_wording(recording)
        if recording.fixations is not None or not whole or len(whole) == len(stimulus.areas.ids):
            return recording
        numbers = sorted(whole)
        ids = np.array(numbers) + stimulus.first_id
        places = np.searchsorted(ids, stimulus.areas.ids)
        measures = {name: np.full(len(ids), np.nan) for name in recording.measures}
        for name, values in recording.measures.items():
            measures[name][places] = values
        areas = Areas(ids, [whole[number] for number in numbers])
        return replace(recording, stimulus=replace(stimulus, areas=areas), measures=measures)

    def missing_numbers(self, recording: Recording) -> list[int]:
        """The first few words that no reader has, counted from 1."""
        whole = self._full_wording(recording) or {}
        end = min(max(whole, default=0), len(whole) + 5)
        return [number + 1 for number in range(end) if number not in whole]

    def with_text(self, recording: Recording) -> Recording | None:
        """A recording that lists only the fixated words, with the text that all readers' rows
        spell. None if a word is known from nobody."""
        whole = self._full_wording(recording)
        if not whole or not recording.stimulus or len(whole) <= max(whole):
            return None
        content = " ".join(whole[number] for number in sorted(whole))
        return replace(recording, stimulus=replace(recording.stimulus, content=content))
