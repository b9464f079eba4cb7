"""One row per key press, with the times at which the key went down and came up."""

import string
from dataclasses import replace

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.formats.contents import Contents
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile
from gazelens.formats.tables.columns import units
from gazelens.formats.tables.columns.table import Table
from gazelens.formats.tables.kinds.trials import Trials
from gazelens.gaze.trials import Keystrokes
from gazelens.wording import count

_PAUSE_RANGE = (15.0, 9_000.0)  # of the median time between two presses, in ms
# Each key with its JavaScript code and its other names.
_NAMED_KEYS = {
    "backspace": (8, "bksp back"),
    "delete": (46, "del"),
    "left": (37, "arwleft arrowleft"),
    "right": (39, "arwright arrowright"),
    "home": (36, ""),
    "end": (35, ""),
    "shift": (16, "lshift rshift shiftl shiftr shiftleft shiftright"),
    "capslock": (20, ""),
    "control": (17, "ctrl lctrl rctrl ctrll ctrlr meta cmd win"),
    " ": (32, "space spacebar"),
    "\n": (13, "enter return"),
}
_BY_NAME = {name: key for key, (_, names) in _NAMED_KEYS.items() for name in (key, *names.split())}
# Where the log has only codes, the keyboard is taken to be a US one.
_PUNCTUATION = {
    186: ";",
    187: "=",
    188: ",",
    189: "-",
    190: ".",
    191: "/",
    192: "`",
    219: "[",
    220: "\\",
}
_BY_CODE = (
    {code: key for key, (code, _) in _NAMED_KEYS.items()} | _PUNCTUATION | {221: "]", 222: "'"}
)
_BY_CODE |= {
    ord(character): character.lower() for character in string.ascii_uppercase + string.digits
}
_BY_CODE |= {96 + digit: str(digit) for digit in range(10)}
_SHIFTED = str.maketrans("1234567890;=,-./`[\\]'", '!@#$%^&*():+<_>?~{|}"')


class _Editor:
    """A text field that remembers what each key did to it."""

    def __init__(self) -> None:
        self.text: list[str] = []
        # For each edit: its time in ms, position, code point, and 1 for a deletion.
        self.entries: list[tuple[float, int, int, int]] = []
        self.holds: list[float] = []  # how long each edit's key was down, in ms
        self.cursor, self.caps_lock = 0, False
        self.held_until = {"shift": -np.inf, "control": -np.inf}

    def press(self, label: str, code: float, time: float, hold: float) -> None:
        key = self._key(label, code, time)
        moves = {
            "left": self.cursor - 1,
            "right": self.cursor + 1,
            "home": 0,
            "end": len(self.text),
        }
        if key in moves:
            self.cursor = min(max(moves[key], 0), len(self.text))
        elif key in self.held_until:
            self.held_until[key] = time + hold
        elif key == "capslock":
            self.caps_lock = not self.caps_lock
        elif key in ("backspace", "delete"):
            position = self.cursor - 1 if key == "backspace" else self.cursor
            if 0 <= position < len(self.text):
                self.entries.append((time, position, ord(self.text.pop(position)), 1))
                self.holds.append(hold)
                self.cursor = position
        elif key and not time < self.held_until["control"]:
            self.entries.append((time, self.cursor, ord(key), 0))
            self.holds.append(hold)
            self.text.insert(self.cursor, key)
            self.cursor += 1

    def _key(self, label: str, code: float, time: float) -> str:
        """A character, one of the named keys, or nothing for any other key."""
        label = label.strip() or label[:1]  # a space is a character too
        if len(label) == 1:
            return label
        if label:
            return _BY_NAME.get(label.lower().removeprefix("key.").replace("_", ""), "")
        key = _BY_CODE.get(int(np.nan_to_num(code)), "")
        shifted = time <= self.held_until["shift"]
        if len(key) == 1 and key.isalpha():
            return key.upper() if shifted != self.caps_lock else key
        return key.translate(_SHIFTED) if shifted and len(key) == 1 else key


