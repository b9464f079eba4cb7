"""The names by which files refer to texts, and the word boxes that came in another file."""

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
        # By role and plain name: each item, with that name as it is written.
        self._named: dict[tuple[str, str], list[tuple[str, Item]]] = {}
        for item in items:
            ids = {item.key, item.id, str(item.variables.get(SOURCE_ID, item.key))}
            for role, names in (("item_id", ids), ("text_id", {*ids, item.text.key})):
                for name in names:
                    self._named.setdefault((role, plain_name(name)), []).append((name, item))

    def find(self, role: str, name: str) -> set[str]:
        """The keys of the items with this very name, else with its plain name if that is clear.

        Ids such as easy/1 and hard/1, or 1a and 1A, are not the same.
        """
        alike = self._named.get((role, plain_name(name)), [])
        if exact := {item.key for written, item in alike if written == name}:
            return exact
        loose = [(written, item) for written, item in alike if not ("/" in written and "/" in name)]
        spellings = {written for written, _ in loose}
        texts = {item.text.key for _, item in loose}
        if len(spellings) == 1 or len(texts) == 1:
            return {item.key for _, item in loose}
        return set()


def stated_names(recording: Recording) -> list[str]:
    """The names that a recording expressly gives to its text, as it writes them."""
    names = [recording.stimulus.name if recording.stimulus else ""]
    for variable, value in recording.variables.items():
        if _NAMES_THE_TEXT.fullmatch(variable.casefold()):
            names.append(str(value))
    return [name for name in names if name]


def stated_name(recording: Recording) -> str:
    """The first of its `stated_names`; empty if it has none."""
    return next(iter(stated_names(recording)), "")


def candidate_names(recording: Recording) -> list[str]:
    """The plain names that a recording's text may have, the most explicit first."""
    explicit = stated_names(recording)
    if recording.area_file:
        explicit.insert(0, recording.area_file)
    # Any other variable could be a list or a condition that happens to share a text's name.
    guesses = []
    for value in recording.variables.values():
        if not isinstance(value, str):
            continue
        if _EXTENSION.search(value.casefold()) or (not explicit and len(value) > 3):
            guesses.append(value)
    return [plain_name(name) for name in (*explicit, *guesses)]


def shows_one_text(recordings: Sequence[Recording]) -> bool:
    """Whether all name the same text, or else the same file of areas or the same trial."""
    names = {
        stated_name(recording) or recording.area_file or recording.trial for recording in recordings
    }
    return len(names) == 1


def area_keys(ids: Ints, screen: Ints | None) -> list[tuple[int, int]]:
    """(screen, id) for each area, since ids may start again on each screen."""
    screens = [0] * len(ids) if screen is None else screen.tolist()
    return list(zip(screens, ids.tolist(), strict=True))


def has_all_areas(stimulus: Stimulus | None) -> bool:
    """Whether it lists its interest areas, and not only those that were fixated."""
    return bool(stimulus and stimulus.areas is not None and not stimulus.partial)


def are_characters(areas: Areas, at_least: int = 2) -> bool:
    """Whether the areas are single characters, of which there must be `at_least` so many. A few
    labels may be longer, such as a ligature or a letter with its accent."""
    single = sum(len(label) <= 1 for label in areas.labels)
    return single >= at_least and single > 0.9 * len(areas.labels)


def _numbering_shift(fixated: Areas, all_areas: Areas, expected: int) -> int | None:
    """What to add to the first's ids to get the second's, or None if their labels disagree.

    Some exports count areas from 1 in the fixation report and from 0 in the area report.
    """
    paged = fixated.screen is not None and all_areas.screen is not None
    fixated_keys = area_keys(fixated.ids, fixated.screen if paged else None)
    all_keys = area_keys(all_areas.ids, all_areas.screen if paged else None)
    known = dict(zip(all_keys, map(spelling, all_areas.labels), strict=True))
    labelled = [
        (key, spelling(label))
        for key, label in zip(fixated_keys, fixated.labels, strict=True)
        if label.strip()
    ]
    hits = {
        shift: sum(known.get((screen, id_ + shift)) == label for (screen, id_), label in labelled)
        for shift in (expected, expected - 1, expected + 1)
    }
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] >= _AGREEMENT * len(labelled) else None


