"""Published texts with human summaries."""

import json

from gazelens.catalogue.loaders.published import Files, group_rows
from gazelens.formats.annotations import conllu
from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.importing.dataset import Dataset
from gazelens.text.units import units_from
from gazelens.text.words import Item, Text


def read_gum(files: Files) -> Dataset:
    """Whole documents, with their gold sentences and discourse units."""
    dataset = Dataset([])
    for name, content in files.items():
        (document,) = conllu.read(InputFile.of(name, content), Hints()).segmented
        text = document.item.text
        dataset.items.append(document.item)
        for unit, pieces in document.pieces.items():
            dataset.units.setdefault(unit, {})[text.key] = units_from(pieces, text).tolist()
    return dataset


def read_writer_summaries(files: Files) -> Dataset:
    """An item for each article, with its summaries as references (Zhang et al., 2023)."""
    articles = group_rows(json.loads(files["writer_summaries.json"]), lambda row: row["article_id"])
    return Dataset(
        [
            Item(
                key,
                Text.split(key, _corrected(rows[0]["article"])),
                references=tuple(_corrected(row["summary"]).strip() for row in rows),
            )
            for key, rows in articles.items()
        ]
    )


def _corrected(text: str) -> str:
    """The published file has these two characters encoded twice."""
    return text.replace("Â£", "£").replace("â€¦", "…")
