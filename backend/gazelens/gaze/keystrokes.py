"""Replay a writer's keys to find when and how each word of their final text was typed.

A deleted character counts for the word that took its place, or else for the word that it was cut
from. A deleted word that nothing replaced counts for the word after it. Keys that change no
character, such as Shift, do not count. Below, a key is an index into `Keystrokes`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import TypeAlias

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.gaze.trials import Keystrokes
from gazelens.text.words import Text

_WORD_FEATURES = (
    "mean_hold",
    "pre_word_pause",
    "space_hold",
    "pause_before_space",
    "keypress_ratio",
)
_WORDS_BEFORE = 3
TYPING_FEATURES = _WORD_FEATURES + tuple(
    f"{name}_{back}_before" for back in range(1, _WORDS_BEFORE + 1) for name in _WORD_FEATURES
)

_ERASED_SPACE = -1
# The keys that typed and deleted a stretch of characters, in the order of the text, with
# _ERASED_SPACE where white space was. Stretches are joined by nesting: copying them at each
# deletion would take quadratic time.
_Erased: TypeAlias = tuple["int | _Erased", ...]


@dataclass(slots=True)
class _Character:
    value: str
    key: int | None = None  # the one that typed it; None in the initial text
    replaced: _Erased = ()  # what stood here before it was typed
    erased_before: _Erased = ()  # what was deleted before it since, and not replaced


@dataclass(slots=True)
class _Word:
    characters: list[_Character] = field(default_factory=list)
    erased_keys: list[int] = field(default_factory=list)
    space_key: int | None = None  # the one that typed the space before it

    @property
    def spelling(self) -> str:
        return "".join(character.value for character in self.characters)

    @property
    def typed_keys(self) -> list[int]:
        return [character.key for character in self.characters if character.key is not None]


def word_times(written: Text, keys: Keystrokes, initial: str = "") -> Floats:
    """(words, 2): the times in ms of each word's first and last keystroke, its edits included.

    NaN for a word that no logged key touched, such as one of the `initial` text, and for one that
    the keys do not spell, because some edits were not logged.
    """
    words, key_times = _split_words(_replay(initial, keys)), keys.time.tolist()
    times = np.full((len(written), 2), np.nan)
    for replayed, final in _matching_words([word.spelling for word in words], written.words):
        word = words[replayed]
        if moments := [key_times[key] for key in word.typed_keys + word.erased_keys]:
            times[final] = min(moments), max(moments)
    return times


def typing_features(written: str, keys: Keystrokes, initial: str = "") -> Floats:
    """The features of Barrett (2018, section 8.3.4): (words of `written.split()`, TYPING_FEATURES).

    All are in ms but the ratio of key presses to characters. A pause runs from one key going down
    to the next. NaN for a word that was pasted, that was there from the start, or that the keys do
    not spell, and for the holds where the log has none.
    """
    hold = np.full(len(keys), np.nan) if keys.hold is None else keys.hold
    same_press = _continues_a_press(keys)
    pause = np.where(same_press, np.nan, np.diff(keys.time, prepend=np.nan))
    pasted = same_press & (keys.deleted == 0) & (np.roll(keys.deleted, 1) == 0)
    pasted |= np.roll(pasted, -1)  # a paste's first character too
    press = np.cumsum(~same_press)

    def measure(word: _Word) -> list[float]:
        typed = word.typed_keys
        if len(typed) < len(word.characters) or pasted[typed].any():
            return [np.nan] * len(_WORD_FEATURES)
        used = typed + word.erased_keys
        holds = hold[used][~np.isnan(hold[used])]
        mean_hold = holds.mean() if len(holds) else np.nan
        space_hold = pause_before_space = np.nan
        if word.space_key is not None:
            space_hold, pause_before_space = hold[word.space_key], pause[word.space_key]
        keypress_ratio = len(set(press[used].tolist())) / len(typed)
        return [mean_hold, pause[min(used)], space_hold, pause_before_space, keypress_ratio]

    words, final_words = _split_words(_replay(initial, keys)), written.lower().split()
    # The rows before the first word stand for the neighbours that it lacks.
    padded = np.full((_WORDS_BEFORE + len(final_words), len(_WORD_FEATURES)), np.nan)
    for replayed, final in _matching_words([word.spelling.lower() for word in words], final_words):
        padded[_WORDS_BEFORE + final] = measure(words[replayed])
    rows = _WORDS_BEFORE + np.arange(len(final_words))
    return np.hstack([padded[rows - back] for back in range(_WORDS_BEFORE + 1)])


def _continues_a_press(keys: Keystrokes) -> Mask:
    """Whether an entry came of the same press as the one before: a paste, or a deleted selection.

    A log with holds has a press for each entry, even where two have the same time.
    """
    if keys.hold is not None:
        return np.zeros(len(keys), dtype=bool)
    simultaneous: Mask = np.diff(keys.time, prepend=np.nan) == 0
    return simultaneous


def _replay(initial: str, keys: Keystrokes) -> list[_Character]:
    """The final text's characters, and a space after them."""
    text = [_Character(value) for value in f"{initial} "]
    columns = (keys.position.tolist(), keys.character.tolist(), keys.deleted.tolist())
    for key, (position, code, is_deletion) in enumerate(zip(*columns, strict=True)):
        cursor = min(max(position, 0), len(text) - 1)
        if not is_deletion:
            following = text[cursor]
            text.insert(cursor, _Character(chr(code), key, replaced=following.erased_before))
            following.erased_before = ()
        elif cursor < len(text) - 1:
            deleted = text.pop(cursor)
            following = text[cursor]
            following.erased_before = (_erase(deleted, key), following.erased_before)
    return text


def _erase(character: _Character, key: int) -> _Erased:
    """What a character leaves behind when this key deletes it."""
    history = (character.erased_before, character.replaced)
    if character.value.isspace():
        return *history, _ERASED_SPACE
    if character.key is None:
        return *history, key
    return *history, character.key, key


def _flatten(erased: _Erased) -> Iterator[int]:
    stack: list[int | _Erased] = [erased]  # it may nest too deeply for recursion
    while stack:
        top = stack.pop()
        if isinstance(top, int):
            yield top
        else:
            stack.extend(reversed(top))


def _split_words(text: list[_Character]) -> list[_Word]:
    """The words between white space, each with the erased keys that count for it."""
    words, word = [], _Word()
    for character in text:
        is_space = character.value.isspace()
        next_word = _Word() if is_space and word.characters else word
        # At a word's end, what was erased counts for it only up to the first erased space.
        owner = word
        if character.erased_before or character.replaced:
            for key in _flatten((character.erased_before, character.replaced)):
                if key == _ERASED_SPACE:
                    owner = next_word
                else:
                    owner.erased_keys.append(key)
        if next_word is not word:
            words.append(word)
            word = next_word
        if is_space:
            word.space_key = character.key if character.value == " " else None
        else:
            word.characters.append(character)
    return words


def _matching_words(replayed: list[str], final: list[str]) -> Iterator[tuple[int, int]]:
    """The indices in both of each word that they share."""
    if replayed == final:
        yield from enumerate(range(len(final)))
        return
    for match in SequenceMatcher(None, replayed, final, autojunk=False).get_matching_blocks():
        for step in range(match.size):
            yield match.a + step, match.b + step
