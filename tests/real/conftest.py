from functools import cache

import pytest

from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import read_folder

FOLDERS = {"zuco-sentiment": "zuco1", "zuco-relations": "zuco1", "writer-summaries": "summaries"}


@pytest.fixture(scope="session")
def published(real_data):
    """The files of a corpus of the catalogue."""
    return lambda name: read_folder(CATALOGUE[name].files, real_data / FOLDERS.get(name, name))


@pytest.fixture(scope="session")
def dataset(published):
    return cache(lambda name: CATALOGUE[name].read(published(name)))
