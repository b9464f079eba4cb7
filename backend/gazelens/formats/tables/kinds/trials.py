"""Cut a table's rows into trials, and collect what is known of each trial."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.formats.contents import Areas, Recording, Stimulus
from gazelens.formats.files import MAX_TEXT_CHARACTERS
from gazelens.formats.naming import UniqueNames
from gazelens.formats.tables.columns.layouts import EXPORT
from gazelens.formats.tables.columns.numbers import is_named, is_number, truth, typed
from gazelens.formats.tables.columns.people import ask_for_namesakes, ask_for_reader
from gazelens.formats.tables.columns.roles import SESSION_NAMES, TEXT_PARTS, plain
from gazelens.formats.tables.columns.table import Table, combine
from gazelens.formats.tables.files.grid import Column, is_missing
from gazelens.wording import count

_EYES = {"l": "left", "left": "left", "r": "right", "right": "right"}
# Data Viewer's columns about one fixation, area or sample, even where they happen not to vary.
_OF_A_ROW = ("CURRENT_", "NEXT_", "PREVIOUS_", "IA_", "LEFT_", "RIGHT_", "SAMPLE_", "column ")
# Orders the rows of one reader, trial and text, in several parts if they hold several readings.
Splitter = Callable[[Ints], list[Ints]]
# For each step between the rows of a trial, whether it looks as if a reading began there.
Restarts = Callable[[Ints], Mask]
PAUSE_MS = 2000.0  # longer than any blink


@dataclass(frozen=True, eq=False)
class TrialRows:
    rows: Ints
    eye: str | None


class Trials:
    """Who read what, for every row."""

    def __init__(self, table: Table, keep: Mask) -> None:
        self.table = table
        _separate_periods(table)
        self.keys = {r: table.names(r) for r in ("reader", "trial", "text_id") if r in table}
        if "text" in table:
            self.keys["text"] = texts(table)
        self.named = bool(self.keys.keys() - {"reader"})
        self.rows = np.flatnonzero(keep & self._identified(keep))
        if not len(self.rows):
            raise table.unclear("none of its rows has usable data", "Check the columns' roles")
        self._separate_sessions()
        self.eyes = table["eye"].mapped(lambda c: c.strip().lower()) if "eye" in table else None

    def _identified(self, keep: Mask) -> Mask:
        table, cure = self.table, "Fill it in on every row; merged cells must be unmerged"
        if "reader" in self.keys:
            readers = self.keys["reader"]
            table.refuse(readers.where("".__eq__) & keep, readers, "names no reader", cure)
        role = next((role for role in ("trial", "text_id") if role in self.keys), None)
        if role is None:
            return keep
        nameless = ~self.keys[role].where(is_named) & keep
        if table.kind != "samples" and 2 * nameless.sum() > keep.sum():
            table.refuse(nameless, self.keys[role], "names no trial", cure)
        table.drop(nameless, "rows outside any trial")
        return ~nameless

    def _separate_sessions(self) -> None:
        table = self.table
        naming = ("reader", "trial") if "trial" in table else tuple(self.keys)
        for column in table.unused():
            if plain(column.name) in SESSION_NAMES and len(column.distinct) > 1:
                keys = [self.keys[role] for role in naming if role in self.keys]
                keys += [table.grid.columns[name] for name in table.sessions]
                if self._count([*keys, column]) > self._count(keys):
                    table.sessions.append(column.name)
        self.keys |= {f"session {name}": table.tidy(name) for name in table.sessions}

    def _count(self, keys: Sequence[Column]) -> int:
        """Of their combinations."""
        return len(combine([column.codes[self.rows] for column in keys])[1]) if keys else 1

    def groups(self) -> list[Ints]:
        """The rows of each reader, trial and text, in the order of the file."""
        keys = [column.codes[self.rows] for column in self.keys.values()]
        codes, first = combine(keys or [np.zeros(len(self.rows), dtype=np.int8)])
        order = np.argsort(first[codes], kind="stable")
        return np.split(self.rows[order], np.flatnonzero(np.diff(codes[order])) + 1)

    def runs(self) -> Splitter:
        """Where nothing gives an order, a trial ends when its reader goes on to another."""
        return lambda rows: cut(rows, self.comes_back(rows))

    def comes_back(self, rows: Ints) -> Mask:
        """For each step between rows, whether the reader has rows of other trials in between."""
        return np.not_equal(np.diff(self._runs[rows]), 0)

    @cached_property
    def _runs(self) -> Ints:
        readers = self.keys["reader"].codes if "reader" in self.keys else np.zeros(len(self.table))
        run = np.zeros(len(self.table), dtype=np.int64)
        by_reader = self.rows[np.argsort(readers[self.rows], kind="stable")]
        changed = np.zeros(len(by_reader), dtype=bool)
        for column in self.keys.values():
            changed[1:] |= np.diff(column.codes[by_reader]) != 0
        run[by_reader] = np.cumsum(changed)
        return run

    def split(
        self, splitter: Splitter, sign: str, restarts: Restarts | None = None
    ) -> list[TrialRows]:
        """`sign` says how the splitter knows that a trial begins."""
        groups = self.groups()
        found = [
            TrialRows(part, eye) for rows, eye in self._one_eye(groups) for part in splitter(rows)
        ]
        self._explain(len(found), len(groups), sign)
        if restarts:
            found = self._by_spare_columns(found, restarts)
        return sorted(found, key=lambda trial: int(trial.rows.min()))

    def _by_spare_columns(self, found: list[TrialRows], restarts: Restarts) -> list[TrialRows]:
        """A column that changes only where the reading begins again names a block or a person."""
        begins = np.concatenate([restarts(trial.rows) for trial in found])
        if not begins.any():
            return found
        before, after = neighbouring_rows(found)
        for column in self.table.unused():
            changes = column.codes[before] != column.codes[after]
            is_of_a_row = column.name.startswith(_OF_A_ROW) or plain(column.name) in TEXT_PARTS
            if not is_of_a_row and changes.any() and begins[changes].all() and not changes.all():
                self.table.warn(f"a trial also begins wherever {column.name!r} changes.")
                parts = [
                    TrialRows(part, trial.eye)
                    for trial in found
                    for part in cut(trial.rows, np.diff(column.codes[trial.rows]) != 0)
                ]
                return self._by_spare_columns(parts, restarts)
        return found

    def _explain(self, trials: int, groups: int, sign: str) -> None:
        table, made = self.table, count(trials, "trial")
        again = [sign] * (trials > groups)
        if "trial" in table:
            keys = [key for role, key in self.keys.items() if role not in ("text_id", "text")]
            if rules := ["with each text"] * (groups > self._count(keys)) + again:
                table.warn(
                    "a reader has the same trial number more than once, so a trial also begins "
                    f"{' and '.join(rules)}, which gives {made}."
                )
            return
        if table.layout is EXPORT:
            return
        rules = ["with each text"] * self.named + again
        rule = f"a trial begins {' and '.join(rules)}" if rules else "each reader has one trial"
        table.warn(f"there is no trial column, so {rule}, which gives {made}.")

    def _one_eye(self, groups: list[Ints]) -> Iterator[tuple[Ints, str | None]]:
        if self.eyes is None:
            yield from ((rows, None) for rows in groups)
            return
        eyes = self.eyes.mapped(lambda cell: _EYES.get(cell, cell))
        totals = Counter(eyes.cells(self.rows))
        wanted = self.table.hints.eye
        ranked = sorted(totals, key=lambda e: (e != wanted, -totals[e], e != "right"))
        rank = np.array([ranked.index(e) if e in totals else 0 for e in eyes.values[:100]])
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
        name, content = (self._cell(role, rows) for role in ("text_id", "text"))
        return Stimulus(name or "", content, areas, partial and areas is not None)

    def _cell(self, role: str, rows: Ints) -> str | None:
        cell = self.keys[role][rows[0]] if role in self.keys else ""
        return cell if is_named(cell) else None

    def recordings(self, trials: Sequence[TrialRows]) -> Iterator[Recording]:
        """One for each trial, still without its stimulus and gaze."""
        table, facts = self.table, Facts(self.table, trials)
        conditions, responses, verdicts = map(facts.of_role, ("condition", "response", "correct"))
        constant = facts.constant_columns()
        if "reader" not in table.hints.columns:
            spare = [column for column in table.unused() if column in constant]
            ask = ask_for_namesakes if "reader" in table else ask_for_reader
            ask(table, spare, facts.first, self._what_was_read())
        table.kept.update(column.name for column in constant)
        of_trials = variables(table, constant, facts.first)
        sessions = [table.tidy(name) for name in table.sessions] if "trial" in table else []
        places: Counter[str] = Counter()
        names = UniqueNames()
        for number, trial in enumerate(trials):
            reader = self.table.file.stem
            if "reader" in self.keys:
                reader = self.keys["reader"][trial.rows[0]]
            places[reader] += 1
            name = self._cell("trial", trial.rows) or str(places[reader])
            name = "-".join([name, *(session[trial.rows[0]] for session in sessions)])
            yield Recording(
                reader,
                names.claim(name, reader),
                places[reader],
                eye=trial.eye,
                condition=conditions[number] or "",
                response=responses[number],
                correct=truth(verdicts[number] or ""),
                variables=of_trials[number],
            )

    def _what_was_read(self) -> list[Column]:
        """The columns in which one reader's trials usually differ."""
        table = self.table
        read = [self.keys[role] for role in ("text_id", "text") if role in self.keys]
        read = read or [table[role] for role in ("trial", "label", "area") if role in table][:1]
        return read + [table.grid.columns[name] for name in table.sessions] if read else []


