"""Published files in SQuAD's format."""

from dataclasses import replace

from gazelens.catalogue.loaders.published import Files
from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.formats.texts.squad import read
from gazelens.importing.dataset import Dataset


def read_squad(files: Files) -> Dataset:
    """Part of SQuAD's training set as the split "train", and English XQuAD as "test"."""
    return Dataset(
        [
            replace(item, variables={"split": split, "article": item.variables["title"]})
            for split, name in (("train", "train-v1.1-first50.json"), ("test", "xquad.en.json"))
            for item in read(InputFile.of(name, files[name]), Hints()).items
        ]
    )
