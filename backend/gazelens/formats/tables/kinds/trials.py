"""Cut a table's rows into trials, and make a recording of each."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.formats.contents import Areas, Recording, Stimulus
from gazelens.formats.files import MAX_TEXT_CHARACTERS
from gazelens.formats.naming import UniqueNames
from gazelens.formats.tables.columns.layouts import EXPORT
from gazelens.formats.tables.columns.numbers import holds_name, parse_bool
from gazelens.formats.tables.columns.people import ask_for_namesakes, ask_for_reader
from gazelens.formats.tables.columns.roles import SESSION_NAMES, TEXT_PARTS, plain_name
from gazelens.formats.tables.columns.table import Table, count_groups, group_codes
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.formats.tables.kinds.variables import ROW_LEVEL_PREFIXES, TrialColumns, row_variables
from gazelens.wording import count

_EYES = {"l": "left", "left": "left", "r": "right", "right": "right"}
# Orders the rows of one reader, trial and text, in several parts if they hold several readings.
TrialSplitter = Callable[[Ints], list[Ints]]
# For each step between the rows of a trial, whether it looks as if a reading began there.
Restarts = Callable[[Ints], Mask]
PAUSE_MS = 2000.0  # longer than any blink


@dataclass(frozen=True, eq=False)
class TrialRows:
    """One trial's rows in the order of reading, and its eye if the table names one."""

    rows: Ints
    eye: str | None


