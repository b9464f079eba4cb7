"""The JSON that eyekit saves: fixation sequences and text blocks, among the user's own keys."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import ValidationError

from gazelens.formats.contents import Contents, Hints, Recording, Stimulus
from gazelens.formats.decoding import find_encoding
from gazelens.formats.eyekit.text_blocks import TextBlock, lay_out
from gazelens.formats.eyekit.tree import BLOCK, SEQUENCE, Found, Scalar, find_objects, whole
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.gaze.trials import OFF_TEXT, Fixations

# In the order of preference; each also with "id" after it, which is preferred.
_READER = ("participant", "subject", "subj", "reader", "ppt")
_TEXT = ("passage", "text", "stimulus", "sentence", "item", "story", "paragraph")
_Row = tuple[float, float, float, float, float]  # x, y, onset, duration, pupil
_Cautions = dict[str, list[str]]  # what to say, and of which trials or texts


def recognises(file: InputFile) -> bool:
    head = file.head_text
    return head.lstrip().startswith(("{", "[")) and any(
        re.search(rf'"{kind}"\s*:', head) for kind in (SEQUENCE, BLOCK)
    )


def read(file: InputFile, hints: Hints) -> Contents:
    encoding, warning = find_encoding(file, hints.encoding)
    found = find_objects(file, encoding)
    contents = Contents("eyekit", screen=hints.screen, warnings=[warning] if warning else [])
    cautions: _Cautions = defaultdict(list)
    stimuli = _stimuli(file, [each for each in found if each.kind == BLOCK], cautions)
    sequences = [each for each in found if each.kind == SEQUENCE]
    _add_recordings(file, sequences, stimuli, contents, cautions)
    shown = {recording.stimulus for recording in contents.recordings}
    contents.stimuli = [each for each in stimuli.values() if each not in shown]
    if not (contents.recordings or contents.stimuli):
        raise BadFile(file.name, "it has no fixations and no text blocks", "Save them with eyekit")
    for caution, places in cautions.items():
        more = f" and {len(places) - 3:,} more" if len(places) > 3 else ""
        contents.warnings.append(f"{caution}: {', '.join(places[:3])}{more}.")
    return contents


def _named(variables: Mapping[str, Scalar], *names: str) -> str | None:
    plain = {re.sub(r"[\s_-]", "", key.lower()): value for key, value in variables.items()}
    keys = [f"{name}id" for name in names] + list(names)
    return next((str(plain[key]) for key in keys if plain.get(key, "") != ""), None)


def _stimuli(file: InputFile, blocks: list[Found], cautions: _Cautions) -> dict[Found, Stimulus]:
    names = {block: _text_name(block) or file.stem for block in blocks}
    uses = Counter(names.values())
    stimuli = {}
    for block, name in names.items():
        # Beside its own fixations, one text can come many times under one name.
        shared = block.alone and block.holder.found[SEQUENCE]
        name = name if uses[name] == 1 or shared else "/".join(block.keys) or block.place
        laid = lay_out(_text_block(file, block))
        if laid.caution:
            cautions[laid.caution].append(name)
        stimuli[block] = Stimulus(name, laid.content, laid.areas)
    return stimuli


def _text_name(block: Found) -> str | None:
    """The last key, unless a variable says better: an id, or what its fixations are named by."""
    own = block.holder.own if block.alone else {}
    if block.holder.found[SEQUENCE]:
        return _named(own, *_TEXT) or "/".join(block.keys)
    ids = {key: value for key, value in own.items() if key.lower().endswith("id")}
    return _named(ids, *_TEXT, "") or "".join(block.keys[-1:])


def _text_block(file: InputFile, found: Found) -> TextBlock:
    try:
        block = TextBlock.model_validate(found.value)
    except ValidationError as error:
        first = error.errors()[0]
        field = f"{first['loc'][0]}: " if first["loc"] else ""
        problem = f"the text block at {found.place} is damaged ({field}{first['msg']})"
        raise BadFile(file.name, problem, "Save it again with eyekit.io.save") from None
    lines = [block.text] if isinstance(block.text, str) else block.text
    if sum(map(len, lines)) + len(lines) > MAX_TEXT_CHARACTERS:
        problem = f"the text at {found.place} is longer than {MAX_TEXT_CHARACTERS:,} characters"
        raise BadFile(file.name, problem, "Save one text block for each screen")
    font = block.font_face and whole(block.font_face)
    return block.model_copy(update={"text": list(map(whole, lines)), "font_face": font})


def _add_recordings(
    file: InputFile,
    sequences: list[Found],
    stimuli: dict[Found, Stimulus],
    contents: Contents,
    cautions: _Cautions,
) -> None:
    counts: Counter[str] = Counter()
    for found in sequences:
        variables = found.holder.variables
        reader, trial = _reader_and_trial(file, found, cautions)
        counts[reader] += 1
        if not (fixations := _fixations(file, found, contents.notes)):
            contents.notes["trials without fixations, left out"] += 1
            continue
        if not found.alone and _named(found.holder.own, *_TEXT):
            cautions["Several fixation sequences of one trial each count as a trial"].append(trial)
        correct = variables.get("correct")
        recording = Recording(
            reader,
            trial,
            counts[reader],
            _stimulus_of(found, stimuli),
            condition=_named(variables, "condition", "cond") or "",
            response=_named(variables, "response"),
            correct=correct if isinstance(correct, bool) else None,
            variables=variables,
            fixations=fixations,
        )
        contents.recordings.append(recording)


def _reader_and_trial(file: InputFile, found: Found, cautions: _Cautions) -> tuple[str, str]:
    keys = found.keys
    reader = _named(found.holder.variables, *_READER)
    if reader is None:
        source = "the outermost key" if len(keys) > 1 else "the file"
        reader = keys.pop(0) if len(keys) > 1 else file.stem
        names = cautions[f"There is no participant_id, so readers are named after {source}"]
        names += [reader] if names[-1:] != [reader] else []
    named = _named(found.holder.own, "trial") if found.alone else None
    return reader, named or "/".join(keys) or "1"


def _stimulus_of(found: Found, stimuli: dict[Found, Stimulus]) -> Stimulus | None:
    beside = found.holder.found[BLOCK]
    if len(beside) == 1:
        return stimuli[beside[0]]
    if name := _named(found.holder.variables, *_TEXT):
        return Stimulus(name)
    # A place in a list says nothing about which text was read.
    keys = [key for key in found.keys[-1:] if key in found.path]
    return Stimulus(keys[0]) if keys else None


def _fixations(file: InputFile, found: Found, notes: Counter[str]) -> Fixations | None:
    cure = "Give each fixation an x, a y, a start and an end that is not before it"
    if not isinstance(found.value, list):
        raise BadFile(file.name, f"{found.place} is not a list of fixations", cure)
    rows = []
    for number, entry in enumerate(found.value, 1):
        fields = _by_name(entry) if isinstance(entry, list) else entry
        if not isinstance(fields, dict) or not (row := _row(fields)):
            raise BadFile(file.name, f"fixation {number:,} of {found.place} is damaged", cure)
        if fields.get("discarded") in (True, "true", "True"):
            notes["fixations marked as discarded, left out"] += 1
        elif row[3] == 0:
            notes["fixations of no duration, left out"] += 1
        else:
            rows.append(row)
    return _columns(rows) if rows else None


def _by_name(entry: list[Any]) -> dict[str, Any]:
    """Before version 0.4 a fixation was a list, and before 0.3 it had only a duration."""
    values = [each for each in entry if not isinstance(each, bool) and each != "discarded"]
    names = ("x", "y", "duration") if len(values) == 3 else ("x", "y", "start", "end", "pupil_size")
    discarded = any(each is True or each == "discarded" for each in entry)
    return dict(zip(names, values, strict=False), discarded=discarded)


def _row(fields: dict[str, Any]) -> _Row | None:
    x, y, start, end, duration, pupil = (
        _number(fields.get(name)) for name in ("x", "y", "start", "end", "duration", "pupil_size")
    )
    duration = end - start if "end" in fields else duration
    return (x, y, start, duration, pupil) if duration >= 0 and not math.isnan(x + y) else None


def _number(value: Any) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
    return number if abs(number) < 1e15 else math.nan


def _columns(rows: list[_Row]) -> Fixations:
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
