"""JSON values one after another: a whole document, or JSON Lines."""

import json
import re
from collections.abc import Iterator

from gazelens.formats.files import BadFile

# JSON can spell these, and no database takes them. One character for each keeps offsets right.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def json_values(name: str, content: str) -> Iterator[tuple[int, object]]:
    """Each with the line on which it starts."""
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"\s*")
    line, start, place = 1, 0, 0
    while (gap := space.match(content, place)) and gap.end() < len(content):
        line, start = line + content.count("\n", start, gap.end()), gap.end()
        try:
            value, place = decoder.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            problem = f"it is not valid JSON ({getattr(error, 'msg', 'too deep or too long')})"
            cure = "Correct it, or download it again"
            raise BadFile(name, problem, cure, getattr(error, "lineno", None)) from None
        yield line, value
