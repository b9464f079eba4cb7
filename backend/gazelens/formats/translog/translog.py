"""Translog-II logs: gaze on a source and a target window, and the keys that wrote the target."""

import math
import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import groupby

import numpy as np

from gazelens.arrays import Floats, Ints, Mask
from gazelens.formats.contents import NO_AREA, Areas, Contents, Hints, Recording, Stimulus
from gazelens.formats.files import MAX_TEXT_CHARACTERS, BadFile, InputFile
from gazelens.formats.trackers.tracks import as_table, choose_eye, count_valid, make_samples
from gazelens.formats.translog.events import Character, Edit, FixEvent, Log, parse
from gazelens.gaze.trials import OFF_TEXT, TARGET_LANGUAGE, Fixations, Keystrokes, Samples
from gazelens.gaze.writing import ELSEWHERE, SOURCE, TARGET
from gazelens.text.languages import standard_code

MAX_GAP_MS = 100  # a longer pause between two pieces of a fixation is not time spent looking
_SCREENS = {1: SOURCE, 2: TARGET}
_TPR_NAME = re.compile(r"([^\W\d_]*\d+)_(.+)")


def recognises(file: InputFile) -> bool:
    """Whether it is XML with a <LogFile> element."""
    opening = file.head_text[:4096]
    return opening.lstrip().startswith("<") and re.search(r"<LogFile[\s>]", opening) is not None


def read(file: InputFile, hints: Hints) -> Contents:
    """The log's one recording: fixations on both windows (or else samples), keys and final text."""
    contents = Contents("translog")
    log = parse(file, hints, contents, hints.samples)
    reader, name = _names(file, log)
    stimulus = _stimulus(name, log, file, contents)
    fixations = _fixations(log, stimulus, file, contents)
    if fixations is None and not hints.samples:
        log = parse(file, hints, contents, with_samples=True)
    eye, samples = _samples(log, file, hints, contents)
    if fixations is None:
        _warn_no_fixations(file, log, samples, contents)
    initial = _text(log, "TargetTextChar", "TranslationChar", "TargetTextUTF8") or ""
    written = _text(log, "FinalTextUTF8", "FinalText", "FinalTextChar")
    if written is not None and not _replays(initial, log.edits, written):
        contents.warnings.append(
            f"Replaying the keys of {file.name} does not give its final text: some edits were "
            "not logged, such as undo, dragging or an input method's."
        )
    recording = Recording(
        reader,
        name,
        1,
        stimulus,
        eye=eye,
        variables=_variables(log, initial),
        fixations=fixations,
        samples=samples,
        messages=sorted(log.messages, key=lambda message: message[0]),
        keystrokes=_keystrokes(log.edits),
        written=written,
    )
    contents.recordings.append(recording)
    with suppress(ValueError):  # what is no language code says nothing
        contents.language = standard_code(log.languages.get("source", ""))
    contents.notes = +contents.notes
    return contents


def _names(file: InputFile, log: Log) -> tuple[str, str]:
    """The TPR-DB names a log for its participant and its task: P01_T1."""
    if match := _TPR_NAME.fullmatch(file.stem):
        return match[1], match[2]
    return log.texts.get("Subject", "").strip() or file.stem, file.stem


def _variables(log: Log, initial: str) -> dict[str, str | int]:
    stated = {
        "task": log.languages.get("task"),
        TARGET_LANGUAGE: log.languages.get("target"),
        "initial_target": initial,
    }
    filled = {name: text for name, text in stated.items() if text}
    return {"key_events": log.key_events, **filled}


def _warn_no_fixations(
    file: InputFile, log: Log, samples: Samples | None, contents: Contents
) -> None:
    if samples is None and not log.key_events:
        cure = "Check that this is a log, not a project file"
        raise BadFile(file.name, "it holds no gaze and no keystrokes", cure)
    contents.warnings.append(
        f"{file.name} has no fixations and no gaze samples, only keystrokes."
        if samples is None
        else f"{file.name} has no fixations, so they are detected from its {len(samples):,} "
        "gaze samples."
    )


def _text(log: Log, *elements: str) -> str | None:
    """The text of the first of these elements that has any: a list of characters, or a string."""
    for element in elements:
        characters = log.characters.get(element, {})
        listed = "".join(characters[cursor].value for cursor in sorted(characters))
        if text := listed or log.texts.get(element):
            return text
    return None


def _stimulus(name: str, log: Log, file: InputFile, contents: Contents) -> Stimulus:
    content = _text(log, "SourceTextChar", "SourceTextUTF8")
    characters = log.characters.get("SourceTextChar")
    if content and characters:
        starts = np.arange(len(content))
        spans = np.column_stack([starts, starts + 1])
        areas = Areas(np.array(sorted(characters)), list(content), _boxes(characters), spans=spans)
        return Stimulus(name, content, areas)
    lacks = "the positions of its source text's characters" if content else "its source text"
    contents.warnings.append(f"{file.name} does not hold {lacks} (SourceTextChar).")
    return Stimulus(name, content)


