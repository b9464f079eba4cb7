"""Find the word boxes that belong to a recording, when they came in another file."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

import numpy as np

from gazelens.arrays import Ints
from gazelens.formats.contents import NO_AREA, SOURCE_ID, Areas, Recording, Stimulus
from gazelens.text.areas import spelling
from gazelens.text.words import Item

_AGREEMENT = 0.8  # the share of labels that must agree for two sets of areas to be the same


_EXTENSION = re.compile(
    r"(\.(regions?|aois?|ias|txt|[ct]sv|xlsx?|json|png|jpe?g|bmp|gif|tiff?|pdf|html?|parquet))+$"
)
NUMBERED_FILE = re.compile(r"ia_\d+")  # as Experiment Builder names them, anew for each reader
_NAMES_THE_TEXT = re.compile(r"(item|text|stim(ulus)?|sentence|passage)[ _]?(id|no|nr|num(ber)?)?")


def plain_name(name: object) -> str:
    """`stimuli\\Story01.PNG` and `story01.region.csv` are both story01."""
    return _EXTENSION.sub("", re.split(r"[/\\]", str(name).strip().casefold())[-1])


class ItemNames:
    """The items that a table's column item_id or text_id may mean."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._named: dict[tuple[str, str], list[tuple[str, Item]]] = {}
        for item in items:
            own = {item.key, item.id, str(item.variables.get(SOURCE_ID, item.key))}
            for role, names in (("item_id", own), ("text_id", {*own, item.text.key})):
                for name in names:
                    self._named.setdefault((role, plain_name(name)), []).append((name, item))

    def find(self, role: str, name: str) -> set[str]:
        """Their keys. Ids such as easy/1 and hard/1, or 1a and 1A, are not the same."""
        alike = self._named.get((role, plain_name(name)), [])
        if exact := {item.key for own, item in alike if own == name}:
            return exact
        loose = [(own, item) for own, item in alike if not ("/" in own and "/" in name)]
        is_clear = 1 in (len({own for own, _ in loose}), len({item.text.key for _, item in loose}))
        return {item.key for _, item in loose if is_clear}


def own_names(recording: Recording) -> list[str]:
    """The names that a recording expressly gives to its text."""
    names = [recording.stimulus.name if recording.stimulus else ""]
    names += [
        str(v)
        for name, v in recording.variables.items()
        if _NAMES_THE_TEXT.fullmatch(name.casefold())
    ]
    return [name for name in names if name]


def names_of(recording: Recording) -> list[str]:
    """What a recording may call its text, the most explicit first."""
    names = [*filter(None, [recording.area_file]), *own_names(recording)]
    # Any other variable could be a list or a condition that happens to share a text's name.
    guesses = [value for value in recording.variables.values() if isinstance(value, str)]
    names += [g for g in guesses if _EXTENSION.search(g.casefold()) or (not names and len(g) > 3)]
    return [plain_name(name) for name in names]


def shows_one_text(recordings: Sequence[Recording]) -> bool:
    return len({next(iter(own_names(r)), None) or r.area_file or r.trial for r in recordings}) == 1


def area_keys(ids: Ints, screen: Ints | None) -> list[tuple[int, int]]:
    """Ids may start again on each screen."""
    return list(
        zip([0] * len(ids) if screen is None else screen.tolist(), ids.tolist(), strict=True)
    )


def has_all_areas(stimulus: Stimulus | None) -> bool:
    return bool(stimulus and stimulus.areas is not None and not stimulus.partial)


def are_characters(areas: Areas, at_least: int = 2) -> bool:
    """A few labels may be longer, such as a ligature or a letter with its accent."""
    single = sum(len(label) <= 1 for label in areas.labels)
    return single >= at_least and single > 0.9 * len(areas.labels)


def _numbering_shift(fixated: Areas, every: Areas, expected: int) -> int | None:
    """What to add to the first's ids to get the second's, or None if their labels disagree.

    Some exports count areas from 1 in the fixation report and from 0 in the area report.
    """
    paged = fixated.screen is not None and every.screen is not None
    ours, theirs = (
        area_keys(each.ids, each.screen if paged else None) for each in (fixated, every)
    )
    known = dict(zip(theirs, map(spelling, every.labels), strict=True))
    labelled = [
        (key, spelling(label))
        for key, label in zip(ours, fixated.labels, strict=True)
        if label.strip()
    ]
    hits = {
        shift: sum(known.get((screen, n + shift)) == label for (screen, n), label in labelled)
        for shift in (expected, expected - 1, expected + 1)
    }
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] >= _AGREEMENT * len(labelled) else None


