"""The objects in an eyekit JSON file, and the user's own keys around each."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from gazelens.formats.decoding import whole_text
from gazelens.formats.files import MAX_COLUMNS, MAX_ROWS, BadFile, InputFile

SEQUENCE, BLOCK = "__FixationSequence__", "__TextBlock__"
Scalar = str | int | float | bool
_MAX_DEPTH = 50
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
# Keys that say what a thing is, not which one it is.
_GENERIC = re.compile(
    r"(fixation|fixation_?sequence|seq|sequence|scanpath|text|txt|text_?block|passage|sentence"
    r"|item|trial|participant|subject|reader)s?|data|stimulus|stimuli",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Holder:
    """An object or a list that has eyekit's objects directly in it."""

    own: dict[str, Scalar]
    variables: dict[str, Scalar]  # its own, over those of everything around it
    found: dict[str, list["Found"]] = field(default_factory=lambda: {SEQUENCE: [], BLOCK: []})


@dataclass(frozen=True, eq=False)
class Found:
    kind: str
    value: Any
    path: tuple[str | int, ...]
    holder: Holder

    @property
    def place(self) -> str:
        return "/".join(map(str, self.path)) or self.kind

    @property
    def alone(self) -> bool:
        return len(self.holder.found[self.kind]) == 1

    @property
    def keys(self) -> list[str]:
        """The steps of its path that tell it from others. Places in a list count from 1."""
        is_field = self.alone and self.holder.own and len(self.path) > 1
        steps = self.path[:-1] if is_field else self.path
        named = (str(step + 1) if isinstance(step, int) else step for step in steps)
        return [step for step in named if not _GENERIC.fullmatch(step)]


def find_objects(file: InputFile, encoding: str) -> list[Found]:
    walker = _Walker(file.name)
    walker.visit(_load(file, encoding), (), Holder({}, {}))
    return walker.found


def whole(text: str) -> str:
    """JSON can escape NUL or half of a character, which no database or page could then hold."""
    return _HALF_CHARACTER.sub("\ufffd", text.replace("\0", ""))


def _load(file: InputFile, encoding: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            problem = f"the key {key[:80]!r} comes twice in one object"
            raise BadFile(file.name, problem, "Rename one, or it would hide the other")
        return result

    cure = "Save it again with eyekit.io.save"
    try:
        return json.loads(whole_text(file, encoding), object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise BadFile(
            file.name, f"it is not valid JSON ({error.msg})", cure, error.lineno
        ) from None
    except (RecursionError, ValueError):
        raise BadFile(file.name, "it has too deep a nesting or too long a number", cure) from None


class _Walker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.found: list[Found] = []
        self.values = 0

    def visit(self, node: Any, path: tuple[str | int, ...], holder: Holder) -> None:
        if isinstance(node, list):
            self._descend(list(enumerate(node)), path, Holder({}, holder.variables))
        elif not isinstance(node, dict):
            return
        elif kind := next((kind for kind in (SEQUENCE, BLOCK) if kind in node), None):
            self.found.append(Found(kind, node[kind], path, holder))
            holder.found[kind].append(self.found[-1])
        else:
            children = [(whole(key), value) for key, value in node.items()]
            own = {key: _scalar(value) for key, value in children if _is_scalar(value)}
            self._descend(children, path, Holder(own, holder.variables | own))

    def _descend(
        self, children: list[tuple[Any, Any]], path: tuple[str | int, ...], holder: Holder
    ) -> None:
        nested = [(key, child) for key, child in children if isinstance(child, dict | list)]
        self.values += len(nested) * (1 + len(holder.variables))
        if len(path) > _MAX_DEPTH:
            problem = f"it is nested more than {_MAX_DEPTH} deep"
            raise BadFile(self.name, problem, "Save the trials in a flatter structure")
        if self.values > MAX_ROWS or (nested and len(holder.variables) > MAX_COLUMNS):
            raise BadFile(self.name, "it has too many variables", "Save fewer, or split the file")
        for key, child in nested:
            self.visit(child, (*path, key), holder)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _scalar(value: Scalar) -> Scalar:
    if isinstance(value, str):
        return whole(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value