def _boxes(characters: Mapping[int, Character]) -> Floats:
    """Boxes that tile the text, shape (characters, 4); the logged ones overlap and leave gaps.

    Two lines share the gap between them. A blank line has no height.
    """
    listed = [characters[cursor] for cursor in sorted(characters)]
    left, top, width, height = np.array([character.box for character in listed]).T
    right, bottom = left + np.maximum(width, 0), top + np.maximum(height, 0)
    order = np.lexsort((left, top))
    current, following = order[:-1], order[1:]
    same_line = (top[current] == top[following]) & (left[current] < left[following])
    right[current[same_line]] = np.minimum(right[current[same_line]], left[following[same_line]])
    tops = np.unique(top[[not character.value.isspace() for character in listed]])
    boxes = np.column_stack([left, top, right, top])
    lines = [top == line_top for line_top in tops]
    centres = np.array([np.median(top[line] + bottom[line]) / 2 for line in lines])
    for number, (line, centre) in enumerate(zip(lines, centres, strict=True)):
        if len(lines) == 1:
            boxes[line, 3] = bottom[line].max()
        else:
            neighbours = np.diff(centres[max(number - 1, 0) : number + 2])
            half_height = min(np.median(np.diff(centres)), neighbours.min()) / 2
            boxes[line, 1], boxes[line, 3] = centre - half_height, centre + half_height
    return boxes


def _pieces(fixes: Sequence[FixEvent]) -> list[FixEvent]:
    """The starts, with the time to their ends where the log gives no duration."""
    pieces: list[FixEvent] = []
    unended: deque[int] = deque(maxlen=8)
    for fix in fixes:
        if fix.is_start:
            if math.isnan(fix.duration):
                unended.append(len(pieces))
            pieces.append(fix)
        elif unended:
            # Overlapping fixations end in the order in which they began.
            same_position = (
                index for index in unended if (pieces[index].x, pieces[index].y) == (fix.x, fix.y)
            )
            ended = next(same_position, unended[-1])
            pieces[ended] = pieces[ended]._replace(duration=fix.time - pieces[ended].time)
            while unended and unended[0] <= ended:
                unended.popleft()
    return pieces


def _merge(pieces: Sequence[FixEvent], notes: Counter[str]) -> list[FixEvent]:
    """Consecutive pieces at one position are one fixation."""
    merged = []
    for _, group in groupby(pieces, lambda piece: (piece.x, piece.y)):
        run = sorted(
            (piece for piece in group if piece.duration >= 0), key=lambda piece: piece.time
        )
        if not run:
            notes["fixations without a duration, left out"] += 1
            continue
        duration, end = 0.0, run[0].time
        for piece in run:
            start = piece.time if piece.time - end > MAX_GAP_MS else end
            notes["pauses within a fixation, left out of its duration"] += start > end
            end = max(end, piece.time + piece.duration)
            duration += end - start
        notes["pieces merged into the fixation before them"] += len(run) - 1
        cursor = next((piece.cursor for piece in run if piece.cursor is not None), None)
        merged.append(run[0]._replace(duration=duration, cursor=cursor))
    return sorted(merged, key=lambda fix: fix.time)


def _fixations(
    log: Log, stimulus: Stimulus, file: InputFile, contents: Contents
) -> Fixations | None:
    merged = _merge(_pieces(log.fixes), contents.notes)
    if not merged:
        return None
    onset, duration, x, y = np.array([(fix.time, fix.duration, fix.x, fix.y) for fix in merged]).T
    screen = np.array([_SCREENS.get(fix.window, ELSEWHERE) for fix in merged])
    cursor = np.array([NO_AREA if fix.cursor is None else fix.cursor for fix in merged])
    area = np.where(screen == ELSEWHERE, NO_AREA, cursor)
    offset = np.full(len(merged), OFF_TEXT)
    source = screen == SOURCE
    if (areas := stimulus.areas) and areas.boxes is not None:
        logged = _offsets_of_cursors(areas.ids, cursor[source])
        at_position = _characters_at(x[source], y[source], areas.boxes, areas.labels)
        characters = log.characters["SourceTextChar"]
        tops = np.array([characters[cursor].box[1] for cursor in areas.ids.tolist()])
        by_position = _logged_by_position(logged, at_position, y[source], tops)
        _check_agreement(np.where(by_position, at_position, logged), at_position, file, contents)
        offset[source] = np.where(by_position | (logged == OFF_TEXT), at_position, logged)
        area[source] = np.where(offset[source] == OFF_TEXT, NO_AREA, areas.ids[offset[source]])
    elif stimulus.content:
        offset[source] = _offsets_of_cursors(np.arange(len(stimulus.content)), cursor[source])
    return Fixations(duration, offset, onset, screen, x, y, area=area)


