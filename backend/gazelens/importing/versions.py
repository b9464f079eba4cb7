"""Find the versions of an experiment's items: one id, worded differently in each condition."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from gazelens.formats.contents import CONDITION_NAMES, SOURCE_ID
from gazelens.formats.naming import free_name
from gazelens.gaze.trials import POINTER
from gazelens.text.areas import spelling
from gazelens.text.words import Item

_SHARED_WORDS = 0.5  # unrelated sentences share about a fifth of their words
_MAX_VERSIONS = 64  # more wordings under one id are a column that is no id


@dataclass
class _Usage:
    """Who read an item, and in which conditions."""

    readers: set[str] = field(default_factory=set)
    conditions: set[str] = field(default_factory=set)


def stated_condition(item: Item) -> str | None:
    """An item's condition, if a column of the table of texts gives one."""
    for name, value in item.variables.items():
        if name.casefold() in CONDITION_NAMES:
            return str(value)
    return None


def source_id(item: Item) -> str:
    """The id that an item has in its files. Its key differs where that id was taken."""
    return item.version_of or str(item.variables.get(SOURCE_ID, item.text.key))


def with_versions(items: Sequence[Item], readings: Iterable[tuple[str, str, str]]) -> list[Item]:
    """The same items, with `version_of` and `version` set on those that are versions of one.

    `readings` has each trial's item key, reader and condition.
    """
    usages = {item.key: _Usage() for item in items}
    for key, reader, condition in readings:
        if condition != POINTER:
            usages[key].readers.add(reader)
            if condition:
                usages[key].conditions.add(condition)
    by_id: dict[str, list[Item]] = {}
    for item in items:
        if stated := stated_condition(item):
            usages[item.key].conditions = {stated}
        if len(item.text):
            by_id.setdefault(source_id(item), []).append(item)
    linked = {}
    for name, same_id in by_id.items():
        if not 1 < len({item.text.key for item in same_id}) <= _MAX_VERSIONS:
            continue
        for number, family in enumerate(_families(same_id, usages)):
            if len(family) == 1:
                continue
            shared_id = name if number == 0 else family[0].key
            for item, version in zip(family, _labels(family, usages), strict=True):
                linked[item.key] = replace(item, version_of=shared_id, version=version)
    return [linked.get(item.key) or _unlinked(item) for item in items]


def _unlinked(item: Item) -> Item:
    return replace(item, version_of=None, version=None) if item.version else item


def _families(items: Sequence[Item], usages: dict[str, _Usage]) -> list[list[Item]]:
    """Items of one id, grouped into the versions of one item. Fillers, or another experiment, may
    number their items from 1 too."""
    families: list[list[Item]] = []
    for item in items:
        for family in families:
            is_new_wording = all(item.text.key != other.text.key for other in family)
            if is_new_wording and _belongs(item, family, usages):
                family.append(item)
                break
        else:
            families.append([item])
    return families


def _belongs(item: Item, family: Sequence[Item], usages: dict[str, _Usage]) -> bool:
    if item.question != family[0].question:
        return False
    if any(_share_words(item, other) for other in family):
        return True
    return all(_are_counterbalanced(usages[item.key], usages[other.key]) for other in family)


def _share_words(first: Item, second: Item) -> bool:
    """By Dice's coefficient."""
    first_words = Counter(map(spelling, first.text.words))
    second_words = Counter(map(spelling, second.text.words))
    shared, total = (first_words & second_words).total(), (first_words + second_words).total()
    return 2 * shared >= _SHARED_WORDS * total


def _are_counterbalanced(first: _Usage, second: _Usage) -> bool:
    """In a Latin square, each version has its conditions, and nobody reads two."""
    if not (first.conditions and second.conditions):
        return False
    return not (first.conditions & second.conditions or first.readers & second.readers)


def _labels(family: Sequence[Item], usages: dict[str, _Usage]) -> list[str]:
    """Their conditions, where those tell them apart; else numbers."""
    labels = [" + ".join(sorted(usages[item.key].conditions)) for item in family]
    if all(labels) and len(set(labels)) == len(labels):
        return labels
    return [str(number) for number in range(1, len(family) + 1)]


def named_by_version(items: Sequence[Item], fixed: Collection[str]) -> list[Item]:
    """The same items, in which a version gets a key such as "36 (plausible)".

    It keeps its key if that is `fixed`, if it has only a number, or if it shares its text.
    """
    items_per_text = Counter(item.text.key for item in items)
    renamed = set()
    for item in items:
        has_name = item.version and not item.version.isdecimal()
        if has_name and item.key not in fixed and items_per_text[item.text.key] == 1:
            renamed.add(item.key)
    staying = [item for item in items if item.key not in renamed]
    taken = {key for item in staying for key in (item.key, item.text.key)}
    named = []
    for item in items:
        if item.key in renamed:
            key = free_name(f"{item.version_of} ({item.version})", taken)
            taken.add(key)
            variables = {**item.variables, SOURCE_ID: item.version_of}
            item = replace(item, key=key, text=replace(item.text, key=key), variables=variables)
        named.append(item)
    return named
