"""Hashes that recognise a training text, where the text itself is not at hand."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from gazelens.arrays import Ints
from gazelens.text.overlap import letters_of

# In letters and digits, about eight words. Unrelated texts seldom share so long a stretch.
_SHINGLE_LENGTH = 40


def _hashes(shingles: Iterable[str]) -> Ints:
    digests = (hashlib.blake2b(shingle.encode(), digest_size=8).digest() for shingle in shingles)
    return np.frombuffer(b"".join(digests), dtype="<i8")


def _shingles(content: str, step: int) -> list[str]:
    """Substrings of the letters and digits. The last ends with the text; a short text has one."""
    letters = letters_of(content)
    if not letters:
        return []
    starts = range(0, len(letters) - _SHINGLE_LENGTH, step)
    shingles = [letters[start : start + _SHINGLE_LENGTH] for start in starts]
    return [*shingles, letters[-_SHINGLE_LENGTH:]]


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """The 64-bit hashes of some texts, each cut into consecutive shingles."""

    hashes: Ints  # sorted

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Fingerprints":
        shingles = (shingle for text in texts for shingle in _shingles(text, _SHINGLE_LENGTH))
        return cls(np.unique(_hashes(shingles)))

    @classmethod
    def load(cls, path: Path, parts: Sequence[str] = ("texts",)) -> "Fingerprints":
        """From these arrays of a safetensors file."""
        stored = load_file(path)
        return cls(np.sort(np.concatenate([stored[part] for part in parts])))

    def save(self, path: Path) -> None:
        path.write_bytes(save({"texts": self.hashes}))

    def contains(self, content: str) -> bool:
        """Whether the text equals one of these, or has one of their shingles anywhere."""
        queries = _hashes(_shingles(content, 1))
        first = np.searchsorted(self.hashes, queries, "left")
        last = np.searchsorted(self.hashes, queries, "right")
        return bool((last > first).any())
