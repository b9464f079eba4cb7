import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.texts import plain


def texts(content):
    file = InputFile.of("in/tale.txt", content)
    assert plain.recognises(file)
    return {item.key: item.text.content for item in plain.read(file, Hints()).items}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_one_text(encoding):
    assert texts("\r\nA café,\r\nclosed.\r\n\r\n".encode(encoding)) == {"tale": "A café,\nclosed."}


def test_blank_lines_separate_texts():
    actual = texts(b"One\nline more.\n \t\nTwo.\r\r\rThree.")
    assert actual == {"tale-1": "One\nline more.", "tale-2": "Two.", "tale-3": "Three."}


@pytest.mark.parametrize(
    "content", [b"", b" \n", b"\x89PNG\r\n\x1a\n\x00\x01", b'{"a": 1}', b"<?xml version", b"%PDF-1"]
)
def test_what_is_not_prose(content):
    file = InputFile.of("a.txt", content)
    assert not plain.recognises(file)
    with pytest.raises(BadFile, match=r"empty|not (plain|utf-8) text"):
        plain.read(file, Hints())


def test_a_text_that_is_too_long(monkeypatch):
    monkeypatch.setattr(plain, "MAX_TEXT_CHARACTERS", 5)
    with pytest.raises(BadFile, match="line 4: a text is longer than 5"):
        texts(b"Fine.\n\n\nToo long.")
