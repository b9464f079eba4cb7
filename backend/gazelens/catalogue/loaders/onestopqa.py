"""OneStopQA: news paragraphs at three levels, each with three questions and their spans."""

import re
from collections.abc import Iterator

from gazelens.catalogue.loaders.published import Files
from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

_TAG = re.compile(r"</?[AD]\d>")


def read_onestopqa(files: Files) -> Dataset:
    """An item for each question and level, with the right option first (Berzak et al., 2020)."""
    items: list[Item] = []
    for name, content in files.items():
        head, *blocks = content.decode().split("# Paragraph")
        title = head.removeprefix("# Title").strip()
        for number, block in enumerate(blocks, start=1):
            items += _items(f"{name.removesuffix('.txt')}-{number}", title, block)
    return Dataset(items)


def _items(key: str, title: str, block: str) -> Iterator[Item]:
    questions = re.findall(r"^Q\d?: (.*)\na: (.*)\nb: (.*)\nc: (.*)\nd: (.*)", block, re.MULTILINE)
    for level, marked in re.findall(r"^(Adv|Int|Ele): (.*)", block, re.MULTILINE):
        text = Text.split(f"{key}-{level}", _TAG.sub("", marked).rstrip())
        for number, cells in enumerate(questions, start=1):
            question, *choices = map(str.strip, cells)
            yield Item(
                f"{text.key}-q{number}",
                text,
                question,
                tuple(choices),
                answer_spans=tuple(_spans(marked, f"A{number}")),
                variables={"article": title, "level": level, "right_choice": 0},
            )


def _spans(marked: str, tag: str) -> Iterator[tuple[int, int]]:
    """The spans between such tags as <A1> and </A1>, in the text without any tags."""
    for match in re.finditer(f"<{tag}>(.*?)</{tag}>", marked):
        before, inside = _TAG.sub("", marked[: match.start()]), _TAG.sub("", match[1])
        start = len(before) + len(inside) - len(inside.lstrip())
        yield start, start + len(inside.strip())