class Trials:
    """Who read what, for every row that the mask `keep` marks and that belongs to a trial."""

    def __init__(self, table: Table, keep: Mask) -> None:
        self.table = table
        _separate_periods(table)
        # By role, the columns in which trials differ.
        self.keys = {
            role: table.ids(role) for role in ("reader", "trial", "text_id") if role in table
        }
        if "text" in table:
            self.keys["text"] = text_column(table)
        self.have_ids = bool(self.keys.keys() - {"reader"})  # of a trial or of a text
        self.rows = np.flatnonzero(keep & self._identified(keep))
        if not len(self.rows):
            raise table.unclear("none of its rows has usable data", "Check the columns' roles")
        self._separate_sessions()

    def _identified(self, keep: Mask) -> Mask:
        table, cure = self.table, "Fill it in on every row; merged cells must be unmerged"
        if "reader" in self.keys:
            readers = self.keys["reader"]
            table.refuse(
                readers.where(lambda cell: not cell) & keep, readers, "names no reader", cure
            )
        role = next((role for role in ("trial", "text_id") if role in self.keys), None)
        if role is None:
            return keep
        nameless = ~self.keys[role].where(holds_name) & keep
        if table.kind != "samples" and 2 * nameless.sum() > keep.sum():
            table.refuse(nameless, self.keys[role], "names no trial", cure)
        table.report_dropped(nameless, "rows outside any trial")
        return ~nameless

    def _separate_sessions(self) -> None:
        """Adds the session columns that tell otherwise equal trials apart to the keys."""
        table = self.table
        id_roles = ("reader", "trial") if "trial" in table else tuple(self.keys)
        for column in table.unused_columns():
            if plain_name(column.name) in SESSION_NAMES and len(column.distinct) > 1:
                keys = [self.keys[role] for role in id_roles if role in self.keys]
                keys += [table.grid.columns[name] for name in table.session_columns]
                if self._count([*keys, column]) > self._count(keys):
                    table.session_columns.append(column.name)
        self.keys |= {f"session {name}": table.tidy_column(name) for name in table.session_columns}

    def _count(self, keys: Sequence[Column]) -> int:
        """How many combinations of these columns the rows have."""
        return count_groups([column.codes[self.rows] for column in keys]) if keys else 1

    def groups(self) -> list[Ints]:
        """The rows of each reader, trial and text, in the order of the file."""
        keys = [column.codes[self.rows] for column in self.keys.values()]
        codes, first = group_codes(keys or [np.zeros(len(self.rows), dtype=np.int8)])
        order = np.argsort(first[codes], kind="stable")
        return np.split(self.rows[order], np.flatnonzero(np.diff(codes[order])) + 1)

    def split_runs(self, rows: Ints) -> list[Ints]:
        """A splitter for rows with no order: a trial ends when its reader goes on to another."""
        return cut(rows, self.comes_back(rows))

    def comes_back(self, rows: Ints) -> Mask:
        """For each step between rows, whether the reader has rows of other trials in between."""
        return np.not_equal(np.diff(self._run_numbers[rows]), 0)

    @cached_property
    def _run_numbers(self) -> Ints:
        """(rows,): a number that rises wherever a reader's next row is of another trial."""
        readers = self.keys["reader"].codes if "reader" in self.keys else np.zeros(len(self.table))
        run = np.zeros(len(self.table), dtype=np.int64)
        by_reader = self.rows[np.argsort(readers[self.rows], kind="stable")]
        changed = np.zeros(len(by_reader), dtype=bool)
        for column in self.keys.values():
            changed[1:] |= np.diff(column.codes[by_reader]) != 0
        run[by_reader] = np.cumsum(changed)
        return run

    def split(
        self, splitter: TrialSplitter, boundary: str, restarts: Restarts | None = None
    ) -> list[TrialRows]:
        """The trials, each of one eye, in the order of the file.

        `boundary` tells the user where the splitter begins a trial: "where the time starts again".
        With `restarts`, a column without a role may split them further.
        """
        groups = self.groups()
        trials = [
            TrialRows(part, eye) for rows, eye in self._one_eye(groups) for part in splitter(rows)
        ]
        self._explain_boundaries(len(trials), len(groups), boundary)
        if restarts:
            trials = self._by_spare_columns(trials, restarts)
        return sorted(trials, key=lambda trial: int(trial.rows.min()))

    def _by_spare_columns(self, trials: list[TrialRows], restarts: Restarts) -> list[TrialRows]:
        """A column that changes only where the reading begins again names a block or a person."""
        begins = np.concatenate([restarts(trial.rows) for trial in trials])
        if not begins.any():
            return trials
        before, after = neighbouring_rows(trials)
        for column in self.table.unused_columns():
            changes = column.codes[before] != column.codes[after]
            is_row_level = (
                column.name.startswith(ROW_LEVEL_PREFIXES) or plain_name(column.name) in TEXT_PARTS
            )
            if not is_row_level and changes.any() and begins[changes].all() and not changes.all():
                self.table.warn(f"a trial also begins wherever {column.name!r} changes.")
                parts = [
                    TrialRows(part, trial.eye)
                    for trial in trials
                    for part in cut(trial.rows, np.diff(column.codes[trial.rows]) != 0)
                ]
                return self._by_spare_columns(parts, restarts)
        return trials

    def _explain_boundaries(self, trials: int, groups: int, boundary: str) -> None:
        """Tells the user where trials begin, unless the table's trial column alone says it."""
        table = self.table
        if "trial" in table:
            keys = [key for role, key in self.keys.items() if role not in ("text_id", "text")]
            is_split_by_text = groups > self._count(keys)
        elif table.layout is EXPORT:
            return
        else:
            is_split_by_text = self.have_ids
        rules = []
        if is_split_by_text:
            rules.append("with each text")
        if trials > groups:
            rules.append(boundary)
        where, total = " and ".join(rules), count(trials, "trial")
        if "trial" not in table:
            rule = f"a trial begins {where}" if rules else "each reader has one trial"
            table.warn(f"there is no trial column, so {rule}, which gives {total}.")
        elif rules:
            table.warn(
                "a reader has the same trial number more than once, so a trial also begins "
                f"{where}, which gives {total}."
            )

    def _one_eye(self, groups: list[Ints]) -> Iterator[tuple[Ints, str | None]]:
        """Each group's rows of one eye: the user's choice, else the eye with most rows in all."""
        if "eye" not in self.table:
            yield from ((rows, None) for rows in groups)
            return
        eyes = self.table["eye"].mapped(_eye_name)
        totals = Counter(eyes.cells(self.rows))
        wanted = self.table.hints.eye
        ranked = sorted(totals, key=lambda eye: (eye != wanted, -totals[eye], eye != "right"))
        rank = np.array([ranked.index(eye) if eye in totals else 0 for eye in eyes.values[:100]])
        self.table.refuse(eyes.codes >= 100, eyes, "is not an eye", "Choose another --column eye=")
        dropped = 0
        for rows in groups:
            ranks = rank[eyes.codes[rows]]
            chosen = rows[ranks == ranks.min()]
            dropped += len(rows) - len(chosen)
            yield chosen, _EYES.get(eyes[chosen[0]])
        if dropped:
            self.table.grid.notes["rows of the other eye left out"] += dropped
            self.table.warn(
                f"it has both eyes. Where a trial has two, only {ranked[0]!r} is read; choose "
                "with --eye."
            )

    def stimulus(self, rows: Ints, areas: Areas | None, partial: bool = False) -> Stimulus:
        """The text of a trial's rows. `partial` says that `areas` has only the fixated ones."""
        name, content = (self._cell(role, rows) for role in ("text_id", "text"))
        return Stimulus(name or "", content, areas, partial and areas is not None)

    def _cell(self, role: str, rows: Ints) -> str | None:
        cell = self.keys[role][rows[0]] if role in self.keys else ""
        return cell if holds_name(cell) else None

    def recordings(self, trials: Sequence[TrialRows]) -> Iterator[Recording]:
        """One for each trial, still without its stimulus and gaze."""
        table, trial_columns = (
            self.table,
            TrialColumns(self.table, [trial.rows for trial in trials]),
        )
        conditions, responses, correctness = map(
            trial_columns.of_role, ("condition", "response", "correct")
        )
        constant = trial_columns.constant_columns()
        if "reader" not in table.hints.columns:
            spare = [column for column in table.unused_columns() if column in constant]
            ask = ask_for_namesakes if "reader" in table else ask_for_reader
            ask(table, spare, trial_columns.first_rows, self._text_columns())
        table.stored_columns.update(column.name for column in constant)
        trial_variables = row_variables(table, constant, trial_columns.first_rows)
        sessions = (
            [table.tidy_column(name) for name in table.session_columns] if "trial" in table else []
        )
        trials_so_far: Counter[str] = Counter()
        names = UniqueNames()
        for index, trial in enumerate(trials):
            reader = self.table.file.stem
            if "reader" in self.keys:
                reader = self.keys["reader"][trial.rows[0]]
            trials_so_far[reader] += 1
            name = self._cell("trial", trial.rows) or str(trials_so_far[reader])
            name = "-".join([name, *(session[trial.rows[0]] for session in sessions)])
            yield Recording(
                reader,
                names.claim(name, reader),
                trials_so_far[reader],
                eye=trial.eye,
                condition=conditions[index] or "",
                response=responses[index],
                correct=parse_bool(correctness[index] or ""),
                variables=trial_variables[index],
            )

    def _text_columns(self) -> list[Column]:
        """The columns in which one reader's trials usually differ."""
        table = self.table
        columns = [self.keys[role] for role in ("text_id", "text") if role in self.keys]
        if not columns:
            columns = [table[role] for role in ("trial", "label", "area") if role in table][:1]
        if not columns:
            return []
        return columns + [table.grid.columns[name] for name in table.session_columns]


