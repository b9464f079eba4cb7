"""Formats that Gazelens recognises but does not read, so that none is taken for a text."""

import re

from gazelens.formats.files import BadFile, InputFile

_IBEX = re.compile(r"^# (Columns below this comment are as follows|Results on .* \d{4})", re.M)
_E_PRIME = "*** Header Start ***"
_INTEGERS = re.compile(r"\s*(-?\d{1,12}\s+){11,}-?\d{1,12}\s*")


class UnknownFormat(BadFile):
    """A file in no format that Gazelens reads. As one file of a folder, it is passed over."""

    def __init__(self, name: str, problem: str, cure: str, format: str | None = None) -> None:
        super().__init__(name, problem, cure)
        self.format = format  # its name, where we know it


def refuse_unread(file: InputFile) -> None:
    """Raise BadFile, with what to do instead, for an EDF, DA1, Ibex or E-Prime file."""
    if file.head.startswith(b"SR_RESEARCH"):
        raise BadFile(
            file.name,
            "this is EyeLink's binary EDF format, which only SR Research's own software reads",
            "Convert it to .asc with edf2asc or the EDF Converter, both in SR Research's free "
            "EyeLink Developers Kit, and add the .asc file",
        )
    if file.name.lower().endswith(".da1") or _is_da1(file.head_text):
        name, cure = "EyeDoctor's DA1 format", "Add the .asc file that it was made from"
    elif _IBEX.search(file.head_text):
        name = "a results file of Ibex or PCIbex"
        cure = "Save the words' rows as a table with a header: reader, item, word number, word, RT"
    elif file.head_text.startswith(_E_PRIME):
        name, cure = "an E-Prime log", "Export it from E-DataAid as a table"
    else:
        return
    raise UnknownFormat(file.name, f"this is {name}, which Gazelens does not read", cure, name)


def _is_da1(opening: str) -> bool:
    """A trial a line: a few fields, the number of fixations, and four fields for each."""
    lines = opening.strip().splitlines()[:5]
    if not lines or not all(map(_INTEGERS.fullmatch, lines)):
        return False
    rows = [list(map(int, line.split())) for line in lines]
    return any(
        all(len(row) == count_column + 1 + 4 * row[count_column] for row in rows)
        for count_column in range(5, 9)
    )
