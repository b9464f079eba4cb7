import gzip

import numpy as np
import pytest

from gazelens.errors import GazelensError
from gazelens.formats.annotations.vectors import read_vectors

PLAIN = "1 1 -2.5\n. . . 3e-1 4\n\xa0 5 6\n1 7 8\nnaïve 9 0\n".encode()


def read(tmp_path, content, **options):
    (tmp_path / "v.txt").write_bytes(content)
    return read_vectors(tmp_path / "v.txt", **options)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        gzip.compress(PLAIN),
        b"5 2\n" + PLAIN.replace(b"\n", b" \n"),
        b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n") + b"\r\n",
    ],
)
def test_every_dialect_gives_the_same_vectors(tmp_path, content):
    words, vectors = read(tmp_path, content)
    assert words == ["1", ". . .", "\xa0", "naïve"] and vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, [[1, -2.5], [0.3, 4], [5, 6], [9, 0]])
    assert read(tmp_path, content, limit=2)[0] == words[:2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "has no vectors"),
        (b"just some words\n", "line 1: this is not a word with its vector"),
        (b"a 1.0 2.0\nb 1.0\n", "line 2: this is not a word and 2 numbers"),
        (b"a 1.0 2.0\nb 1.0 2.0 3.0\n", "line 2: this is not a word and 2 numbers"),
        (b"a 1.0 2.0\nb nan 1\n", "line 2: .* finite"),
        (b"a 1.0 2.0\nb 1,5 1\n", "line 2: .* finite"),
        (b"9 2\n" + PLAIN, "announces 9 words and ends after 5"),
        (b"1 2\na \0\0\x80?\0\0\x80?", "line 2: this is not UTF-8 text"),
        (gzip.compress(PLAIN)[:-12], "cut short"),
        (b"a 1 2\rb 3 4\r", "CR alone"),
        (b"PK\3\4", "Unpack it"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, content, message):
    with pytest.raises(GazelensError, match=rf"v\.txt.*{message}"):
        read(tmp_path, content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(GazelensError, match=r"absent\.txt"):
        read_vectors(tmp_path / "absent.txt")
