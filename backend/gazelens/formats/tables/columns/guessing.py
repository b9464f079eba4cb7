"""Which kind of table a grid is, from the roles that its columns could have in each kind."""

import re

import numpy as np

from gazelens.arrays import Ints
from gazelens.formats.contents import Hints, TableKind
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.exported import assign_export_roles, remove_formula_guards
from gazelens.formats.tables.columns.imported import holds_amounts
from gazelens.formats.tables.columns.layouts import EXPORT, KnownLayout, layout_of
from gazelens.formats.tables.columns.matching import WORD_ROW_ROLES, ColumnFinder, find_roles
from gazelens.formats.tables.columns.roles import ID_LEVELS, ROLES, SESSION_NAMES, plain_name
from gazelens.formats.tables.columns.table import Roles, Table, group_codes
from gazelens.formats.tables.columns.tokens import are_tokens
from gazelens.formats.tables.columns.value_tests import holds_ids
from gazelens.formats.tables.files.grid import Grid, is_missing
from gazelens.formats.tables.kinds.features import is_feature
from gazelens.gaze.measures import MEASURES

# Data Viewer's other reports, by a column that only they have.
_OTHER_REPORTS = {
    "saccade": r"CURRENT_SAC_.+",
    "message": r"CURRENT_MSG_.+",
    "trial": r"SACCADE_COUNT|BLINK_COUNT|AVERAGE_FIXATION_DURATION|VISITED_INTEREST_AREA_COUNT",
}


def guess_table(file: InputFile, grid: Grid, hints: Hints) -> Table:
    """The grid with a kind and its columns' roles: as the hints say, and otherwise guessed.

    Raises `UnclearTable` if no kind fits.
    """
    _refuse_unknown_roles(file, hints)
    remove_formula_guards(file, grid)
    layout = layout_of({plain_name(name) for name in grid.columns})
    options = {
        kind: find_roles(grid, kind, hints, layout if kind == "measures" else None)
        for kind in ROLES
    }
    guessed = hints.kind or _guess_kind(options, hints, layout) or _kind_of_word_rows(grid, options)
    kind = guessed or max(options, key=lambda candidate: len(options[candidate]))
    table = Table(file, grid, hints, kind, options[kind])
    table.is_data_viewer = _is_data_viewer(table)
    table.layout = layout if kind == "measures" else None
    _check_hints(table)
    if hints.kind is None:
        _refuse_other_reports(table)
    if guessed is None:
        cure = f"Name it with --kind ({', '.join(ROLES)}) and its columns with --column ROLE=NAME"
        problem = "no column's name says that it holds gaze, words, word boxes or texts"
        raise table.unclear(problem, cure)
    if table.layout is EXPORT:
        assign_export_roles(table)
    elif "text_id" not in hints.columns:
        _refine_text_id(table)
        _name_texts_by_session(table)
    return table


def _refuse_unknown_roles(file: InputFile, hints: Hints) -> None:
    known = {role for roles in ROLES.values() for role in roles}
    if unknown := hints.columns.keys() - known:
        listed = ", ".join(ROLES[hints.kind] if hints.kind else sorted(known))
        raise BadFile(file.name, f"there is no role {min(unknown)!r}", f"Use one of: {listed}")


def _guess_kind(
    options: dict[TableKind, Roles], hints: Hints, layout: KnownLayout | None
) -> TableKind | None:
    """The first kind, from the most distinctive on, whose essential roles have columns."""
    if hinted := _kind_of_hinted_role(options, hints):
        return hinted
    if "misread" in options["misreadings"]:
        return "misreadings"
    if layout is EXPORT:
        return "measures"
    fixations, measures = options["fixations"], options["measures"]
    has_durations = "duration" in fixations or {"onset", "end"} <= fixations.keys()
    has_positions = "x" in fixations or "area" in fixations
    if "duration" in fixations and "fix" in plain_name(fixations["duration"][0]):
        return "fixations"
    has_measures = measures.keys() & (MEASURES.keys() - {"skipping"})
    has_events = has_durations and fixations.keys() & {"onset", "x"}
    if has_measures and not has_events:
        return "measures"
    if has_durations and has_positions:
        return "fixations"
    if "time" in options["samples"] and options["samples"].keys() & {"x", "left_x", "right_x"}:
        return "samples"
    if "left" in options["areas"]:
        return "areas"
    if "press" in options["keystrokes"] and options["keystrokes"].keys() & {"key", "keycode"}:
        return "keystrokes"
    maps, has_texts = options["maps"], "text" in options["texts"]
    locates_words = "area" in maps or ({"label", "text_id"} <= maps.keys() and not has_texts)
    if "value" in maps and locates_words and "reader" not in options["misreadings"]:
        return "maps"
    has_word_column = "label" in measures and plain_name(measures["label"][0]) == "word"
    if has_texts and not has_positions and not ("reader" in measures and has_word_column):
        return "texts"
    return None


