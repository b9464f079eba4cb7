"""Which kind of table this is and which column has which role, from names and values."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from gazelens.formats.contents import Hints, TableKind
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.columns.exported import remove_guards, settle_export
from gazelens.formats.tables.columns.imported import holds_amounts
from gazelens.formats.tables.columns.layouts import EXPORT, KnownLayout, layout_of
from gazelens.formats.tables.columns.numbers import is_number, truth
from gazelens.formats.tables.columns.roles import (
    ID_LEVELS,
    ROLES,
    SESSION_NAMES,
    named_unit,
    plain,
    synonyms,
)
from gazelens.formats.tables.columns.table import JOIN, Roles, Table, combine
from gazelens.formats.tables.columns.tokens import are_tokens
from gazelens.formats.tables.files.grid import Column, Grid, is_missing
from gazelens.formats.tables.kinds.features import is_feature
from gazelens.gaze.measures import MEASURES

JOINABLE = {"reader", "trial", "text_id", "item_id", "condition"}  # roles of several columns
JOINABLE |= {"labels", "choices", "references", "values"}
# Data Viewer's other reports, by a column that only they have.
_OTHER_REPORTS = {
    "saccade": r"CURRENT_SAC_.+",
    "message": r"CURRENT_MSG_.+",
    "trial": r"SACCADE_COUNT|BLINK_COUNT|AVERAGE_FIXATION_DURATION|VISITED_INTEREST_AREA_COUNT",
}
_OF_WORD_ROWS = ("label", "area")
_BOX_ROLES = ("left", "top", "right", "bottom", "width", "height")
_NUMBERED_COLUMNS = {
    "choices": r"(choice|option|answer|ending|alternative)([a-h]|\d)",
    "references": r"(reference|ref|summary)\d",
}
# Tried after the full names: Default_Polarity, StimSlide.ACC.
_ENDINGS = {"labels": ("label", "polarity", "sentiment"), "correct": ("acc", "accuracy")}
NUMBERED_WORD = re.compile(r"(.*)_\d+", re.DOTALL)  # the_0, the_1: a word and its occurrence


def understand(file: InputFile, grid: Grid, hints: Hints) -> Table:
    known = {role for roles in ROLES.values() for role in roles}
    for role in sorted(hints.columns.keys() - known):
        listed = ", ".join(ROLES[hints.kind] if hints.kind else sorted(known))
        raise BadFile(file.name, f"there is no role {role!r}", f"Use one of: {listed}")
    remove_guards(file, grid)
    layout = layout_of({plain(name) for name in grid.columns})
    options = {
        kind: _roles(grid, kind, hints, layout if kind == "measures" else None) for kind in ROLES
    }
    guessed = hints.kind or _kind(options, hints, layout) or _kind_of_word_rows(grid, options)
    kind = guessed or max(options, key=lambda each: len(options[each]))
    table = Table(file, grid, hints, kind, options[kind])
    table.data_viewer = _is_data_viewer(table)
    table.layout = layout if kind == "measures" else None
    _check_hints(table)
    if hints.kind is None:
        _refuse_other_reports(table)
    if guessed is None:
        cure = f"Name it with --kind ({', '.join(ROLES)}) and its columns with --column ROLE=NAME"
        problem = "no column's name says that it holds gaze, words, word boxes or texts"
        raise table.unclear(problem, cure)
    if table.layout is EXPORT:
        settle_export(table)
    elif "text_id" not in hints.columns:
        _refine_text_id(table)
        _name_texts_by_session(table)
    return table


def _kind(
    options: dict[TableKind, Roles], hints: Hints, layout: KnownLayout | None
) -> TableKind | None:
    fixations, samples, measures, areas, texts, keys, _, marks, maps = options.values()
    for role in (role for role, name in hints.columns.items() if name):
        owners = [kind for kind, roles in ROLES.items() if role in roles]
        if len(owners) == 1 and role in options[owners[0]]:
            return owners[0]
    if "misread" in marks:
        return "misreadings"
    if layout is EXPORT:
        return "measures"
    timed = "duration" in fixations or {"onset", "end"} <= fixations.keys()
    placed = "x" in fixations or "area" in fixations
    if timed and "fix" in plain(fixations.get("duration", [""])[0]):
        return "fixations"
    if measures.keys() & (MEASURES.keys() - {"skipping"}) and not (
        timed and fixations.keys() & {"onset", "x"}
    ):
        return "measures"
    if timed and placed:
        return "fixations"
    if "time" in samples and samples.keys() & {"x", "left_x", "right_x"}:
        return "samples"
    if "left" in areas:
        return "areas"
    if "press" in keys and keys.keys() & {"key", "keycode"}:
        return "keystrokes"
    is_placed = "area" in maps or ({"label", "text_id"} <= maps.keys() and "text" not in texts)
    if "value" in maps and is_placed and "reader" not in marks:
        return "maps"
    is_read = "reader" in measures and plain(measures.get("label", [""])[0]) == "word"
    return "texts" if "text" in texts and not placed and not is_read else None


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
    placing = options["fixations"].keys() & {"reader", "trial", "text_id", "text", "area", "x"}
    if options["features"] and not placing and any(map(is_feature, grid.columns.values())):
        return "features"
    return None


def _refuse_other_reports(table: Table) -> None:
    names = list(table.grid.columns)
    if table.kind == "texts" and "text" in table:
        return
    if table.roles.keys() & {"area", "x", "left_x", "right_x"} or table.data_viewer:
        return
    for report, sign in _OTHER_REPORTS.items():
        if any(re.fullmatch(sign, name) for name in names):
            problem = f"this is Data Viewer's {report} report, which says nothing of single words"
            raise table.unclear(problem, "Export a fixation report or an interest-area report")


def _is_data_viewer(table: Table) -> bool:
    names = [plain(name) for names in table.roles.values() for name in names]
    if table.kind == "fixations":
        return any(name.startswith("currentfix") for name in names)
    return table.kind in ("measures", "areas") and "iaid" in names


def _check_hints(table: Table) -> None:
    for role, name in table.hints.columns.items():
        if table.kind == "texts" and "text" in table and role in _OF_WORD_ROWS:
            continue  # meant for a table of gaze that comes with it
        if name and role in ROLES[table.kind] and role not in table:
            cure = f"Its columns are: {', '.join(list(table.grid.columns)[:60])}"
            raise table.unclear(f"it has no column {name!r} for the role {role}", cure)


def _roles(grid: Grid, kind: TableKind, hints: Hints, layout: KnownLayout | None) -> Roles:
    finder = _Finder(grid)
    roles: Roles = {}
    for role, name in hints.columns.items():
        if name and role in ROLES[kind] and (found := finder.named(name, role in JOINABLE)):
            roles[role] = found
    free = [role for role in ROLES[kind] if role not in hints.columns]
    if layout:
        roles |= _of_layout(finder, layout, free)
        free = [] if layout is EXPORT else [role for role in free if role not in roles]
    # A column called "text" may hold the text, a word or an id, so those that look at values lead.
    leading = ("text", "label") if kind == "areas" else ("text",)
    for role in sorted(free, key=lambda role: role not in leading):
        if kind == "texts" and role in _OF_WORD_ROWS and "text" in roles:
            continue
        if found := _guess(finder, role, kind):
            roles[role] = found
    if kind == "texts" and "text" in roles:
        roles = {role: names for role, names in roles.items() if role not in _OF_WORD_ROWS}
    _keep_whole_boxes(roles, free)
    return roles


def _of_layout(finder: "_Finder", layout: KnownLayout, free: list[str]) -> Roles:
    roles: Roles = {}
    chosen = set(finder.taken)  # by the user
    for role, alternatives in layout.roles.items():
        for wanted in alternatives.split() if role in free else ():
            found = [finder.by_name.get(part, [""])[0] for part in wanted.split(JOIN)]
            if all(found) and (role in JOINABLE or chosen.isdisjoint(found)):
                roles[role] = finder.claim(found)
                break
    for name in f"{layout.others} {layout.other_times}".split():
        finder.claim(finder.by_name.get(name, []))
    return roles


def _guess(finder: "_Finder", role: str, kind: TableKind) -> list[str]:
    test = _TESTS.get(role, _any)
    if kind == "texts" and role == "text":
        # Beside a summary, "source" is what was summarised. Elsewhere it says where a text is from.
        is_paired = finder.by_name.keys() & set(synonyms("references", kind))
        names = [*synonyms(role, kind), *(["source"] if is_paired else [])]
        return finder.take(names, test) or finder.take(["text", "sentence"], _words)
    if role in _NUMBERED_COLUMNS and len(found := finder.matching(_NUMBERED_COLUMNS[role])) > 1:
        return found
    if found := finder.take(synonyms(role, kind), test):
        return found
    if role == "choices" and {"question", "a", "b"} <= finder.by_name.keys():
        return finder.matching("[a-h]")
    if role == "answer" and "question" in finder.by_name:
        return finder.take(["correct"], lambda column: not _is_verdict(column))
    if role == "text_id":
        levels = [name for level in ID_LEVELS for name in finder.take(level, test, claim=False)]
        # Pages and sentences are parts of a text, unless nothing larger is named.
        larger = [name for name in levels if any(plain(name) in each for each in ID_LEVELS[:2])]
        return finder.claim(levels if kind == "texts" else larger or levels[-1:])
    if role == "area":
        found = finder.take(["word", "ia", "aoi"], _integers)
        if found or kind not in ("measures", "maps", "texts"):
            return found
        return finder.take(["zone", "roi", "position", "pos"], _numbers_rows)
    if role == "label" and kind != "features":
        return finder.take(["wordid", "wordlex", "words"], _holds_words)
    endings = [name for name in finder.by_name if name.endswith(_ENDINGS.get(role, ()))]
    return finder.take(endings, test)


def _keep_whole_boxes(roles: Roles, free: list[str]) -> None:
    for edge, size in (("right", "width"), ("bottom", "height")):
        if edge in roles and size in roles:
            roles.pop(edge if edge in free and size not in free else size)
    if sum(role in roles for role in _BOX_ROLES) < 4:
        for role in set(_BOX_ROLES) & set(free):
            roles.pop(role, None)


def _refine_text_id(table: Table) -> None:
    """Where word numbers start again with each page or sentence, that is part of the text's id."""
    if "area" not in table or "text_id" not in table or table.kind == "texts":
        return
    finder = _Finder(table.grid)
    finder.claim(
        [name for role, names in table.roles.items() if role != "screen" for name in names]
    )
    for name in [name for level in ID_LEVELS[1:] for name in finder.take(level, _is_id)]:
        used = [n for role in ("reader", "text_id", "area") for n in table.roles.get(role, ())]
        codes, first = combine([table.grid.columns[each].codes for each in used])
        part = table.grid.columns[name]
        filled = ~part.where(is_missing) & ~table["area"].where(is_missing)
        differing = filled & filled[first[codes]] & (part.codes != part.codes[first[codes]])
        if np.mean(differing) > 0.05:
            table.roles["text_id"].append(name)


