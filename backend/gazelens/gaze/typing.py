"""The keystroke features of Barrett (2018, section 8.3.4), found by replaying a writer's keys.

A pause runs from one key going down to the next. Deleted characters count for words as they do in
`keys.py`. Keys that change no character, such as Shift, do not count.
"""

from dataclasses import dataclass, field
from difflib import SequenceMatcher

import numpy as np

from gazelens.arrays import Floats, Mask
from gazelens.gaze.trials import Keystrokes

_OWN = ("mean_hold", "pre_word_pause", "space_hold", "pause_before_space", "keypress_ratio")
_WORDS_BEFORE = 3
TYPING_FEATURES = tuple(
    f"{name}_{back}_before" if back else name for back in range(_WORDS_BEFORE + 1) for name in _OWN
)
_Erased = list[int | None]  # the keys that typed and deleted characters; None where a space was


@dataclass(slots=True)
class _Character:
    value: str
    key: int | None = None  # the one that typed it
    replaced: _Erased = field(default_factory=list)  # what stood here before it was typed
    vacant: _Erased = field(default_factory=list)  # what was deleted before it since


@dataclass(slots=True)
class _Word:
    space: int | None  # the key that typed the space before it
    characters: list[_Character] = field(default_factory=list)
    erased: _Erased = field(default_factory=list)


def _replay(initial: str, keys: Keystrokes) -> list[_Character]:
    """The text's characters, and a space after them."""
    text = [_Character(value) for value in f"{initial} "]
    columns = (keys.position.tolist(), keys.character.tolist(), keys.deleted.tolist())
    for key, (position, code, deleted) in enumerate(zip(*columns, strict=True)):
        at = min(max(position, 0), len(text) - 1)
        if not deleted:
            text.insert(at, _Character(chr(code), key, text[at].vacant))
            text[at + 1].vacant = []
        elif at < len(text) - 1:
            gone = text.pop(at)
            own: _Erased = [key] if gone.key is None else [gone.key, key]
            own = [None] if gone.value.isspace() else own
            text[at].vacant = gone.vacant + gone.replaced + own + text[at].vacant
    return text


def _words(text: list[_Character]) -> list[_Word]:
    words = [_Word(None)]
    for each in text:
        word, erased = words[-1], each.vacant + each.replaced
        if each.value.isspace() and word.characters:
            cut = erased.index(None) if None in erased else len(erased)
            word.erased += erased[:cut]
            words.append(word := _Word(None))
            erased = erased[cut:]
        word.erased += erased
        if each.value.isspace():
            word.space = each.key if each.value == " " else None
        else:
            word.characters.append(each)
    return words[:-1]


def _shares_a_press(keys: Keystrokes) -> Mask:
    """Whether an entry came of the same press as the one before: a paste, or a deleted selection.

    A log with holds has a press for each entry, even where two have the same time.
    """
    shares: Mask = (np.diff(keys.time, prepend=np.nan) == 0) & (keys.hold is None)
    return shares


def typing_features(written: str, keys: Keystrokes, initial: str = "") -> Floats:
    """(words of `written.split()`, TYPING_FEATURES), in milliseconds but for the ratio.

    NaN for a word that was pasted, that was there from the start, or that the keys do not spell,
    and for the holds where the log has none.
    """
    hold = np.full(len(keys), np.nan) if keys.hold is None else keys.hold
    shares = _shares_a_press(keys)
    pause = np.where(shares, np.nan, np.diff(keys.time, prepend=np.nan))
    pasted = shares & (keys.deleted == 0) & (np.roll(keys.deleted, 1) == 0)
    pasted |= np.roll(pasted, -1)
    presses = np.cumsum(~shares)

    def measure(word: _Word) -> list[float]:
        typed = [each.key for each in word.characters if each.key is not None]
        if len(typed) < len(word.characters) or pasted[typed].any():
            return [np.nan] * len(_OWN)
        used = [*typed, *(key for key in word.erased if key is not None)]
        held = hold[used][~np.isnan(hold[used])]
        space = (np.nan, np.nan) if word.space is None else (hold[word.space], pause[word.space])
        ratio = len(set(presses[used].tolist())) / len(typed)
        return [held.mean() if len(held) else np.nan, pause[min(used)], *space, ratio]

    words, final = _words(_replay(initial, keys)), written.lower().split()
    spelled = ["".join(each.value for each in word.characters).lower() for word in words]
    own = np.full((_WORDS_BEFORE + len(final), len(_OWN)), np.nan)
    for replayed, start, size in SequenceMatcher(None, spelled, final, False).get_matching_blocks():
        for step in range(size):
            own[_WORDS_BEFORE + start + step] = measure(words[replayed + step])
    return np.hstack([own[first : first + len(final)] for first in range(_WORDS_BEFORE, -1, -1)])
