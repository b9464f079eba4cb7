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
from gazelens.formats.eyelink.areas import UNKNOWN, ids_repeat, in_order
from gazelens.formats.eyelink.events import FIXATION_COLUMNS, Block, Events, read_events
from gazelens.formats.eyelink.gaze import Rows, choose_eyes, fixation_rows, sample_rows, within
from gazelens.formats.eyelink.lines import Lines
from gazelens.formats.eyelink.messages import Description, describe, variable_labels
from gazelens.formats.eyelink.trials import Stretch, TrialSpan, cut, find_trials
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
    return bool(_SIGNATURE.search(file.head_text))


def read(file: InputFile, hints: Hints) -> Contents:
    lines = Lines(file, hints.encoding)
    events = read_events(lines)
    eyes, warnings = choose_eyes(events, hints.eye)
    fixations = fixation_rows(eyes)
    samples = sample_rows(lines, events, eyes) if hints.samples or not fixations else {}
    builder = _Builder(file, events, eyes, fixations, samples, variable_labels(events))
    recordings = builder.recordings(find_trials(events))
    if not recordings:
        cure = "Convert the .edf again with edf2asc, keeping events and messages"
        raise BadFile(file.name, "no trial in it has fixations or samples", cure)
    _check_tracker(events)
    _check_unclaimed(events, fixations, recordings)
    screen = hints.screen or _screen(events, warnings)
    warnings += [lines.warning] if lines.warning else []
    warnings += _cautions(events) + _faults(events)
    return Contents(
        "eyelink-asc",
        recordings,
        screen=screen,
        pixels_per_degree=plausible_scale(statistics.median(events.resolutions or [0])),
        warnings=warnings,
        notes=events.faults,
    )


@dataclass
class _Builder:
    file: InputFile
    events: Events
    eyes: dict[Block, str]
    fixations: Rows
    samples: Rows
    labels: list[str]

    def recordings(self, trials: list[TrialSpan]) -> list[Recording]:
        found: list[Recording] = []
        unanswered: dict[str | None, int] = {}
        for trial in trials:
            said = describe(trial.name, trial.messages, self.labels, self.events)
            screens = list(self._screens(trial, said))
            if not screens:
                missing = "gaze" if trial.stretches else "a recording"
                self.events.fault(f"trials without {missing}, left out", trial.line)
            response, correct = said.answer()
            if said.item in unanswered and correct is not None:
                # EyeTrack asks the question in a trial of its own, after the sentence.
                place = unanswered[said.item]
                found[place] = replace(found[place], response=response, correct=correct)
            waits = said.item and screens and correct is None
            unanswered = {said.item: len(found)} if waits else {}
            found += screens
        return found

    def _screens(self, trial: TrialSpan, said: Description) -> Iterator[Recording]:
        """Each interest-area file starts a screen: its boxes do not fit the gaze on another."""
        if not trial.stretches:
            return
        self._check_display(trial, said)
        files = self._area_files(trial, said)
        if len(files) > 1:
            self.events.fault("trials with several interest-area files, split at each", trial.line)
        parts = cut(trial.stretches, [time for time, _ in files[1:]])
        for number, stretches in enumerate(parts):
            if recording := self._recording(trial, stretches, said):
                name = f"{trial.name} (screen {number + 1})" if number else trial.name
                yield replace(recording, trial=name, area_file=files[number][1] if files else None)

    def _area_files(self, trial: TrialSpan, said: Description) -> list[tuple[float, str]]:
        files: list[tuple[float, str]] = []
        for time, name in sorted(said.area_files, key=lambda each: each[0]):
            if files and name == files[-1][1]:
                continue
            if files and time - files[-1][0] < _SAME_SCREEN_MS:
                self.events.fault("further interest-area files for one screen, unused", trial.line)
            else:
                files.append((time, name))
        if len(files) > _MAX_SCREENS:
            problem = f"a trial names more than {_MAX_SCREENS:,} interest-area files"
            raise BadFile(self.file.name, problem, "Mark each trial with TRIALID", trial.line)
        return files

    def _recording(
        self, trial: TrialSpan, stretches: list[Stretch], said: Description
    ) -> Recording | None:
        fixations, samples = within(self.fixations, stretches), within(self.samples, stretches)
        if not (gaze := fixations or samples):
            return None
        if len(gaze) > 1:
            self.events.fault("trials with several recordings, joined", trial.line)
        response, correct = said.answer()
        stimulus = _stimulus(said, gaze)
        return Recording(
            reader=self.file.stem,
            trial=trial.name,
            index=trial.index,
            stimulus=stimulus,
            eye=self.eyes[max(gaze, key=lambda each: len(each[1]))[0]],
            condition=said.variable("condition", "cond") or "",
            response=response,
            correct=correct,
            variables=said.variables,
            fixations=_fixations(_columns(fixations)) if fixations else None,
            samples=Samples(*_columns(samples)) if samples else None,
            messages=said.messages,
            aborted=said.aborted,
            shown=_shown(said, stimulus, gaze),
        )

    def _check_display(self, trial: TrialSpan, said: Description) -> None:
        if max(len(said.characters), len(said.areas)) > MAX_TEXT_CHARACTERS:
            problem = f"a trial has more than {MAX_TEXT_CHARACTERS:,} interest areas"
            raise BadFile(self.file.name, problem, "Mark each trial with TRIALID", trial.line)
        if len({name for _, name in said.images}) > 1:
            what = "trials with several images, named after the one shown longest"
            self.events.fault(what, trial.line)
        if UNKNOWN in (said.layout[0] or ""):
            self.events.fault(f"texts with lost characters, shown as {UNKNOWN}", trial.line)
        if ids_repeat(in_order(said.areas)):
            self.events.fault("trials whose interest areas share ids, all kept", trial.line)


