"""Regions as lines of text, as pasted from a spreadsheet: item, region, words or word numbers."""

import csv
import io
import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from functools import partial

from gazelens.errors import GazelensError
from gazelens.features.experiments.compute import Region
from gazelens.saliency.sources import EVERY
from gazelens.text.words import Item

_NUMBERS = re.compile(r"(\d{1,9})(?:\s*[-–,;\t]\s*(\d{1,9}))?")
_HEADER = re.compile(r"\W*item(?:[ _]?id)?\W+region(?:[ _]?name)?\W", re.IGNORECASE)
_SHOWN_ERRORS = 5
Words = list[str]


def _bare(word: str) -> str:
    """Without case or the punctuation around it, which people leave out when they quote."""
    normal = unicodedata.normalize("NFC", word).casefold().replace("’", "'")
    marks = "".join(mark for mark in normal if unicodedata.category(mark)[0] == "P")
    return normal.strip(marks) or normal


def _occurrences(written: str, words: Words) -> list[Region]:
    wanted = [_bare(word) for word in written.split()]
    return [
        (first, first + len(wanted) - 1)
        for first, word in enumerate(words)
        if word == wanted[0] and words[first : first + len(wanted)] == wanted
    ]


def _numbered(region: Region) -> str:
    return f"{region[0] + 1}-{region[1] + 1}"


def _locate(written: str, key: str, words: Words) -> Region | None:
    """None if the item has no such words. Where there are two readings, it never guesses."""
    numbers = _NUMBERS.fullmatch(written)
    found = set() if numbers and numbers[2] else set(_occurrences(written, words))
    if numbers:
        first, last = int(numbers[1]), int(numbers[2] or numbers[1])
        if not found and not 1 <= first <= last:
            raise GazelensError("words are numbered from 1, and the first comes before the last.")
        if first >= 1 and last <= len(words):
            found.add((first - 1, last - 1))
    if len(found) > 1:
        places = " or ".join(map(_numbered, sorted(found)[:4]))
        raise GazelensError(
            f"in item {key!r}, {written!r} could be words {places}. Give that item a line with "
            "one of these ranges."
        )
    return found.pop() if found else None


def _cells(line: str, keys: Container[str]) -> tuple[str, str, str]:
    """Words may hold commas, so the separator is the one that leaves an item's key in front."""
    unknown = []
    for separator in "\t;,":
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        while cells and not cells[-1].strip():
            cells.pop()
        if len(cells) < 3 or not cells[1].strip():
            continue
        for key in (cells[0], cells[0].strip()):
            if key in keys or key == EVERY:
                rest = (cell.strip() for cell in cells[2:])
                return key, cells[1].strip(), f"{separator} ".join(rest)
        unknown.append(cells[0].strip())
    if unknown:
        raise GazelensError(f"there is no item {min(unknown, key=len)[:80]!r}.")
    raise GazelensError("write the item, the region's name and its words, as in 12; verb; 4-5.")


class _Reader:
    def __init__(self, items: Sequence[Item]) -> None:
        self.words = {item.key: [_bare(word) for word in item.text.words] for item in items}
        self.regions: dict[str, dict[str, Region]] = {}
        self._own_line: set[tuple[str, str]] = set()
        self._of_item: set[tuple[str, str]] = set()
        self.versions: dict[str, list[str]] = {}  # their keys, by the id that they share
        for item in items:
            if item.version_of:
                self.versions.setdefault(item.version_of, []).append(item.key)

    def for_versions(self, item_id: str, name: str, written: str) -> None:
        """Words may stand at another place in each version, or be in only some of them."""
        keys = [key for key in self.versions[item_id] if (key, name) not in self._own_line]
        found = {key: region for key in keys if (region := _locate(written, key, self.words[key]))}
        if keys and not found:
            raise GazelensError(f"no version of item {item_id!r} has the words {written[:80]!r}.")
        for key, region in found.items():
            self._set(key, name, region)
            self._of_item.add((key, name))

    def for_one(self, key: str, name: str, written: str) -> None:
        region = _locate(written, key, self.words[key])
        if region is None:
            raise GazelensError(
                f"item {key!r} has no words {written[:80]!r} among its {len(self.words[key])}."
            )
        self._set(key, name, region)
        self._own_line.add((key, name))

    def for_every(self, name: str, written: str) -> None:
        matched = False
        for key, words in self.words.items():
            if (key, name) in self._own_line or (key, name) in self._of_item:
                matched = matched or bool(_occurrences(written, words))
            elif region := _locate(written, key, words):
                self._set(key, name, region)
                matched = True
        if not matched:
            raise GazelensError(f"no item has the words {written[:80]!r}.")

    def _set(self, key: str, name: str, region: Region) -> None:
        if (earlier := self.regions.setdefault(key, {}).setdefault(name, region)) != region:
            raise GazelensError(
                f"item {key!r} already has the region {name!r}, at words {_numbered(earlier)}."
            )


def parse_regions(lines: str, items: Sequence[Item]) -> dict[str, dict[str, Region]]:
    """By item key. Wherever they stand, a version's line wins over its item's, and that over *."""
    reader = _Reader(items)
    numbered = [(n, line) for n, line in enumerate(lines.splitlines(), 1) if line.strip(" \t;,")]
    if numbered and _HEADER.match(numbered[0][1]):
        del numbered[0]
    errors: dict[int, GazelensError] = {}
    of_versions, general, known = [], [], reader.words.keys() | reader.versions.keys()
    for number, line in numbered:
        try:
            key, name, written = _cells(line, known)
            if key in reader.words:
                reader.for_one(key, name, written)
            elif key in reader.versions:
                of_versions.append((number, partial(reader.for_versions, key, name, written)))
            else:
                general.append((number, partial(reader.for_every, name, written)))
        except GazelensError as error:
            errors[number] = error
    for number, apply in (*of_versions, *general):
        try:
            apply()
        except GazelensError as error:
            errors[number] = error
    if errors:
        raise GazelensError(_report(errors))
    return reader.regions


def _report(errors: Mapping[int, GazelensError]) -> str:
    messages = [f"Line {number}: {errors[number]}" for number in sorted(errors)]
    more = [f"And {len(messages) - _SHOWN_ERRORS} more."] * (len(messages) > _SHOWN_ERRORS)
    return " ".join([*messages[:_SHOWN_ERRORS], *more, "Nothing was saved."])


def write_regions(items: Sequence[Item]) -> str:
    """Lines that read back as these items' regions: as words, unless those are ambiguous."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=";", lineterminator="\n")
    for item in filter(lambda item: item.regions, items):
        words = [_bare(word) for word in item.text.words]
        for name, region in item.regions.items():
            quoted = " ".join(item.text.words[region[0] : region[1] + 1])
            plain = quoted.isprintable() and quoted.strip() and not _NUMBERS.fullmatch(quoted)
            clear = plain and _occurrences(quoted, words) == [region]
            writer.writerow([item.key, name, quoted if clear else _numbered(region)])
    return buffer.getvalue()