class Facts:
    """What the columns say of whole trials."""

    def __init__(self, table: Table, found: Sequence[TrialRows]) -> None:
        self.table, trials = table, [trial.rows for trial in found]
        self.first = np.array([rows[0] for rows in trials])
        self.rows = np.concatenate(trials)
        self.starts = np.cumsum([0, *(len(rows) for rows in trials[:-1])])

    def varies(self, column: Column) -> Mask:
        codes = column.codes[self.rows]
        lowest: Ints = np.minimum.reduceat(codes, self.starts)
        return np.less(lowest, np.maximum.reduceat(codes, self.starts))

    def of_role(self, role: str) -> list[str | None]:
        if role not in self.table:
            return [None] * len(self.first)
        column = self.table.names(role)
        varies = self.varies(column)
        # Between trials, A and a may be two conditions. Within one, they are one.
        if varies.any() and not self.varies(respelled := _in_usual_spelling(column)).any():
            column, varies = respelled, np.zeros_like(varies)
        if varies.any():
            self.table.warn(
                f"{column.name!r} changes within {count(int(varies.sum()), 'trial')}, where it is "
                f"not used as the role {role}."
            )
        cells = zip(column.cells(self.first), varies.tolist(), strict=True)
        return [cell if is_named(cell) and not mixed else None for cell, mixed in cells]

    def constant_columns(self) -> list[Column]:
        """The trials' variables. A trial's number is one, as it gives the order of reading."""
        table = self.table
        columns = [column for column in spare_columns(table) if column.name not in table.kept]
        is_one_column = len(table.roles.get("trial", ())) == 1
        if is_one_column and all(map(is_number, table["trial"].cells(self.first))):
            columns.insert(0, table.names("trial"))
        return [
            column
            for column in columns
            if not column.name.startswith(_OF_A_ROW) and not self.varies(column).any()
        ]