def _kind_of_hinted_role(options: dict[TableKind, Roles], hints: Hints) -> TableKind | None:
    """The user may have named a column for a role that only one kind of table has."""
    for role, name in hints.columns.items():
        kinds = [kind for kind, roles in ROLES.items() if role in roles]
        if name and len(kinds) == 1 and role in options[kinds[0]]:
            return kinds[0]
    return None


def _kind_of_word_rows(grid: Grid, options: dict[TableKind, Roles]) -> TableKind | None:
    """For a row to each word, with numbers of which we know nothing, or with none."""
    roles, maps = options["measures"], options["maps"]
    used = {name for names in roles.values() for name in names}
    has_amounts = any(holds_amounts(grid.columns[name]) for name in grid.columns.keys() - used)
    if roles.keys() & {"label", "area"} and roles.keys() & {"trial", "text_id", "text"}:
        if has_amounts or "skipping" in roles:
            return "measures"
        return "texts" if "label" in options["texts"] and "reader" not in roles else None
    if {"label", "area"} <= roles.keys() and "reader" in roles and has_amounts:
        return "measures"
    if {"label", "value"} <= maps.keys() and are_tokens(grid.columns[maps["label"][0]]):
        return "maps"
    # Without anything that says who read them or where, they are words of no particular text.
    context = options["fixations"].keys() & {"reader", "trial", "text_id", "text", "area", "x"}
    if options["features"] and not context and any(map(is_feature, grid.columns.values())):
        return "features"
    return None


def _refuse_other_reports(table: Table) -> None:
    names = list(table.grid.columns)
    if table.kind == "texts" and "text" in table:
        return
    if table.roles.keys() & {"area", "x", "left_x", "right_x"} or table.is_data_viewer:
        return
    for report, pattern in _OTHER_REPORTS.items():
        if any(re.fullmatch(pattern, name) for name in names):
            problem = f"this is Data Viewer's {report} report, which says nothing of single words"
            raise table.unclear(problem, "Export a fixation report or an interest-area report")


def _is_data_viewer(table: Table) -> bool:
    names = [plain_name(name) for names in table.roles.values() for name in names]
    if table.kind == "fixations":
        return any(name.startswith("currentfix") for name in names)
    return table.kind in ("measures", "areas") and "iaid" in names


def _check_hints(table: Table) -> None:
    for role, name in table.hints.columns.items():
        if table.kind == "texts" and "text" in table and role in WORD_ROW_ROLES:
            continue  # meant for a table of gaze that comes with it
        if name and role in ROLES[table.kind] and role not in table:
            cure = f"Its columns are: {', '.join(list(table.grid.columns)[:60])}"
            raise table.unclear(f"it has no column {name!r} for the role {role}", cure)


def _refine_text_id(table: Table) -> None:
    """Where word numbers start again with each page or sentence, that is part of the text's id."""
    if "area" not in table or "text_id" not in table or table.kind == "texts":
        return
    finder = ColumnFinder(table.grid)
    finder.claim(
        [name for role, names in table.roles.items() if role != "screen" for name in names]
    )
    parts = [name for level in ID_LEVELS[1:] for name in finder.take(level, holds_ids)]
    for name in parts:
        word_key = [*table.roles.get("reader", ()), *table.roles["text_id"], *table.roles["area"]]
        first = _first_row_like(table, word_key)
        part = table.grid.columns[name]
        filled = ~part.where(is_missing) & ~table["area"].where(is_missing)
        differing = filled & filled[first] & (part.codes != part.codes[first])
        if np.mean(differing) > 0.05:
            table.roles["text_id"].append(name)


def _first_row_like(table: Table, names: list[str]) -> Ints:
    """(rows,): for each row, the first that has the same cells in these columns."""
    codes, first_rows = group_codes([table.grid.columns[name].codes for name in names])
    return first_rows[codes]


def _name_texts_by_session(table: Table) -> None:
    """Where each session numbers its own texts from 1, an id's texts are not versions of one."""
    if not {"text_id", "area", "label"} <= table.roles.keys():
        return

    def differing(names: list[str]) -> float:
        """The share of rows whose word is not the first that has the same cells in these."""
        words = table["label"].codes
        return float(np.mean(words != words[_first_row_like(table, names)]))

    for column in table.unused_columns():
        if plain_name(column.name) in SESSION_NAMES and len(column.distinct) > 1:
            word_key = [*table.roles["text_id"], *table.roles["area"]]
            # Sessions may show an item's versions in turn, but one condition has one wording.
            version_key = [*word_key, *table.roles.get("condition", ())]
            rewords = differing(version_key) > 0.02 and not differing([column.name, *version_key])
            is_other_text = differing(word_key) - differing([column.name, *word_key]) > 0.25
            if is_other_text or ("condition" in table and rewords):
                table.roles["text_id"].insert(0, column.name)
