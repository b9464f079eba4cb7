"""Put every recording of a corpus on its item."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.formats.contents import NO_AREA, Recording, Stimulus
from gazelens.gaze.processing import unmeasured
from gazelens.gaze.trials import OFF_TEXT, Trial
from gazelens.importing.library import Giver, Library
from gazelens.importing.recordings.joining import Joined, joined_readings
from gazelens.importing.recordings.linking import (
    NUMBERED_FILE,
    AreaFiles,
    has_all_areas,
    names_of,
    own_names,
    plain_name,
    shows_one_text,
)
from gazelens.importing.recordings.merging import Account
from gazelens.importing.recordings.placing import Placed, place
from gazelens.importing.recordings.spelling import Spellings
from gazelens.importing.repeats import stimulus_digest
from gazelens.importing.statements import Statement
from gazelens.text.words import Item


@dataclass(frozen=True)
class _Scope:
    """One import's word boxes, or all imports'."""

    area_files: AreaFiles
    shows_one_text: bool

    @classmethod
    def of(cls, statements: Sequence[Statement]) -> "_Scope":
        stimuli: dict[tuple[str, str], tuple[str, Stimulus]] = {}
        for statement in statements:
            for stimulus in statement.stimuli:
                # Boxes often come again with each reader. Only a numbered file is one reader's.
                is_personal = NUMBERED_FILE.fullmatch(plain_name(stimulus.name))
                key = (statement.file if is_personal else "", stimulus_digest(stimulus))
                stimuli.setdefault(key, (statement.file, stimulus))
        recordings = [reading.recording for each in statements for reading in each.readings]
        return cls(AreaFiles(list(stimuli.values()), recordings), shows_one_text(recordings))


class Placement:
    """A recording looks for its boxes and its text in its own import first, then in all."""

    def __init__(
        self, statements: Sequence[Statement], givers: Mapping[Statement, Giver], library: Library
    ) -> None:
        self.library, self.givers = library, givers
        self._given = {text.key for text in library.texts()}  # and not spelled by recordings
        by_import: dict[str, list[Statement]] = {}
        for statement in statements:
            by_import.setdefault(statement.import_id, []).append(statement)
        self._scopes = {import_id: _Scope.of(each) for import_id, each in by_import.items()}
        self._everywhere = _Scope.of(statements)
        self.readings = [self._with_boxes(each) for each in joined_readings(statements)]
        scopes = (*self._scopes.values(), self._everywhere)
        self._used = {stimulus_digest(each) for scope in scopes for each in scope.area_files.used}
        self.spellings = Spellings([each.recording for each in self.readings])
        self.missing_words: dict[str, list[int]] = {}  # by the key of a wordless item
        self.spelled: set[str] = set()  # the keys of the texts that fixated words have spelled

    def is_used(self, stimulus: Stimulus) -> bool:
        return stimulus_digest(stimulus) in self._used

    def _with_boxes(self, reading: Joined) -> Joined:
        for scope in (self._scopes[reading.statement.import_id], self._everywhere):
            linked = scope.area_files.link(reading.recording, reading.statement.file)
            if linked is not reading.recording:
                return replace(reading, recording=linked)
        return reading

    def accounts(self, progress: Callable[[float], None]) -> list[Account]:
        placed: dict[Joined, Placed] = {}
        # Those that bring their text go first, since the others may only name it.
        for reading in sorted(self.readings, key=lambda each: not _brings_text(each.recording)):
            progress(len(placed) / len(self.readings))
            placed[reading] = self._place(reading)
        unsure = _with_unconfirmed_numbers(placed)
        ids = _ids_of_one_wording(placed)
        accounts = []
        for reading in self.readings:
            self.library.giver, found = self.givers[reading.statement], placed[reading]
            if reading.statement in unsure and found.layout:
                found = self._waiting(reading.recording, "base")
            elif reading.statement.in_fractions:
                found = self._without_positions(reading.recording, found)
            item = self._item(reading.recording, found, ids.get(found.text.key, set()))
            accounts.append(_account(reading, found, item))
        return accounts

    def _place(self, reading: Joined) -> Placed:
        library, import_id = self.library, reading.statement.import_id
        library.giver = self.givers[reading.statement]
        scope = self._scopes[import_id] if library.has_uploads(import_id) else self._everywhere
        recording = self.spellings.with_missing_rows(reading.recording)
        placed = place(recording, library, scope.shows_one_text)
        if library.has_uploaded(names_of(recording)):
            return placed
        if placed.lacks == "text" or self._is_on_another_version(recording, placed):
            if spelled := self.spellings.with_text(recording):
                is_new = (
                    library.same_text(str(spelled.stimulus and spelled.stimulus.content)) is None
                )
                placed = place(spelled, library, alone=False)
                self.spelled.update([placed.text.key] if is_new else [])
            elif placed.lacks == "text" or placed.text.key not in self._given:
                placed = self._waiting(recording, "text")
                if missing := self.spellings.missing_numbers(recording):
                    self.missing_words[placed.text.key] = missing
        return placed

    def _is_on_another_version(self, recording: Recording, placed: Placed) -> bool:
        """It was found by its id, which the other conditions' wordings have too."""
        is_by_name = len(placed.text) > 0 and not _brings_text(recording)
        return is_by_name and self.spellings.contradict(recording, placed.text)

    def _waiting(self, recording: Recording, lacks: str) -> Placed:
        name = next(iter(own_names(recording)), f"trial {recording.trial}")
        fixations = recording.fixations
        if fixations is not None:
            fixations = replace(fixations, offset=np.full(len(fixations), OFF_TEXT, dtype=np.int32))
        return Placed(self.library.wordless(name), fixations=fixations, lacks=lacks)

    def _without_positions(self, recording: Recording, placed: Placed) -> Placed:
        """Shares of a screen of unknown size are no pixels. Only word boxes need its size."""
        if placed.layout is not None and placed.layout.boxes is not None:
            placed = self._waiting(recording, "screen")
        if placed.fixations is None:
            return placed
        return replace(placed, fixations=replace(placed.fixations, x=None, y=None))

    def _item(self, recording: Recording, placed: Placed, ids: set[str]) -> Item:
        name = _id_of(recording)
        if name in ids and (item := self.library.item_named(placed.text, name, ids)):
            return item
        return self.library.item_for(placed.text, names_of(recording), recording.variables)


