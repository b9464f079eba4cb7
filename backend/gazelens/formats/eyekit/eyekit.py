"""The JSON that eyekit saves: fixation sequences and text blocks, among the user's own keys."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from gazelens.formats.contents import Contents, Hints, Recording, Stimulus
from gazelens.formats.decoding import find_encoding
from gazelens.formats.eyekit.text_blocks import TextBlock, lay_out
from gazelens.formats.eyekit.tree import (
    BLOCK,
    SEQUENCE,
    SavedObject,
    Scalar,
    find_objects,
    storable,
)
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.gaze.trials import OFF_TEXT, Fixations

# In the order of preference; each also with "id" after it, which is preferred.
_READER_KEYS = ("participant", "subject", "subj", "reader", "ppt")
_TEXT_KEYS = ("passage", "text", "stimulus", "sentence", "item", "story", "paragraph")
_Warnings = dict[str, list[str]]  # each warning, with the trials or texts that it is about


class _Row(NamedTuple):
    x: float
    y: float
    onset: float
    duration: float
    pupil: float


def recognises(file: InputFile) -> bool:
    """Whether it is JSON with one of eyekit's two type keys."""
    head = file.head_text
    return head.lstrip().startswith(("{", "[")) and any(
        re.search(rf'"{kind}"\s*:', head) for kind in (SEQUENCE, BLOCK)
    )


def read(file: InputFile, hints: Hints) -> Contents:
    """A recording for each fixation sequence, and a stimulus for each text block without one."""
    encoding, encoding_warning = find_encoding(file, hints.encoding)
    objects = find_objects(file, encoding)
    contents = Contents("eyekit", screen=hints.screen)
    if encoding_warning:
        contents.warnings.append(encoding_warning)
    warnings: _Warnings = defaultdict(list)
    stimuli = _stimuli(file, [saved for saved in objects if saved.kind == BLOCK], warnings)
    sequences = [saved for saved in objects if saved.kind == SEQUENCE]
    _add_recordings(file, sequences, stimuli, contents, warnings)
    shown = {recording.stimulus for recording in contents.recordings}
    contents.stimuli = [stimulus for stimulus in stimuli.values() if stimulus not in shown]
    if not (contents.recordings or contents.stimuli):
        raise BadFile(file.name, "it has no fixations and no text blocks", "Save them with eyekit")
    for warning, names in warnings.items():
        more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
        contents.warnings.append(f"{warning}: {', '.join(names[:3])}{more}.")
    return contents


def _variable(variables: Mapping[str, Scalar], *names: str) -> str | None:
    """The first of these variables that has a value, ignoring case and punctuation in its key."""
    normalised = {re.sub(r"[\s_-]", "", key.lower()): value for key, value in variables.items()}
    keys = [f"{name}id" for name in names] + list(names)
    return next((str(normalised[key]) for key in keys if normalised.get(key, "") != ""), None)


def _stimuli(
    file: InputFile, blocks: list[SavedObject], warnings: _Warnings
) -> dict[SavedObject, Stimulus]:
    names = {block: _text_name(block) or file.stem for block in blocks}
    uses = Counter(names.values())
    stimuli = {}
    for block, name in names.items():
        # Beside its own fixations, one text can come many times under one name.
        is_beside_fixations = block.is_only_one and block.container.objects[SEQUENCE]
        if uses[name] > 1 and not is_beside_fixations:
            name = "/".join(block.keys) or block.location
        layout = lay_out(_text_block(file, block))
        if layout.warning:
            warnings[layout.warning].append(name)
        stimuli[block] = Stimulus(name, layout.content, layout.areas)
    return stimuli


def _text_name(block: SavedObject) -> str | None:
    """The last key, unless a variable says better: an id, or what its fixations are named by."""
    scalars = block.container.scalars if block.is_only_one else {}
    if block.container.objects[SEQUENCE]:
        return _variable(scalars, *_TEXT_KEYS) or "/".join(block.keys)
    ids = {key: value for key, value in scalars.items() if key.lower().endswith("id")}
    return _variable(ids, *_TEXT_KEYS, "") or "".join(block.keys[-1:])


def _text_block(file: InputFile, saved: SavedObject) -> TextBlock:
    try:
        block = TextBlock.model_validate(saved.value)
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{first['loc'][0]}: " if first["loc"] else ""
        problem = f"the text block at {saved.location} is damaged ({field}{first['msg']})"
        raise BadFile(file.name, problem, "Save it again with eyekit.io.save") from None
    lines = [block.text] if isinstance(block.text, str) else block.text
    if sum(map(len, lines)) + len(lines) > MAX_TEXT_CHARACTERS:
        problem = f"the text at {saved.location} is longer than {MAX_TEXT_CHARACTERS:,} characters"
        raise BadFile(file.name, problem, "Save one text block for each screen")
    font = block.font_face and storable(block.font_face)
    return block.model_copy(update={"text": list(map(storable, lines)), "font_face": font})