def read_keystrokes(table: Table) -> Contents:
    """A recording for each trial, with the edits that its keys made, in ms from its first key."""
    table.require("press")
    table.require("key", "keycode")
    press, codes = table.numbers("press"), table.optional_numbers("keycode")
    table.report_dropped(np.isnan(press), "key presses without a time")
    trials = Trials(table, ~np.isnan(press))
    trial_rows = trials.split(lambda rows: [rows[np.argsort(press[rows], kind="stable")]], "")
    pauses = np.concatenate([np.diff(press[trial.rows]) for trial in trial_rows])
    ms_per_unit = _ms_per_unit(table, pauses)
    hold = _hold_times(table, press, ms_per_unit)
    recordings, mismatched_lines = [], []
    for trial, recording in zip(trial_rows, trials.recordings(trial_rows), strict=True):
        rows, editor = trial.rows, _Editor()
        _check_length(table, rows)
        labels = table["key"].cells(rows) if "key" in table else [""] * len(rows)
        for row, label in zip(rows.tolist(), labels, strict=True):
            time = round((press[row] - press[rows[0]]) * ms_per_unit, 3)
            editor.press(label, np.nan if codes is None else codes[row], time, hold[row])
        replayed = "".join(editor.text)
        written = _final_text(table, rows) or replayed
        if written.lower().split() != replayed.lower().split():
            mismatched_lines.append(int(table.grid.lines[rows.min()]))
        without_edit = len(rows) - len(editor.entries)
        table.grid.notes["key presses that changed no character, such as Shift"] += without_edit
        stimulus = trials.stimulus(rows, None)
        content = stimulus.content or written.strip()
        if not content:
            table.grid.notes["trials left out, as nothing was shown or written"] += 1
            continue
        recordings.append(
            replace(
                recording,
                stimulus=replace(stimulus, content=content),
                keystrokes=replace(Keystrokes.of(editor.entries), hold=np.array(editor.holds)),
                written=written,
                variables={**recording.variables, "key_events": len(rows)},
            )
        )
    if mismatched_lines:
        table.warn(
            f"in {count(len(mismatched_lines), 'trial')} the keys do not spell all of the final "
            f"text (first on line {mismatched_lines[0]:,}). Only the words that they spell get "
            "typing features."
        )
    return replace(table.contents("typing-log"), recordings=recordings)


def _hold_times(table: Table, press: Floats, ms_per_unit: float) -> Floats:
    """(rows,): how long each key was down, in ms. NaN where that is unknown."""
    if "release" not in table:
        return np.full(len(table), np.nan)
    hold = np.round((table.numbers("release") - press) * ms_per_unit, 3)
    negative = hold < 0
    note = "holds left out, as the key came up before it went down"
    table.grid.notes[note] += int(negative.sum())
    hold[negative] = np.nan
    return hold


def _final_text(table: Table, rows: Ints) -> str:
    """What the log says was written in the trial, or "" if it does not say."""
    return table["written"][rows[-1]] if "written" in table else ""


def _ms_per_unit(table: Table, pauses: Floats) -> float:
    """The length of the log's unit of time, judged by the pauses between its key presses."""
    if 2 * (pauses == 0).sum() > len(pauses):
        problem = f"most keys have the same time in {table['press'].name!r} as the key before"
        cure = "Use the original log: a spreadsheet rounds long numbers, to such as 1.47E+12"
        raise BadFile(table.file.name, problem, cure)
    return units.MILLISECONDS[units.detect_time_unit(table, "press", pauses, _PAUSE_RANGE)]


def _check_length(table: Table, rows: Ints) -> None:
    if max(len(rows), len(_final_text(table, rows))) > MAX_TEXT_CHARACTERS:
        problem = f"a trial has more than {MAX_TEXT_CHARACTERS:,} key presses or characters"
        cure = "Name the column that tells its trials apart, with --column trial=NAME"
        raise BadFile(table.file.name, problem, cure, int(table.grid.lines[rows[0]]))
