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
_SURROGATE = re.compile(r"[\ud800-\udfff]")
# Keys that say what a thing is, not which one it is.
_GENERIC = re.compile(
    r"(fixation|fixation_?sequence|seq|sequence|scanpath|text|txt|text_?block|passage|sentence"
    r"|item|trial|participant|subject|reader)s?|data|stimulus|stimuli",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Container:
    """An object or a list that has eyekit's objects directly in it."""

    scalars: dict[str, Scalar]  # directly in it
    variables: dict[str, Scalar]  # its scalars, and those inherited from the objects around it
    objects: dict[str, list["SavedObject"]] = field(
        default_factory=lambda: {SEQUENCE: [], BLOCK: []}
    )


@dataclass(frozen=True, eq=False)
class SavedObject:
    """A fixation sequence or a text block, and where it stands in the file."""

    kind: str  # SEQUENCE or BLOCK
    value: Any
    path: tuple[str | int, ...]
    container: Container

    @property
    def location(self) -> str:
        """Its path, for messages."""
        return "/".join(map(str, self.path)) or self.kind

    @property
    def is_only_one(self) -> bool:
        """Whether its container has no other object of its kind."""
        return len(self.container.objects[self.kind]) == 1

    @property
    def keys(self) -> list[str]:
        """The steps of its path that tell it from others. Places in a list count from 1."""
        is_field = self.is_only_one and self.container.scalars and len(self.path) > 1
        steps = self.path[:-1] if is_field else self.path
        names = (str(step + 1) if isinstance(step, int) else step for step in steps)
        return [step for step in names if not _GENERIC.fullmatch(step)]


def find_objects(file: InputFile, encoding: str) -> list[SavedObject]:
    """Every fixation sequence and text block, at any depth, in the file's order."""
    walker = _Walker(file.name)
    walker.visit(_load(file, encoding), (), Container({}, {}))
    return walker.objects


def storable(text: str) -> str:
    """Drop NUL and replace lone surrogates, which JSON can escape and no database can hold."""
    return _SURROGATE.sub("\ufffd", text.replace("\0", ""))


def _load(file: InputFile, encoding: str) -> Any:
    def reject_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(result := dict(pairs)) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            problem = f"the key {key[:80]!r} comes twice in one object"
            raise BadFile(file.name, problem, "Rename one, or it would hide the other")
        return result

    cure = "Save it again with eyekit.io.save"
    try:
        return json.loads(whole_text(file, encoding), object_pairs_hook=reject_repeated_keys)
    except json.JSONDecodeError as error:
        raise BadFile(
            file.name, f"it is not valid JSON ({error.msg})", cure, error.lineno
        ) from None
    except (RecursionError, ValueError):
        raise BadFile(file.name, "it has too deep a nesting or too long a number", cure) from None


class _Walker:
    def __init__(self, name: str) -> None:
        self.name = name
        self.objects: list[SavedObject] = []
        self.value_count = 0

    def visit(self, node: Any, path: tuple[str | int, ...], container: Container) -> None:
        if isinstance(node, list):
            self._descend(list(enumerate(node)), path, Container({}, container.variables))
        elif not isinstance(node, dict):
            return
        elif kind := next((kind for kind in (SEQUENCE, BLOCK) if kind in node), None):
            self.objects.append(SavedObject(kind, node[kind], path, container))
            container.objects[kind].append(self.objects[-1])
        else:
            children = [(storable(key), value) for key, value in node.items()]
            scalars = {key: _scalar(value) for key, value in children if _is_scalar(value)}
            self._descend(children, path, Container(scalars, container.variables | scalars))

    def _descend(
        self, children: list[tuple[Any, Any]], path: tuple[str | int, ...], container: Container
    ) -> None:
        nested = [(key, child) for key, child in children if isinstance(child, dict | list)]
        self.value_count += len(nested) * (1 + len(container.variables))
        if len(path) > _MAX_DEPTH:
            problem = f"it is nested more than {_MAX_DEPTH} deep"
            raise BadFile(self.name, problem, "Save the trials in a flatter structure")
        if self.value_count > MAX_ROWS or (nested and len(container.variables) > MAX_COLUMNS):
            raise BadFile(self.name, "it has too many variables", "Save fewer, or split the file")
        for key, child in nested:
            self.visit(child, (*path, key), container)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _scalar(value: Scalar) -> Scalar:
    if isinstance(value, str):
        return storable(value)
    return str(value) if isinstance(value, int) and abs(value) > 2**53 else value
