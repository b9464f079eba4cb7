"""Chunk files and tag dictionaries."""

import numpy as np
import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.reading import read_file
from gazelens.text.syntax import Token

CHUNKS = "It PRP B-NP\ncosts VBZ B-VP\n# # B-NP\n5 CD I-NP\n. . O\n\n# # B-NP\n6 CD I-NP\n"
PAIRS = [("Lauf", "NOUN"), ("lauf", "VERB"), (",", "."), ("kann", "AUX"), ("Lauf", "PROPN")]
PAIRS += [("zu", "ADP"), ("zu", "PRT"), ("#", "."), ("ad hoc", "ADV")]
DICTIONARY = "".join(f"{word}\t{tag}\n" for word, tag in PAIRS)


def read(content, encoding="utf-8"):
    return read_file(InputFile.of("a.txt", content.encode(encoding)), Hints())


@pytest.mark.parametrize(
    "content", [CHUNKS, "word\tpos\tchunk\n" + CHUNKS.replace(" ", "\t").replace("\n", "\t\r\n")]
)
def test_chunks_with_universal_tags_and_a_pound_sign(content):
    contents = read(content)
    assert [item.text.content for item in contents.items] == ["It costs # 5 .", "# 6"]
    assert [token.tag for token in contents.parses["a-1"][0]] == [
        "PRON",
        "VERB",
        "SYM",
        "NUM",
        "PUNCT",
    ]
    assert contents.parses["a-2"] == [
        [Token(0, 1, "#", "SYM", chunk="B-NP"), Token(2, 3, "6", "NUM", chunk="I-NP")]
    ]


def test_tags_of_another_set_are_named():
    (warning,) = read(CHUNKS.replace("VBZ", "VVFIN")).warnings
    assert "1 token got no part of speech" in warning and "VVFIN" in warning


@pytest.mark.parametrize(
    "content",
    [
        DICTIONARY,
        "word\ttag\r\n" + DICTIONARY.replace("\n", "\t\r\n"),
        DICTIONARY.replace("\t", ";"),
        DICTIONARY.replace(",", '","').replace("\t", ","),
        "".join(f'"{word}","{tag}"\n' for word, tag in PAIRS),
    ],
)
def test_a_dictionary_has_coarse_tags_and_keeps_case(content):
    (table,) = read(content, "utf-16").word_tables
    tags = [[table.columns[n] for n in np.flatnonzero(row)] for row in table.values]
    assert dict(zip(table.words, tags, strict=True)) == {
        "Lauf": ["NOUN"],
        "lauf": ["VERB"],
        ",": ["."],
        "kann": ["VERB"],
        "zu": ["ADP", "PRT"],
        "#": ["."],
        "ad hoc": ["ADV"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CHUNKS + "end NN\n", "line 9: this is not a line of a chunk file"),
        (CHUNKS + "end NN E-NP\n", "line 9: this is not a line of a chunk file"),
        (DICTIONARY + "Haus\tNN\n", "line 10: 'NN' is no universal tag"),
        (DICTIONARY + "Haus\tNOUN\tVERB\n", "line 10: this is not a line of a tag dictionary"),
    ],
)
def test_a_faulty_line_is_named(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    ["Go .\nStop .\nWait .\n", "text,label\n" + "runs,VERB\nhouse,NOUN\n" * 4, "I said O\n"],
)
def test_texts_are_not_taken_for_either(content):
    contents = read(content)
    assert contents.items and not contents.parses and not contents.word_tables