def text_column(table: Table) -> Column:
    """The column of whole texts. Raises `BadFile` if one is too long."""
    column = table["text"]
    too_long = column.where(lambda cell: len(cell) > MAX_TEXT_CHARACTERS)
    problem = f"begins a text of more than {MAX_TEXT_CHARACTERS:,} characters"
    table.refuse(too_long, column, problem, "Split it into shorter texts")
    return column


def neighbouring_rows(trials: Sequence[TrialRows]) -> tuple[Ints, Ints]:
    """Each row that has a next one in its trial, and that next one."""
    before = np.concatenate([trial.rows[:-1] for trial in trials])
    return before, np.concatenate([trial.rows[1:] for trial in trials])


def cut(rows: Ints, between: Mask) -> list[Ints]:
    """The rows in parts. `between` is (len(rows) - 1,), and marks the steps at which to cut."""
    return np.split(rows, np.flatnonzero(between) + 1)


def is_fragmented(rows: Ints, parts: Sequence[Ints]) -> bool:
    """Whether the rows were cut into so many short parts that these cannot be readings."""
    return len(rows) > 10 and 5 * len(parts) > 2 * len(rows)


def _eye_name(cell: str) -> str:
    cell = cell.strip().lower()
    return _EYES.get(cell, cell)


def _separate_periods(table: Table) -> None:
    """Data Viewer repeats a trial's rows for each interest period; pooled, they count twice."""
    names = {plain_name(name): column for name, column in table.grid.columns.items()}
    period = names.get("iplabel") or names.get("ipindex")
    if period is None or "trial" not in table or period.name in table.roles["trial"]:
        return
    if sum(not is_missing(cell) for cell in period.values) > 1:
        table.roles["trial"].append(period.name)
        table.warn(
            f"each interest period in {period.name!r} is read as a trial of its own. To keep one, "
            "export only that period."
        )
