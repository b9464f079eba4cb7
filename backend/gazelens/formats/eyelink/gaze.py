"""One eye's fixations and samples in each recording block of an ASC file."""

import math
import statistics
from array import array
from collections.abc import Sequence

import numpy as np

from gazelens.arrays import Floats
from gazelens.formats.eyelink.events import EYES, FIXATION_COLUMNS, Block, Events
from gazelens.formats.eyelink.lines import Lines, measurement, milliseconds
from gazelens.formats.eyelink.trials import Stretch
from gazelens.formats.files import MAX_ROWS, BadFile

SAMPLE_COLUMNS = 4  # time, x, y, pupil
RowsByBlock = dict[Block, Floats]  # in the order of their first column, which is the time


def choose_eyes(events: Events, wanted: str | None) -> tuple[dict[Block, str], list[str]]:
    """The eye to read in each block that has one, and what the user should know of the choice."""
    present = {block: tuple(block.fixations) or block.eyes for block in events.blocks}
    counts = {eye: sum(eye in eyes for eyes in present.values()) for eye in EYES}
    eye, reason = (wanted, "") if wanted else _better_eye(counts, events.validation_errors)
    warnings = []
    if reason and any(len(eyes) > 1 for eyes in present.values()):
        warnings.append(f"Both eyes were recorded. Only the {eye} eye is read, {reason}.")
    chosen = {block: eye if eye in eyes else eyes[0] for block, eyes in present.items() if eyes}
    for block, used_eye in chosen.items():
        if used_eye != eye:
            events.note(f"recordings without the {eye} eye, read from the {used_eye}", block.line)
    return chosen, warnings


def _better_eye(counts: dict[str, int], errors: dict[str, list[float]]) -> tuple[str, str]:
    if counts["left"] != counts["right"]:
        return max(EYES, key=counts.__getitem__), "as more of the recordings have it"
    means = {eye: round(statistics.fmean(values), 2) for eye, values in errors.items()}
    if len(set(means.values())) == 2:
        best, worst = sorted(EYES, key=means.__getitem__)
        return best, f"as its mean validation error is lower ({means[best]}° to {means[worst]}°)"
    return "right", "as no validation favours either"


def fixation_rows(eyes: dict[Block, str]) -> RowsByBlock:
    """The chosen eye's fixations in each block, shape (n, 5): onset, duration, x, y, pupil."""
    return {
        block: _table(block.fixations[eye], FIXATION_COLUMNS, block.horizontal)
        for block, eye in eyes.items()
        if eye in block.fixations
    }


def sample_rows(lines: Lines, events: Events, eyes: dict[Block, str]) -> RowsByBlock:
    """The chosen eye's samples in each block, shape (n, 4): time, x, y, pupil. NaN where lost.

    Columns after the eyes' are ignored: they depend on the mode, and are not always those declared.
    """
    values = {block: array("d") for block in events.blocks if eyes.get(block) in block.eyes}
    blocks, total = iter(values), 0
    block = next(blocks, None)
    for number, line in lines.samples():
        while block and number > block.end_line:
            block = next(blocks, None)
        if block is None:
            break
        if number < block.line:
            continue
        if sample := _sample(line.split(), block, eyes[block]):
            values[block].extend(sample)
        else:
            events.note("damaged sample lines, left out", number)
        total += 1
        _check_samples(lines.file.name, number, block, total)
    return {
        block: _with_rising_times(_table(rows, SAMPLE_COLUMNS, block.horizontal), block, events)
        for block, rows in values.items()
        if rows
    }


def _sample(fields: list[str], block: Block, eye: str) -> tuple[float, ...] | None:
    time = milliseconds(fields[0])
    if len(fields) <= 3 * len(block.eyes) or math.isnan(time):
        return None
    first = 1 + 3 * block.eyes.index(eye)
    x, y, pupil = map(measurement, fields[first : first + 3])
    # A pupil of 0 marks a lost sample, whatever number the converter was told to write for it.
    lost = math.isnan(x + y) or pupil == 0
    return (time, math.nan, math.nan, math.nan) if lost else (time, x, y, pupil)


def _check_samples(name: str, number: int, block: Block, total: int) -> None:
    if block.sample_unit in ("HREF", "PUPIL"):
        problem = f"its samples are {block.sample_unit} data, not pixels"
        raise BadFile(name, problem, "Convert it again with edf2asc -sg", number)
    if total > MAX_ROWS:
        problem = f"it has more than {MAX_ROWS:,} samples"
        raise BadFile(name, problem, "Read its fixation events instead, or split it", number)


def _table(values: "array[float]", columns: int, horizontal: bool) -> Floats:
    table = np.frombuffer(values).reshape(-1, columns)
    if (np.diff(table[:, 0]) < 0).any():
        table = table[np.argsort(table[:, 0], kind="stable")]
    if horizontal:
        table[:, -2] = np.nan
    return table


def _with_rising_times(table: Floats, block: Block, events: Events) -> Floats:
    """Space out the pairs of samples that share a millisecond at 2000 Hz; drop other repeats."""
    time = table[:, 0]
    repeats = np.flatnonzero(np.diff(time) == 0) + 1
    if block.rate > 1000:
        time[repeats] += 1000 / block.rate
    is_rising = time > np.maximum.accumulate(np.concatenate([[-np.inf], time[:-1]]))
    if is_rising.all():
        return table
    events.note("samples with a repeated time, left out", block.line, int((~is_rising).sum()))
    return table[is_rising]


def rows_within(rows: RowsByBlock, stretches: Sequence[Stretch]) -> list[tuple[Block, Floats]]:
    """The rows in each stretch that has any. A fixation belongs to the one in which it began."""
    pieces = []
    for block, start, end in stretches:
        if block in rows:
            first, last = np.searchsorted(rows[block][:, 0], (start, end))
            if last > first:
                pieces.append((block, rows[block][first:last]))
    return pieces
