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
_MOST_VERSIONS = 64  # more wordings under one id are a column that is no id


@dataclass
class _Use:
    readers: set[str] = field(default_factory=set)
    conditions: set[str] = field(default_factory=set)


def stated_condition(item: Item) -> str | None:
    """From a column of the table of texts."""
    for name, value in item.variables.items():
        if name.casefold() in CONDITION_NAMES:
            return str(value)
    return None


def source_id(item: Item) -> str:
    return item.version_of or str(item.variables.get(SOURCE_ID, item.text.key))


def with_versions(items: Sequence[Item], readings: Iterable[tuple[str, str, str]]) -> list[Item]:
    """The same items, linked. `readings` has each trial's item key, reader and condition."""
    uses = {item.key: _Use() for item in items}
    for key, reader, condition in readings:
        if condition != POINTER:
            uses[key].readers.add(reader)
            uses[key].conditions.update(filter(None, [condition]))
    by_id: dict[str, list[Item]] = {}
    for item in items:
        if condition := stated_condition(item) or "":
            uses[item.key].conditions = {condition}
        if len(item.text):
            by_id.setdefault(source_id(item), []).append(item)
    linked = {}
    for name, alike in by_id.items():
        if not 1 < len({item.text.key for item in alike}) <= _MOST_VERSIONS:
            continue
        for number, family in enumerate(_families(alike, uses)):
            shared = name if number == 0 else family[0].key
            for item, version in zip(family, _labels(family, uses), strict=True):
                if len(family) > 1:
                    linked[item.key] = replace(item, version_of=shared, version=version)
    return [linked.get(item.key) or _unlinked(item) for item in items]


def _unlinked(item: Item) -> Item:
    return replace(item, version_of=None, version=None) if item.version else item


def _families(items: Sequence[Item], uses: dict[str, _Use]) -> list[list[Item]]:
    """Fillers, or another experiment, may number their items from 1 too."""
    families: list[list[Item]] = []
    for item in items:
        for family in families:
            is_new_wording = all(item.text.key != other.text.key for other in family)
            if is_new_wording and _belongs(item, family, uses):
                family.append(item)
                break
        else:
            families.append([item])
    return families


def _belongs(item: Item, family: Sequence[Item], uses: dict[str, _Use]) -> bool:
    if item.question != family[0].question:
        return False
    if any(_share_words(item, other) for other in family):
        return True
    return all(_are_apart(uses[item.key], uses[other.key]) for other in family)


def _share_words(first: Item, second: Item) -> bool:
    one, other = (Counter(map(spelling, item.text.words)) for item in (first, second))
    return 2 * (one & other).total() >= _SHARED_WORDS * (one + other).total()


def _are_apart(one: _Use, other: _Use) -> bool:
    """In a Latin square, each version has its conditions, and nobody reads two."""
    if not (one.conditions and other.conditions):
        return False
    return not (one.conditions & other.conditions or one.readers & other.readers)


def _labels(family: Sequence[Item], uses: dict[str, _Use]) -> list[str]:
    """Their conditions, where those tell them apart; else numbers."""
    labels = [" + ".join(sorted(uses[item.key].conditions)) for item in family]
    if all(labels) and len(set(labels)) == len(labels):
        return labels
    return [str(number) for number in range(1, len(family) + 1)]


def named_by_version(items: Sequence[Item], fixed: Collection[str]) -> list[Item]:
    """Keys such as "36 (plausible)", but for the items whose keys are `fixed`."""
    of_text = Counter(item.text.key for item in items)
    renamed = {
        item.key
        for item in items
        if item.version and not item.version.isdecimal() and item.key not in fixed
        if of_text[item.text.key] == 1
    }
    staying = [item for item in items if item.key not in renamed]
    taken = {key for item in staying for key in (item.key, item.text.key)}
    found = []
    for item in items:
        if item.key in renamed:
            taken.add(key := free_name(f"{item.version_of} ({item.version})", taken))
            variables = {**item.variables, SOURCE_ID: item.version_of}
            item = replace(item, key=key, text=replace(item.text, key=key), variables=variables)
        found.append(item)
    return found