def _in_usual_spelling(column: Column) -> Column:
    """Cells that differ only in case or a full stop get the most frequent of their spellings."""
    usual: dict[str, str] = {}
    for code in np.argsort(-np.bincount(column.codes, minlength=len(column.values)), kind="stable"):
        usual.setdefault(_folded(column.values[code]), column.values[code])
    return column.mapped(lambda cell: usual[_folded(cell)])


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).casefold().rstrip(".")


def spare_columns(table: Table) -> list[Column]:
    """Those without a role, and the parts of an id, by which one may want to filter."""
    used = {names[0] for role, names in table.roles.items() if len(names) == 1}
    used.update(*(table.roles.get(role, ()) for role in ("labels", "choices", "references")))
    return [column for name, column in table.grid.columns.items() if name not in used]


def variables(table: Table, columns: Sequence[Column], rows: Ints) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in range(len(rows))]
    for column in columns:
        codes, places = np.unique(column.codes[rows], return_inverse=True)
        values = typed(column.distinct.take(codes).to_pylist(), table.decimal(column))
        for record, place in zip(found, places.tolist(), strict=True):
            if values[place] is not None:
                record[column.name] = values[place]
    return found


def texts(table: Table) -> Column:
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
    return np.split(rows, np.flatnonzero(between) + 1)


def _separate_periods(table: Table) -> None:
    """Data Viewer repeats a trial's rows for each interest period; pooled, they count twice."""
    names = {plain(name): column for name, column in table.grid.columns.items()}
    period = names.get("iplabel") or names.get("ipindex")
    if period is None or "trial" not in table or period.name in table.roles["trial"]:
        return
    if sum(not is_missing(cell) for cell in period.values) > 1:
        table.roles["trial"].append(period.name)
        table.warn(
            f"each interest period in {period.name!r} is read as a trial of its own. To keep one, "
            "export only that period."
        )
