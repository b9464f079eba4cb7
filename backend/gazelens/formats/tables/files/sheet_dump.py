"""Run as a script: a workbook on standard input, its sheets as lines of JSON on standard output.

A damaged workbook can make the Rust reader abort, which must not take the server with it.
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
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    for about in workbook.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        print(json.dumps({"name": about.name, "shown": about.visible == SheetVisibleEnum.Visible}))
        sheet = workbook.get_sheet_by_name(about.name)
        for row in sheet.iter_rows() if sheet.start else ():
            print(json.dumps([_text(cell) for cell in row]))


if __name__ == "__main__":
    main()
