"""Culotta, McCallum and Betz's Wikipedia paragraphs, as sentences with ZuCo's relation labels."""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from urllib.parse import unquote

from gazelens.catalogue.loaders.published import Files
from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text

NO_RELATION = "NO-RELATION"
# ZuCo took nine of the 53 types, under their own names.
LABELS = {
    name: name.upper()
    for name in (
        *("award", "education", "employer", "founder", "job_title", "nationality"),
        *("political_affiliation", "visited", "wife"),
    )
}
_STOP = re.compile(r"""[.?!]["')\]]* (?=["'(\[]*(\w))""")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|St|Mt|Ft|Jr|Sr|Gen|Lt|Col|Capt|Sgt|Gov|Sen|Rep|Rev|Prof|No|Inc|Co|Bros"
    r"|Corp|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|vs?|b|c|d|ca|e\.g|i\.e)\.$"
)


class _Paragraph(HTMLParser):
    """The text without markup and footnote marks, and where its links are."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.content = ""
        self.relations: list[tuple[int, str]] = []
        self.links: list[range] = []
        self.link_start = 0
        self.feed(re.sub(r"<sup\b.*?</sup>|<a [^>]*>\[\d+\]</a>", "", html))
        self.close()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if relation := dict(attrs).get("relation"):
            self.relations.append((len(self.content), relation))
        if tag == "a":
            self.link_start = len(self.content)
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            self.links.append(range(self.link_start, len(self.content)))

    def handle_data(self, data: str) -> None:
        self.content = re.sub(r"\s+", " ", self.content + data).lstrip()

    def sentences(self) -> Iterator[tuple[str, list[str]]]:
        """Each sentence, with the types of the relations that begin in it."""
        ends = [stop.end() for stop in _STOP.finditer(self.content) if self._ends_sentence(stop)]
        for start, end in zip([0, *ends], [*ends, len(self.content)], strict=True):
            if sentence := self.content[start:end].strip():
                yield (
                    sentence,
                    sorted({name for offset, name in self.relations if start <= offset < end}),
                )

    def _ends_sentence(self, stop: re.Match[str]) -> bool:
        space = stop.end() - 1
        return not (
            stop[1].islower()
            or _ABBREVIATION.search(self.content, max(space - 8, 0), space)
            or any(space in link for link in self.links)
        )


def read_wikipedia_relations(files: Files) -> Dataset:
    """An item for each sentence, with its relations or NO-RELATION (Culotta et al., 2006)."""
    items = []
    for split in ("train", "test"):
        records = re.findall(
            r"^url=(.*)\n((?:.+\n?)*)", files[f"wikipedia.{split}"].decode(), re.MULTILINE
        )
        for paragraph, (url, html) in enumerate(records, start=1):
            page = unquote(url.partition("/wiki/")[2]).replace("_", " ")
            for number, (sentence, types) in enumerate(_Paragraph(html).sentences(), start=1):
                text = Text.split(f"{split}-{paragraph}-{number}", sentence)
                labels = tuple(LABELS[name] for name in types if name in LABELS) or (NO_RELATION,)
                variables = {"split": split, "article": page, "relations": ";".join(types)}
                items.append(Item(text.key, text, labels=labels, variables=variables))
    return Dataset(items)
