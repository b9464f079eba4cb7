"""The catalogue's treebanks and its tag dictionary."""

from collections.abc import Callable
from dataclasses import replace

from gazelens.catalogue.loaders.published import Files
from gazelens.formats.annotations import chunks, conllu, dictionary
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import InputFile
from gazelens.importing.dataset import Dataset
from gazelens.importing.splits import in_split


def _sentences(files: Files, read: Callable[[InputFile, Hints], Contents]) -> Dataset:
    """A repeated sentence stays, so that the published counts of tokens hold."""
    dataset = Dataset([])
    for name, content in files.items():
        contents = read(InputFile.of(name, content), Hints())
        split = "test" if "test" in name else "train"
        dataset.items += [in_split(item, split) for item in contents.items]
        dataset.parses |= contents.parses
        dataset.warnings += contents.warnings
    return dataset


def read_universal_dependencies(files: Files) -> Dataset:
    """A parsed item for each sentence. The development file is the split "train"."""
    return _sentences(files, conllu.read)


def read_conll2000(files: Files) -> Dataset:
    """An item for each sentence, with gold chunks (Tjong Kim Sang and Buchholz, 2000)."""
    return replace(_sentences(files, chunks.read), parser="Brill's tagger (the chunks are gold)")


def read_wiktionary(files: Files) -> Dataset:
    """No texts, but a word table of the tags that each word may have (Li et al., 2012)."""
    ((name, content),) = files.items()
    tables = dictionary.read(InputFile.of(name, content), Hints()).word_tables
    return Dataset([], word_tables=tables)
