"""Corpora and their parts: items, trials, annotations and summaries."""

import re


def check_corpus_name(name: str) -> str:
    """The name without surrounding space. Raises ValueError if a corpus cannot have it."""
    if not re.fullmatch(r"\w[\w .+()-]{0,79}", name := name.strip()):
        raise ValueError("A corpus's name has up to 80 letters, digits, spaces, dots or dashes")
    return name