def with_areas(recording: Recording, stimulus: Stimulus) -> Recording | None:
    """The recording on a stimulus's areas, or None if its labels show that they do not fit."""
    recorded, fixations = recording.stimulus, recording.fixations
    assert stimulus.areas is not None
    if recorded and recorded.areas and fixations is not None and fixations.area is not None:
        expected = stimulus.first_id - recorded.first_id
        shift = _numbering_shift(recorded.areas, stimulus.areas, expected)
        if shift is None:
            return None
        area = np.where(fixations.area == NO_AREA, NO_AREA, fixations.area + shift)
        fixations = replace(fixations, area=area)
    name, content = stated_name(recording) or stimulus.name, stimulus.content
    if not content:
        content = recorded.content if recorded and stimulus.areas.spans is None else None
    return replace(
        recording, fixations=fixations, stimulus=replace(stimulus, name=name, content=content)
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
            is_named_by_file = plain_name(file).startswith(plain_name(stimulus.name))
            if is_named_by_file or not stated_names(recordings[0]):
                self._only = stimulus
        self.used: set[Stimulus] = set()

    def link(self, recording: Recording, file: str) -> Recording:
        """The recording on its word boxes; the very same object if it needs none or none fit."""
        if has_all_areas(recording.stimulus) or recording.fixations is None:
            return recording
        for candidate in self._candidates(recording, file):
            if linked := with_areas(recording, candidate):
                self.used.add(candidate)
                return linked
        return recording

    def _candidates(self, recording: Recording, file: str) -> list[Stimulus]:
        fixated = recording.stimulus.areas if recording.stimulus else None
        content = recording.stimulus.content if recording.stimulus else None
        labelled = fixated is not None and any(fixated.labels)
        names = candidate_names(recording)
        # Experiment Builder numbers each reader's area files as Data Viewer numbers the trials.
        if (
            recording.fixations is not None
            and recording.fixations.area is not None
            and not recording.area_file
        ):
            names.append(f"ia_{recording.trial}")
        for name in names:
            named = _same_spelling(self._by_name.get(name, []), stated_names(recording))
            of_reader = [
                stimulus for path, stimulus in named if _is_of_reader(path, recording.reader, file)
            ]
            if len(of_reader) == 1:
                return of_reader
            stimuli = [stimulus for _, stimulus in named]
            if content:
                same_text = [stimulus for stimulus in stimuli if stimulus.content == content]
                if len(same_text) == 1:
                    return same_text
            # Without labels to check, another reader's file could be taken for this one's.
            is_personal = NUMBERED_FILE.fullmatch(name) and not self._one_reader
            if stimuli and (labelled or (len(stimuli) == 1 and not is_personal)):
                return sorted(stimuli, key=lambda stimulus: -_shared_labels(fixated, stimulus))
        return [self._only] if self._only else []


def _same_spelling(
    files: list[tuple[str, Stimulus]], names: Sequence[str]
) -> list[tuple[str, Stimulus]]:
    """Ids such as easy/1 and hard/1, or 1a and 1A, share a plain name but are not the same."""
    if exact := [(file, stimulus) for file, stimulus in files if stimulus.name in names]:
        return exact
    if any("/" in name for name in names):
        return [(file, stimulus) for file, stimulus in files if "/" not in stimulus.name]
    return files


def _shared_labels(fixated: Areas | None, stimulus: Stimulus) -> int:
    """Two conditions of an item may differ in one word only, so the best fit goes first."""
    if fixated is None or stimulus.areas is None:
        return 0
    known = set(zip(stimulus.areas.ids.tolist(), map(spelling, stimulus.areas.labels), strict=True))
    seen = list(zip(fixated.ids.tolist(), map(spelling, fixated.labels), strict=True))
    return max(sum((id_ + shift, label) in known for id_, label in seen) for shift in (0, -1, 1))


def _is_of_reader(path: str, reader: str, recording_file: str) -> bool:
    """Whether a file lies in a folder that has the reader's name, or beside the recording."""
    folder, recording_folder = PurePosixPath(path).parent, PurePosixPath(recording_file).parent
    named = rf"(?<![^\W_]){re.escape(reader.casefold())}(?![^\W_])"
    return bool(
        re.search(named, str(folder).casefold())
        or (recording_folder.name and folder.is_relative_to(recording_folder))
    )