def _name_texts_by_session(table: Table) -> None:
    """Where each session numbers its own texts from 1, an id's texts are not versions of one."""
    if not {"text_id", "area", "label"} <= table.roles.keys():
        return

    def differing(names: list[str]) -> float:
        codes, first = combine([table.grid.columns[name].codes for name in names])
        return float(np.mean(table["label"].codes != table["label"].codes[first[codes]]))

    for column in table.unused():
        if plain(column.name) in SESSION_NAMES and len(column.distinct) > 1:
            place = [*table.roles["text_id"], *table.roles["area"]]
            # Sessions may show an item's versions in turn, but one condition has one wording.
            version = [*place, *table.roles.get("condition", ())]
            rewords = differing(version) > 0.02 and not differing([column.name, *version])
            is_other_text = differing(place) - differing([column.name, *place]) > 0.25
            if is_other_text or ("condition" in table and rewords):
                table.roles["text_id"].insert(0, column.name)


class _Finder:
    """Hands out each column once."""

    def __init__(self, grid: Grid) -> None:
        self.columns = grid.columns
        self.taken: set[str] = set()
        self.by_name: dict[str, list[str]] = {}
        # Pixels before degrees; Data Viewer's TRIAL_INDEX before an experiment's Trial_Index_.
        for name in sorted(self.columns, key=lambda n: (named_unit(n) == "deg", not n.isupper())):
            self.by_name.setdefault(plain(name), []).append(name)

    def claim(self, names: list[str]) -> list[str]:
        self.taken.update(names)
        return names

    def take(
        self, names: Iterable[str], test: Callable[[Column], bool], claim: bool = True
    ) -> list[str]:
        for name in (found for wanted in names for found in self.by_name.get(wanted, ())):
            if name not in self.taken and test(self.columns[name]):
                return self.claim([name]) if claim else [name]
        return []

    def matching(self, pattern: str) -> list[str]:
        found = [name for name in self.columns if re.fullmatch(pattern, plain(name))]
        return self.claim(found) if len(found) > 1 else []

    def named(self, wanted: str, several: bool) -> list[str]:
        """The user's name for a column, or for several as `a+b`; nothing if one is absent."""
        parts = wanted.split(JOIN) if several and wanted not in self.columns else [wanted]
        found = [
            [part] if part in self.columns else self.by_name.get(plain(part), []) for part in parts
        ]
        return self.claim([each[0] for each in found]) if all(found) else []