def _offsets_of_cursors(ids: Ints, cursors: Ints) -> Ints:
    """The index of each cursor among the sorted `ids`, or OFF_TEXT."""
    offsets = np.minimum(np.searchsorted(ids, cursors), len(ids) - 1)
    return np.where((ids[offsets] == cursors) & (cursors >= 0), offsets, OFF_TEXT)


def _characters_at(x: Floats, y: Floats, boxes: Floats, labels: Sequence[str]) -> Ints:
    """The character at each point, on the nearest line, if that is within a line's height."""
    offsets = np.full(len(x), OFF_TEXT)
    visible = np.flatnonzero(
        [label not in "\r\n" for label in labels] & (boxes[:, 3] > boxes[:, 1])
    )
    if not len(visible):
        return offsets
    visible = visible[np.lexsort((boxes[visible, 0], boxes[visible, 1]))]
    _, firsts = np.unique(boxes[visible, 1], return_index=True)
    lines, centres = np.split(visible, firsts[1:]), boxes[visible[firsts]][:, [1, 3]].mean(axis=1)
    for point, row in enumerate(np.searchsorted((centres[:-1] + centres[1:]) / 2, y, "right")):
        line = lines[row]
        character = line[
            max(0, bisect_right(line, x[point], key=lambda index: boxes[index, 0]) - 1)
        ]
        left, top, right, bottom = boxes[character]
        height = bottom - top
        if abs(y[point] - centres[row]) < height and left - height <= x[point] < right + height:
            offsets[point] = character
    return offsets


def _logged_by_position(logged: Ints, at_position: Ints, y: Floats, tops: Floats) -> Mask:
    """Which cursors only repeat Translog's rule, and should give way to the nearest line.

    That rule gives all of a gap to the line above, and all empty space to some character. Where
    many cursors break it, the log was scrolled or remapped, and they know better than positions.
    """
    known, lines = logged != OFF_TEXT, np.unique(tops)
    above = lines[np.maximum(np.searchsorted(lines, y, "right") - 1, 0)]
    by_rule = known & (tops[logged] == above)
    if by_rule.sum() < 0.75 * known.sum():
        return np.zeros(len(y), dtype=bool)
    wrong: Mask = by_rule & ((at_position == OFF_TEXT) | (tops[at_position] != above))
    return wrong


def _check_agreement(logged: Ints, at_position: Ints, file: InputFile, contents: Contents) -> None:
    both = (logged != OFF_TEXT) & (at_position != OFF_TEXT)
    beside_text = int(((logged != OFF_TEXT) & (at_position == OFF_TEXT)).sum())
    contents.notes["fixations beside the text, kept on the character that Translog logged"] = (
        beside_text
    )
    disagreeing = int((np.abs(logged - at_position)[both] > 5).sum())
    if disagreeing > max(10, both.sum() / 4):
        contents.warnings.append(
            f"In {file.name}, the logged character is not the one at the logged position for "
            f"{disagreeing:,} of {int(both.sum()):,} fixations on the source text. The "
            "character was used; the window may have scrolled, or the gaze may have been remapped."
        )


def _samples(
    log: Log, file: InputFile, hints: Hints, contents: Contents
) -> tuple[str | None, Samples | None]:
    amounts = {eye: count_valid(values) for eye, values in log.samples.items()}
    eye = choose_eye(amounts, "valid samples", file, hints, contents.warnings)
    if eye is None:
        return None, None
    time, tracker = as_table(log.samples[eye])[:, 0], np.frombuffer(log.tracker_times)
    # Translog's own clock ticks only every 16 ms. The tracker's is finer, where it runs.
    lag = time - tracker
    if (np.diff(tracker) > 0).all() and np.median(np.abs(lag - np.median(lag))) < 20:
        time[:] = tracker + np.median(lag)
    return eye, make_samples(log.samples[eye], contents.notes)


def _keystrokes(edits: Sequence[Edit]) -> Keystrokes:
    """A deleted stretch goes one character at a time from the same position."""
    entries = []
    for time, cursor, removed, added in edits:
        entries += [(time, cursor, ord(character), 1) for character in removed]
        entries += [
            (time, cursor + index, ord(character), 0) for index, character in enumerate(added)
        ]
    return Keystrokes.of(entries)


def _replays(text: str, edits: Sequence[Edit], final: str) -> bool:
    """Whether the edits turn `text` into `final`."""
    for _, cursor, removed, added in edits:
        text = text[:cursor] + added + text[cursor + len(removed) :]
        if len(text) > 2 * MAX_TEXT_CHARACTERS:
            return False
    return text.rstrip() == final.rstrip()