def with_areas(recording: Recording, found: Stimulus) -> Recording | None:
    """The recording on these areas, or None if its own labels show that they are not its."""
    own, fixations = recording.stimulus, recording.fixations
    assert found.areas is not None
    if own and own.areas is not None and fixations is not None and fixations.area is not None:
        shift = _numbering_shift(own.areas, found.areas, found.first_id - own.first_id)
        if shift is None:
            return None
        area = np.where(fixations.area == NO_AREA, NO_AREA, fixations.area + shift)
        fixations = replace(fixations, area=area)
    name = next(iter(own_names(recording)), found.name)
    content = found.content or (own.content if own and found.areas.spans is None else None)
    return replace(
        recording, fixations=fixations, stimulus=replace(found, name=name, content=content)
    )


class AreaFiles:
    """Word boxes that came in files of their own, by the names that trials may use for them."""

    def __init__(
        self, stimuli: Sequence[tuple[str, Stimulus]], recordings: Sequence[Recording]
    ) -> None:
        self._by_name: dict[str, list[tuple[str, Stimulus]]] = {}
        for file, stimulus in stimuli:
            if has_all_areas(stimulus):
                self._by_name.setdefault(plain_name(stimulus.name), []).append((file, stimulus))
        self._one_reader = len({recording.reader for recording in recordings}) == 1
        # A file of one text's boxes need not be named like it, but an id inside it must agree.
        self._only = None
        if len(stimuli) == len(self._by_name) == 1 and shows_one_text(recordings):
            file, stimulus = stimuli[0]
            if plain_name(file).startswith(plain_name(stimulus.name)) or not own_names(
                recordings[0]
            ):
                self._only = stimulus
        self.used: set[Stimulus] = set()

    def link(self, recording: Recording, file: str) -> Recording:
        if has_all_areas(recording.stimulus) or recording.fixations is None:
            return recording
        for candidate in self._candidates(recording, file):
            if linked := with_areas(recording, candidate):
                self.used.add(candidate)
                return linked
        return recording

    def _candidates(self, recording: Recording, file: str) -> list[Stimulus]:
        fixated = recording.stimulus.areas if recording.stimulus else None
        labelled = fixated is not None and any(fixated.labels)
        names = names_of(recording)
        # Experiment Builder numbers each reader's area files as Data Viewer numbers the trials.
        if (
            recording.fixations is not None
            and recording.fixations.area is not None
            and not recording.area_file
        ):
            names.append(f"ia_{recording.trial}")
        for name in names:
            found = _same_spelling(self._by_name.get(name, []), own_names(recording))
            own = [stimulus for path, stimulus in found if _is_of(path, recording.reader, file)]
            personal = NUMBERED_FILE.fullmatch(name) and not self._one_reader
            if len(own) == 1:
                return own
            spelled = recording.stimulus.content if recording.stimulus else None
            if spelled and len(same := [s for _, s in found if s.content == spelled]) == 1:
                return same
            # Without labels to check, another reader's file could be taken for this one's.
            if found and (labelled or (len(found) == 1 and not personal)):
                return sorted((s for _, s in found), key=lambda s: -_shared_labels(fixated, s))
        return [self._only] if self._only else []


def _same_spelling(
    found: list[tuple[str, Stimulus]], names: Sequence[str]
) -> list[tuple[str, Stimulus]]:
    """Ids such as easy/1 and hard/1, or 1a and 1A, share a plain name but are not the same."""
    exact = [each for each in found if each[1].name in names]
    with_folder = any("/" in name for name in names)
    return exact or [each for each in found if not (with_folder and "/" in each[1].name)]


def _shared_labels(fixated: Areas | None, stimulus: Stimulus) -> int:
    """Two conditions of an item may differ in one word only, so the best fit goes first."""
    if fixated is None or stimulus.areas is None:
        return 0
    known = set(zip(stimulus.areas.ids.tolist(), map(spelling, stimulus.areas.labels), strict=True))
    own = list(zip(fixated.ids.tolist(), map(spelling, fixated.labels), strict=True))
    return max(sum((n + shift, label) in known for n, label in own) for shift in (0, -1, 1))


def _is_of(path: str, reader: str, recording_file: str) -> bool:
    """Whether a file lies in a folder that has the reader's name, or beside the recording."""
    folder, beside = PurePosixPath(path).parent, PurePosixPath(recording_file).parent
    named = rf"(?<![^\W_]){re.escape(reader.casefold())}(?![^\W_])"
    return bool(
        re.search(named, str(folder).casefold()) or (beside.name and folder.is_relative_to(beside))
    )