def _brings_text(recording: Recording) -> bool:
    stimulus = recording.stimulus
    return bool(stimulus and (stimulus.content or has_all_areas(stimulus)))


def _id_of(recording: Recording) -> str:
    """Empty for the name of a file, such as IA_3 or a picture, which each list may have anew."""
    name = next(iter(own_names(recording)), "")
    return "" if recording.area_file or plain_name(name) != name.strip().casefold() else name


def _ids_of_one_wording(placed: Mapping[Joined, Placed]) -> dict[str, set[str]]:
    """By text key, the ids under which one reader has the same wording more than once."""
    of_reader: dict[tuple[Statement, str, str], set[str]] = {}
    for reading, found in placed.items():
        if len(found.text) and (name := _id_of(reading.recording)):
            key = (reading.statement, reading.recording.reader, found.text.key)
            of_reader.setdefault(key, set()).add(name)
    ids: dict[str, set[str]] = {}
    for (_, _, text), names in of_reader.items():
        if len(names) > 1:
            ids.setdefault(text, set()).update(names)
    return ids


def _with_unconfirmed_numbers(placed: Mapping[Joined, Placed]) -> set[Statement]:
    """Counted from the wrong base, word numbers would stop short of every last word or pass one."""
    # Whether a table's highest number lies before a text's last word (-1), on it or past it (1).
    furthest: dict[Statement, int] = {}
    for reading, found in placed.items():
        fixations, statement = found.fixations, reading.statement
        if not (statement.base_is_guessed and found.layout and fixations):
            continue
        if fixations.area is None or fixations.area.max() == NO_AREA:
            continue
        offset = fixations.offset[fixations.area.argmax()]
        last = found.layout.spans[:, 0].max(initial=0)
        side = 1 if offset == OFF_TEXT else int(np.sign(offset - last))
        furthest[statement] = max(side, furthest.get(statement, side))
    return {statement for statement, side in furthest.items() if side != 0}


def _account(reading: Joined, placed: Placed, item: Item) -> Account:
    recording, statement = reading.recording, reading.statement
    shared = ("condition", "response", "correct", "messages", "keystrokes", "written", "group")
    trial = Trial(
        item.key,
        recording.reader,
        placed.measures or unmeasured(item.text),
        variables={**({"eye": recording.eye} if recording.eye else {}), **recording.variables},
        layout=placed.layout,
        fixations=placed.fixations,
        name=recording.trial,
        digest=reading.digests[0],
        excluded=recording.aborted,
        **{name: getattr(recording, name) for name in shared},
    )
    return Account(
        trial,
        item.text,
        statement.import_id,
        statement.file,
        reading.origins,
        reading.digests,
        lacks=placed.lacks,
        strays=placed.strays,
    )
