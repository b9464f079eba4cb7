"""What can tell trials apart: the factors of a contrast, and what may count as its item."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gazelens.formats.contents import SOURCE_ID
from gazelens.saliency.maps import Maps
from gazelens.store.corpora.corpus import MAX_LEVELS, level
from gazelens.store.corpora.measured import TrialFacts
from gazelens.text.words import Item

Read = Callable[[TrialFacts, Item], Any]


@dataclass(frozen=True)
class Factor:
    title: str
    read: Read
    levels: tuple[str, ...]  # in the whole corpus; only some, if there are more than MAX_LEVELS

    def of(self, trial: TrialFacts, item: Item) -> str | None:
        value = self.read(trial, item)
        return None if _is_missing(value) else level(value)


def _is_missing(value: Any) -> bool:
    return bool(value is None or value == "" or value != value)


def _trial_variable(name: str) -> Read:
    return lambda trial, item: trial.variables.get(name)


def _item_variable(name: str) -> Read:
    return lambda trial, item: item.variables.get(name)


def _properties(maps: Maps, of_items: Iterable[str]) -> dict[str, tuple[str, Read]]:
    return {
        "condition": ("condition", lambda trial, item: trial.condition or "unnamed"),
        **{f"trial:{name}": (name, _trial_variable(name)) for name in maps.corpus.variables},
        "version": ("version", lambda trial, item: item.version),
        "group": ("group", lambda trial, item: trial.group),
        "label": ("label", lambda trial, item: item.labels[0] if len(item.labels) == 1 else None),
        **{f"item:{name}": (f"item's {name}", _item_variable(name)) for name in of_items},
        "repetition": ("repetition", lambda trial, item: trial.repetition),
        "item": ("item", lambda trial, item: item.id),
        "text": ("text", lambda trial, item: item.text.key),
    }


def _levels(values: Sequence[Any]) -> tuple[str, ...]:
    known = [value for value in values if not _is_missing(value)]
    numeric = all(isinstance(value, int | float) for value in known)
    return tuple(dict.fromkeys(map(level, sorted(known, key=float if numeric else str))))


def _all(maps: Maps) -> Mapping[str, Factor]:
    def compute() -> dict[str, Factor]:
        of_items: dict[str, None] = {}
        seen: dict[str, list[Any]] = {}
        for part in maps.parts():
            items = {item.key: item for item in part.items}
            of_items |= dict.fromkeys(name for item in part.items for name in item.variables)
            for name, (_, read) in _properties(maps, of_items).items():
                if len(_levels(values := seen.setdefault(name, []))) <= MAX_LEVELS:
                    values += (read(trial, items[trial.item]) for trial in part.trials)
                    seen[name] = list({repr(value): value for value in values}.values())
        return {
            name: Factor(title, read, _levels(seen[name])[: MAX_LEVELS + 1])
            for name, (title, read) in _properties(maps, of_items).items()
        }

    return maps.cached("factors", compute)


def factors(maps: Maps) -> dict[str, Factor]:
    """The condition first, then those with the fewest levels: a trial's number is a poor factor."""
    found = [
        (name, factor)
        for name, factor in _all(maps).items()
        if name not in ("item", "text", f"item:{SOURCE_ID}")
        and 2 <= len(factor.levels) <= MAX_LEVELS
    ]
    return dict(sorted(found, key=lambda each: (each[0] != "condition", len(each[1].levels))))


def follows_condition(maps: Maps, name: str) -> bool:
    """Whether each condition has one level of a factor, as the factors of a 2 × 2 design do."""

    def compute() -> bool:
        factor, levels = _all(maps)[name], dict[str, str]()
        for part in maps.parts():
            items = {item.key: item for item in part.items}
            for trial in part.trials:
                found = factor.of(trial, items[trial.item])
                if found is not None and levels.setdefault(trial.condition, found) != found:
                    return False
        return True

    if len(maps.corpus.conditions) < 2:
        return False
    return name == "condition" or maps.cached(("follows condition", name), compute)


def item_units(maps: Maps) -> dict[str, Factor]:
    """Where each version has an id of its own, a variable can say which belong together."""
    found = _all(maps)
    variables = [name for name in found if ":" in name and len(found[name].levels) > 1]
    return {name: found[name] for name in ("item", "text", *variables)}
