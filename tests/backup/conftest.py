import shutil

import pytest

from gazelens.features.upload.params import Import
from gazelens.formats.reading import GivenFile
from gazelens.settings import Settings
from gazelens.store.backup.saving import back_up
from gazelens.store.database import Store
from tests import made_up
from tests.backup.helpers import add_account, everything
from tests.importing.conftest import BOXES, asc
from tests.support import add_corpus, run_job


@pytest.fixture(scope="session")
def laptop_home(tmp_path_factory, filled_home):
    """Two corpora with runs and results, and a third that was imported from files."""
    folder = tmp_path_factory.mktemp("laptop")
    store = Store(Settings(home=shutil.copytree(filled_home, folder / "home")))
    (folder / "ana.asc").write_text(asc([50, 250, 280, 150, 450]))
    (folder / "keeper.csv").write_text(BOXES)
    files = [
        GivenFile(name="ana.asc", path=folder / "ana.asc"),
        GivenFile(name="keeper.csv", path=folder / "keeper.csv", role="areas"),
    ]
    run_job(store, Import(corpus="study", files=files, settings={"language": "en"}))
    (store.settings.models / "tiny" / "pooling").mkdir(parents=True)
    (store.settings.models / "tiny" / "pooling" / "config.json").write_text("{}")
    store.engine.dispose()
    return store.settings.home


@pytest.fixture
def laptop(laptop_home, tmp_path):
    store = Store(Settings(home=shutil.copytree(laptop_home, tmp_path / "laptop")))
    yield store
    store.engine.dispose()


@pytest.fixture
def server(empty_store):
    """With accounts and a corpus of its own."""
    add_account(empty_store, "root", "admin")
    add_account(empty_store, "ana")
    add_corpus(empty_store, "theirs", made_up.story())
    return empty_store


@pytest.fixture
def saved(tmp_path):
    """Writes a new archive of a store."""

    def save(store, *names):
        path = tmp_path / f"{len(list(tmp_path.glob('*.zip')))}.zip"
        back_up(store, path, names)
        return path

    return save


@pytest.fixture
def restore(cli):
    """Returns what it printed. If it is expected to fail, nothing may change."""

    def run(store, path, *options, fails=False):
        before = fails and everything(store)
        code, out, err = cli(store, "restore", path, *options)
        assert code == int(fails), err
        assert not list(store.settings.transfers.glob("*"))
        if fails:
            assert err.startswith(f"Error: Cannot restore {path}: ") and err.count("\n") == 1, err
            assert everything(store) == before
        return err if fails else out

    return run