def _add_recordings(
    file: InputFile,
    sequences: list[SavedObject],
    stimuli: dict[SavedObject, Stimulus],
    contents: Contents,
    warnings: _Warnings,
) -> None:
    trials_by_reader: Counter[str] = Counter()
    for saved in sequences:
        variables = saved.container.variables
        reader, trial = _reader_and_trial(file, saved, warnings)
        trials_by_reader[reader] += 1
        if not (fixations := _fixations(file, saved, contents.notes)):
            contents.notes["trials without fixations, left out"] += 1
            continue
        if not saved.is_only_one and _variable(saved.container.scalars, *_TEXT_KEYS):
            warnings["Several fixation sequences of one trial each count as a trial"].append(trial)
        correct = variables.get("correct")
        recording = Recording(
            reader,
            trial,
            trials_by_reader[reader],
            _stimulus_of(saved, stimuli),
            condition=_variable(variables, "condition", "cond") or "",
            response=_variable(variables, "response"),
            correct=correct if isinstance(correct, bool) else None,
            variables=variables,
            fixations=fixations,
        )
        contents.recordings.append(recording)


def _reader_and_trial(file: InputFile, saved: SavedObject, warnings: _Warnings) -> tuple[str, str]:
    keys = saved.keys
    reader = _variable(saved.container.variables, *_READER_KEYS)
    if reader is None:
        if len(keys) > 1:
            source, reader = "the outermost key", keys.pop(0)
        else:
            source, reader = "the file", file.stem
        names = warnings[f"There is no participant_id, so readers are named after {source}"]
        if not names or names[-1] != reader:
            names.append(reader)
    trial = _variable(saved.container.scalars, "trial") if saved.is_only_one else None
    return reader, trial or "/".join(keys) or "1"


def _stimulus_of(saved: SavedObject, stimuli: dict[SavedObject, Stimulus]) -> Stimulus | None:
    blocks = saved.container.objects[BLOCK]
    if len(blocks) == 1:
        return stimuli[blocks[0]]
    if name := _variable(saved.container.variables, *_TEXT_KEYS):
        return Stimulus(name)
    # A place in a list says nothing about which text was read.
    keys = [key for key in saved.keys[-1:] if key in saved.path]
    return Stimulus(keys[0]) if keys else None


def _fixations(file: InputFile, saved: SavedObject, notes: Counter[str]) -> Fixations | None:
    cure = "Give each fixation an x, a y, a start and an end that is not before it"
    if not isinstance(saved.value, list):
        raise BadFile(file.name, f"{saved.location} is not a list of fixations", cure)
    rows = []
    for number, entry in enumerate(saved.value, 1):
        fields = _named_fields(entry) if isinstance(entry, list) else entry
        if not isinstance(fields, dict) or not (row := _row(fields)):
            raise BadFile(file.name, f"fixation {number:,} of {saved.location} is damaged", cure)
        if fields.get("discarded") in (True, "true", "True"):
            notes["fixations marked as discarded, left out"] += 1
        elif row.duration == 0:
            notes["fixations of no duration, left out"] += 1
        else:
            rows.append(row)
    return _as_fixations(rows) if rows else None


def _named_fields(entry: list[Any]) -> dict[str, Any]:
    """Before version 0.4 a fixation was a list, and before 0.3 it had only a duration."""
    values = [value for value in entry if not isinstance(value, bool) and value != "discarded"]
    names = ("x", "y", "duration") if len(values) == 3 else ("x", "y", "start", "end", "pupil_size")
    discarded = any(value is True or value == "discarded" for value in entry)
    return dict(zip(names, values, strict=False), discarded=discarded)


def _row(fields: dict[str, Any]) -> _Row | None:
    x, y, start, end, duration, pupil = (
        _number(fields.get(name)) for name in ("x", "y", "start", "end", "duration", "pupil_size")
    )
    if "end" in fields:
        duration = end - start
    return _Row(x, y, start, duration, pupil) if duration >= 0 and not math.isnan(x + y) else None


def _number(value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) < 1e15 else math.nan


def _as_fixations(rows: list[_Row]) -> Fixations:
    table = np.array(rows)
    timed = not np.isnan(table[:, 2]).any()
    if timed:
        table = table[np.argsort(table[:, 2], kind="stable")]
    x, y, onset, duration, pupil = np.ascontiguousarray(table.T)
    return Fixations(
        duration,
        np.full(len(rows), OFF_TEXT, dtype=np.int32),
        onset=onset if timed else None,
        x=x,
        y=y,
        pupil=np.where(pupil > 0, pupil, np.nan) if (pupil > 0).any() else None,
    )
