"""EyeLink ASC, the text that edf2asc makes of a recording."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.contents import Contents, Hints, Recording, Stimulus
from gazelens.formats.eyelink.areas import LOST_CHARACTER, ids_repeat, in_order
from gazelens.formats.eyelink.events import FIXATION_COLUMNS, Block, Events, read_events
from gazelens.formats.eyelink.gaze import (
    RowsByBlock,
    choose_eyes,
    fixation_rows,
    rows_within,
    sample_rows,
)
from gazelens.formats.eyelink.lines import Lines
from gazelens.formats.eyelink.messages import TrialDescription, describe_trial, variable_labels
from gazelens.formats.eyelink.trials import Stretch, TrialSpan, find_trials, split_stretches
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.gaze.detection import plausible_scale
from gazelens.gaze.trials import OFF_TEXT, Fixations, Samples

_SIGNATURE = re.compile(
    r"(?:^|[\r\n])(?:\*\* CONVERTED FROM |MSG[ \t]+\d[\d.,]*[ \t]+\S|EFIX[ \t]+[LR][ \t]+\d"
    r"|START[ \t]+\d[\d.,]*[ \t]+(?:LEFT|RIGHT))"
)
_LOST_MESSAGES = re.compile(r"ERROR\s+MESSAGES\s+LOST\s*(\d{1,9})?")
# Interest-area files that are named within this time of each other describe one screen.
_SAME_SCREEN_MS = 100
_MAX_SCREENS = 1_000


def recognises(file: InputFile) -> bool:
    """Whether it opens with edf2asc's header, or has lines of EyeLink's events."""
    return bool(_SIGNATURE.search(file.head_text))


def read(file: InputFile, hints: Hints) -> Contents:
    """One eye's recording for each trial, or for each screen of a trial that has several.

    The reader is named for the file. Samples are parsed on request, or if there are no fixations.
    """
    lines = Lines(file, hints.encoding)
    events = read_events(lines)
    eyes, warnings = choose_eyes(events, hints.eye)
    fixations = fixation_rows(eyes)
    samples = sample_rows(lines, events, eyes) if hints.samples or not fixations else {}
    builder = _RecordingBuilder(file, events, eyes, fixations, samples, variable_labels(events))
    recordings = builder.recordings(find_trials(events))
    if not recordings:
        cure = "Convert the .edf again with edf2asc, keeping events and messages"
        raise BadFile(file.name, "no trial in it has fixations or samples", cure)
    _note_lost_messages(events)
    _note_unclaimed_fixations(events, fixations, recordings)
    screen = hints.screen or _screen(events, warnings)
    if lines.warning:
        warnings.append(lines.warning)
    warnings += _setup_warnings(events) + _note_warnings(events)
    return Contents(
        "eyelink-asc",
        recordings,
        screen=screen,
        pixels_per_degree=plausible_scale(statistics.median(events.resolutions or [0])),
        warnings=warnings,
        notes=events.notes,
    )


@dataclass
class _RecordingBuilder:
    file: InputFile
    events: Events
    eyes: dict[Block, str]
    fixations: RowsByBlock
    samples: RowsByBlock
    labels: list[str]

    def recordings(self, trials: list[TrialSpan]) -> list[Recording]:
        recordings: list[Recording] = []
        unanswered: dict[str | None, int] = {}  # the last trial's item, and its recording's index
        for trial in trials:
            description = describe_trial(trial.name, trial.messages, self.labels, self.events)
            screens = list(self._screens(trial, description))
            if not screens:
                missing = "gaze" if trial.stretches else "a recording"
                self.events.note(f"trials without {missing}, left out", trial.line)
            response, correct = description.answer()
            if description.item in unanswered and correct is not None:
                # EyeTrack asks the question in a trial of its own, after the sentence.
                index = unanswered[description.item]
                recordings[index] = replace(recordings[index], response=response, correct=correct)
            awaits_question = description.item and screens and correct is None
            unanswered = {description.item: len(recordings)} if awaits_question else {}
            recordings += screens
        return recordings

    def _screens(self, trial: TrialSpan, description: TrialDescription) -> Iterator[Recording]:
        """Each interest-area file starts a screen: its boxes do not fit the gaze on another."""
        if not trial.stretches:
            return
        self._check_display(trial, description)
        files = self._area_files(trial, description)
        if len(files) > 1:
            self.events.note("trials with several interest-area files, split at each", trial.line)
        parts = split_stretches(trial.stretches, [time for time, _ in files[1:]])
        for number, stretches in enumerate(parts):
            if recording := self._recording(trial, stretches, description):
                name = f"{trial.name} (screen {number + 1})" if number else trial.name
                yield replace(recording, trial=name, area_file=files[number][1] if files else None)

    def _area_files(
        self, trial: TrialSpan, description: TrialDescription
    ) -> list[tuple[float, str]]:
        files: list[tuple[float, str]] = []
        for time, name in sorted(description.area_files, key=lambda area_file: area_file[0]):
            if files and name == files[-1][1]:
                continue
            if files and time - files[-1][0] < _SAME_SCREEN_MS:
                self.events.note("further interest-area files for one screen, unused", trial.line)
            else:
                files.append((time, name))
        if len(files) > _MAX_SCREENS:
            problem = f"a trial names more than {_MAX_SCREENS:,} interest-area files"
            raise BadFile(self.file.name, problem, "Mark each trial with TRIALID", trial.line)
        return files

    def _recording(
        self, trial: TrialSpan, stretches: list[Stretch], description: TrialDescription
    ) -> Recording | None:
        fixations, samples = (
            rows_within(self.fixations, stretches),
            rows_within(self.samples, stretches),
        )
        if not (gaze := fixations or samples):
            return None
        if len(gaze) > 1:
            self.events.note("trials with several recordings, joined", trial.line)
        response, correct = description.answer()
        stimulus = _stimulus(description, gaze)
        longest_block, _ = max(gaze, key=lambda piece: len(piece[1]))
        return Recording(
            reader=self.file.stem,
            trial=trial.name,
            index=trial.index,
            stimulus=stimulus,
            eye=self.eyes[longest_block],
            condition=description.variable("condition", "cond") or "",
            response=response,
            correct=correct,
            variables=description.variables,
            fixations=_fixations(_columns(fixations)) if fixations else None,
            samples=Samples(*_columns(samples)) if samples else None,
            messages=description.messages,
            aborted=description.aborted,
            shown=_display_interval(description, stimulus, gaze),
        )

    def _check_display(self, trial: TrialSpan, description: TrialDescription) -> None:
        if max(len(description.characters), len(description.areas)) > MAX_TEXT_CHARACTERS:
            problem = f"a trial has more than {MAX_TEXT_CHARACTERS:,} interest areas"
            raise BadFile(self.file.name, problem, "Mark each trial with TRIALID", trial.line)
        if len({name for _, name in description.images}) > 1:
            what = "trials with several images, named after the one shown longest"
            self.events.note(what, trial.line)
        if LOST_CHARACTER in (description.layout[0] or ""):
            self.events.note(f"texts with lost characters, shown as {LOST_CHARACTER}", trial.line)
        if ids_repeat(in_order(description.areas)):
            self.events.note("trials whose interest areas share ids, all kept", trial.line)


def _stimulus(description: TrialDescription, gaze: list[tuple[Block, Floats]]) -> Stimulus | None:
    first_row, last_row = gaze[0][1][0], gaze[-1][1][-1]
    start, end = first_row[0], last_row[0]
    if len(last_row) == FIXATION_COLUMNS:
        end += last_row[1]  # the last fixation's duration
    picture = description.picture(start, end)
    content, areas = description.layout
    return Stimulus(picture or "", content, areas) if picture or areas else None


def _display_interval(
    description: TrialDescription, stimulus: Stimulus | None, gaze: list[tuple[Block, Floats]]
) -> tuple[float, float]:
    """When the stimulus appeared and was replaced, by IMGLOAD; infinite where that is unknown.

    An IMGLOAD before or after the gaze names a picture but does not time it.
    """
    if stimulus is None:
        return -math.inf, math.inf
    first, last = gaze[0][1][0, 0], gaze[-1][1][-1, 0]
    images = sorted((time, name) for time, name in description.images if first < time < last)
    start = next((time for time, name in images if name == stimulus.name), -math.inf)
    for time, name in images:
        if time > start + _SAME_SCREEN_MS and name != stimulus.name:
            return start, time
    return start, math.inf


def _columns(pieces: list[tuple[Block, Floats]]) -> Floats:
    table = np.concatenate([rows for _, rows in pieces])
    return np.ascontiguousarray(table[np.argsort(table[:, 0], kind="stable")].T)


def _fixations(columns: Floats) -> Fixations:
    onset, duration, x, y, pupil = columns
    offset = np.full(len(onset), OFF_TEXT, dtype=np.int32)
    return Fixations(duration, offset, onset=onset, x=x, y=y, pupil=pupil)


def _note_lost_messages(events: Events) -> None:
    for message in events.messages:
        if lost := _LOST_MESSAGES.match(message.text):
            what = "messages lost by the tracker, which may have held text or variables"
            events.note(what, message.line, int(lost[1] or 1))


def _note_unclaimed_fixations(
    events: Events, rows: RowsByBlock, recordings: list[Recording]
) -> None:
    kept = sum(len(recording.fixations or ()) for recording in recordings)
    if outside := sum(map(len, rows.values())) - kept:
        events.notes["fixations outside TRIALID and TRIAL_RESULT, left out"] = outside


def _screen(events: Events, warnings: list[str]) -> tuple[int, int] | None:
    sizes = Counter(events.screens.get("DISPLAY") or events.screens.get("GAZE"))
    if not sizes:
        return None
    width, height = sizes.most_common(1)[0][0]
    if len({size for stated in events.screens.values() for size in stated}) > 1:
        warnings.append(
            f"The file gives several screen sizes; {width} × {height} is used. Check that the "
            "fixations lie on the text."
        )
    return width, height


def _setup_warnings(events: Events) -> list[str]:
    warnings = []
    if horizontal := sum(block.horizontal for block in events.blocks):
        warnings.append(
            f"The calibration was horizontal only in {horizontal} of {len(events.blocks)} "
            "recordings. They have no vertical position, so only a text of one line can be mapped "
            "to words."
        )
    rates = sorted({block.rate for block in events.blocks if block.rate > 0})
    if len(rates) > 1:
        warnings.append(f"The sampling rate varies from {rates[0]:g} to {rates[-1]:g} Hz.")
    return warnings


def _note_warnings(events: Events) -> list[str]:
    warnings = []
    for what, count in events.notes.items():
        place = ""
        if line := events.first_lines.get(what):
            place = f" (first at line {line:,})" if count > 1 else f" (at line {line:,})"
        warnings.append(f"{what[0].upper()}{what[1:]}: {count:,}{place}.")
    return warnings
