"""Run as a script: a workbook on standard input, its sheets as lines of JSON on standard output.

A damaged workbook can make the Rust parser abort, which must not take the server with it.
"""

import io
import json
import sys

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))
    return str(cell)


def main() -> None:
    """Prints an object for each worksheet, followed by a list of cells for each of its rows."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet:
            continue
        print(
            json.dumps(
                {"name": metadata.name, "shown": metadata.visible == SheetVisibleEnum.Visible}
            )
        )
        sheet = workbook.get_sheet_by_name(metadata.name)
        for row in sheet.iter_rows() if sheet.start else ():
            print(json.dumps([_text(cell) for cell in row]))


if __name__ == "__main__":
    main()
