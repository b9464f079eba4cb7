"""Made-up tracker exports, and the ways in which people save them again."""

import re

from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.formats.unpacking import unpack


def table(text, name="export.tsv"):
    """`|` stands for a tab."""
    return InputFile.of(name, text.lstrip("\n").replace("|", "\t").encode())


def together(texts):
    files = {}
    for name, text in texts.items():
        files[name] = InputFile(name, table(text).open, files)
    return files


def real(path, scratch):
    [file] = unpack([(path.name, path)], scratch)
    return file


def recordings(module, file, **hints):
    assert module.recognises(file)
    return module.read(file, Hints(**hints)).recordings


def _decimal_comma(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text)


def _quoted(text):
    rows = (line.split("\t") for line in text.splitlines())
    return "\n".join(",".join(f'"{cell}"' for cell in row) for row in rows) + "\n"


RESAVED = {
    "commas": lambda text: text.replace("\t", ",").encode(),
    "semicolons": lambda text: _decimal_comma(text).replace("\t", ";").encode("cp1252", "replace"),
    "quoted": lambda text: _quoted(_decimal_comma(text)).encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "empty rows": lambda text: text.replace("\n", "\n\t\t\n").encode(),
}


def summary(recordings):
    """Everything that was read, in a form that compares by value."""

    def arrays(part):
        if not part:
            return part
        return {
            name: None if array is None else str(array.tolist())
            for name, array in vars(part).items()
        }

    return [
        (
            recording.reader,
            recording.trial,
            recording.eye,
            recording.messages,
            arrays(recording.fixations),
            arrays(recording.samples),
        )
        for recording in recordings
    ]