def _stimulus(said: Description, gaze: list[tuple[Block, Floats]]) -> Stimulus | None:
    first, last = gaze[0][1][0], gaze[-1][1][-1]
    picture = said.picture(first[0], last[0] + (last[1] if len(last) == FIXATION_COLUMNS else 0))
    content, areas = said.layout
    return Stimulus(picture or "", content, areas) if picture or areas else None


def _shown(
    said: Description, stimulus: Stimulus | None, gaze: list[tuple[Block, Floats]]
) -> tuple[float, float]:
    """By IMGLOAD. One that comes before or after the gaze names a picture but does not time it."""
    first, last = gaze[0][1][0, 0], gaze[-1][1][-1, 0]
    during = sorted(image for image in said.images if first < image[0] < last)
    if stimulus is None:
        return -math.inf, math.inf
    start = next((time for time, name in during if name == stimulus.name), -math.inf)
    later = (
        time for time, name in during if time > start + _SAME_SCREEN_MS and name != stimulus.name
    )
    return start, next(later, math.inf)


def _columns(pieces: list[tuple[Block, Floats]]) -> Floats:
    table = np.concatenate([rows for _, rows in pieces])
    return np.ascontiguousarray(table[np.argsort(table[:, 0], kind="stable")].T)


def _fixations(columns: Floats) -> Fixations:
    onset, duration, x, y, pupil = columns
    offset = np.full(len(onset), OFF_TEXT, dtype=np.int32)
    return Fixations(duration, offset, onset=onset, x=x, y=y, pupil=pupil)


def _check_tracker(events: Events) -> None:
    for message in events.messages:
        if lost := _LOST_MESSAGES.match(message.text):
            what = "messages lost by the tracker, which may have held text or variables"
            events.fault(what, message.line, int(lost[1] or 1))


def _check_unclaimed(events: Events, rows: Rows, recordings: list[Recording]) -> None:
    kept = sum(len(each.fixations or ()) for each in recordings)
    if outside := sum(map(len, rows.values())) - kept:
        events.faults["fixations outside TRIALID and TRIAL_RESULT, left out"] = outside


def _screen(events: Events, warnings: list[str]) -> tuple[int, int] | None:
    sizes = Counter(events.screens.get("DISPLAY") or events.screens.get("GAZE"))
    if not sizes:
        return None
    width, height = sizes.most_common(1)[0][0]
    if len({size for each in events.screens.values() for size in each}) > 1:
        warnings.append(
            f"The file gives several screen sizes; {width} × {height} is used. Check that the "
            "fixations lie on the text."
        )
    return width, height


def _cautions(events: Events) -> list[str]:
    warnings = []
    if flat := sum(block.horizontal for block in events.blocks):
        warnings.append(
            f"The calibration was horizontal only in {flat} of {len(events.blocks)} recordings. "
            "They have no vertical position, so only a text of one line can be mapped to words."
        )
    if len(rates := sorted({block.rate for block in events.blocks if block.rate > 0})) > 1:
        warnings.append(f"The sampling rate varies from {rates[0]:g} to {rates[-1]:g} Hz.")
    return warnings


def _faults(events: Events) -> list[str]:
    warnings = []
    for what, count in events.faults.items():
        line = events.first_lines.get(what)
        place = f" ({'first ' if count > 1 else ''}at line {line:,})" if line else ""
        warnings.append(f"{what[0].upper()}{what[1:]}: {count:,}{place}.")
    return warnings