def _any(column: Column) -> bool:
    return True


def _each(test: Callable[[str], object]) -> Callable[[Column], bool]:
    return lambda column: bool(column.sample) and all(map(test, column.sample))


def _most(test: Callable[[str], object]) -> Callable[[Column], bool]:
    return lambda column: 2 * sum(bool(test(cell)) for cell in column.sample) > len(column.sample)


def _is_sentence(cell: str) -> bool:
    """Three words, or a run of a script that writes no spaces."""
    return len(cell.split()) > 2 or bool(re.search("[\u0e00-\u0eff\u3040-\u9fff]{6}", cell))


def _is_id(column: Column) -> bool:
    return bool(column.sample) and not _most(lambda cell: len(cell.split()) > 8)(column)


def _words(column: Column) -> bool:
    return not _each(is_number)(column)


def _holds_words(column: Column) -> bool:
    """An id such as w12 or 1-5-1 is no word."""
    is_word = _most(lambda cell: re.fullmatch(r"\D*[^\W\d]\D*", cell))
    return is_word(column) or _each(NUMBERED_WORD.fullmatch)(column)


def _numbers_rows(column: Column) -> bool:
    """Unlike a trial's position in the experiment, it changes from row to row."""
    changes = int(np.count_nonzero(np.diff(column.codes)))
    return _each(str.isdigit)(column) and 2 * changes >= len(column.codes) - 1


def _is_verdict(column: Column) -> bool:
    return _each(lambda cell: truth(cell) is not None or cell.startswith("-1"))(column)


_integers = _most(is_number)
_TESTS: dict[str, Callable[[Column], bool]] = {
    "text": _most(_is_sentence),
    "text_id": _is_id,
    "label": _words,
    "labels": lambda column: not column.sample or _is_id(column),
    "area": lambda column: not column.sample or _most(lambda c: is_number(c.strip("[]")))(column),
    "screen": _each(lambda cell: re.fullmatch(r"\d{1,9}([.,]0)?", cell)),
    "correct": _is_verdict,
    "valid": _is_verdict,
    "event": lambda column: any(
        re.fullmatch(r"e?fix(ation)?s?|e?sac(c|cade)?s?", cell.lower()) for cell in column.sample
    ),
}
