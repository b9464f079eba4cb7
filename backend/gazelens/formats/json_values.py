"""JSON values one after another: a whole document, or JSON Lines."""

import json
import re
from collections.abc import Iterator

from gazelens.formats.files import BadFile

# NUL and lone surrogates: JSON can spell them, and no database takes them.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def json_values(name: str, content: str) -> Iterator[tuple[int, object]]:
    """Each top-level value with the line on which it starts. `name` is the file's, for errors."""
    decoder, space = json.JSONDecoder(strict=False), re.compile(r"\s*")
    line, start, end = 1, 0, 0
    while (leading_space := space.match(content, end)) and leading_space.end() < len(content):
        line, start = line + content.count("\n", start, leading_space.end()), leading_space.end()
        try:
            value, end = decoder.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            problem = f"it is not valid JSON ({getattr(error, 'msg', 'too deep or too long')})"
            cure = "Correct it, or download it again"
            raise BadFile(name, problem, cure, getattr(error, "lineno", None)) from None
        yield line, value
