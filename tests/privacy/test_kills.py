"""Processes get SIGKILL at their worst moment; then the disk is searched for the data."""

import os
import signal
import subprocess
import sys
import zipfile

import httpx2
import pytest

from gazelens.settings import Settings
from gazelens.store.backup.saving import back_up
from gazelens.store.database import Store
from tests.backup.helpers import rows
from tests.importing.conftest import BOXES, asc
from tests.privacy.conftest import files_holding
from tests.support import environment, serving, wait_for

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGKILL")
MARK = "the-participant-coughed"  # a message, which the database stores too
RECORDING = asc([50, 250, 150]).replace("START", f"MSG\t1000 {MARK}\nSTART", 1)
# The real command, which dies as soon as one function has returned.
DYING = """
import os, pkgutil, signal, sys
from gazelens.cli import main
owner, name = pkgutil.resolve_name(sys.argv.pop(1)), sys.argv.pop(1)
real = getattr(owner, name)
def die(*args, **kwargs):
    real(*args, **kwargs)
    os.kill(os.getpid(), signal.SIGKILL)
setattr(owner, name, die)
if os.environ.get("WITHOUT_O_TMPFILE"):
    vars(os).pop("O_TMPFILE", None)
main()
"""


@pytest.fixture
def disk(empty_store, tmp_path, monkeypatch):
    """The data folder, the temporary folder, and one for backups."""
    temporary, backups = tmp_path / "temporary", tmp_path / "backups"
    for folder in (temporary, backups):
        folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    return empty_store.settings.home, temporary, backups


@pytest.fixture
def files(tmp_path):
    with zipfile.ZipFile(packed := tmp_path / "ana.zip", "w") as file:
        file.writestr("ana.asc", RECORDING)
    (boxes := tmp_path / "keeper.csv").write_text(BOXES)
    return packed, boxes


def killed(store, after, *arguments, **variables):
    command = [sys.executable, "-P", "-c", DYING, *after.split(), *map(str, arguments)]
    done = subprocess.run(
        command, env=environment(store.settings.home, **variables), capture_output=True, text=True
    )
    assert done.returncode == -signal.SIGKILL, done.stderr


@pytest.mark.parametrize(
    "after",
    [
        "gazelens.formats.unpacking:_Unpacker _copy",
        "gazelens.features.upload.job _keep_originals",
        "shutil move",
    ],
)
def test_a_killed_import(empty_store, disk, files, cli, after):
    cli(empty_store, "import", files[1], "--corpus", "study", "--language", "en")
    killed(empty_store, after, "import", *files, "--corpus", "study", "--language", "en")
    assert files_holding(MARK, *disk)
    assert "Deleted all" in cli(empty_store, "corpus", "delete", "study", "--yes")[1]
    assert files_holding(MARK, *disk) == []


def test_a_deletion_that_is_killed_after_its_commit(empty_store, disk, files, cli):
    cli(empty_store, "import", *files, "--corpus", "study", "--language", "en")
    killed(
        empty_store,
        "sqlalchemy.engine:RootTransaction commit",  # a session also commits at each flush
        "corpus",
        "delete",
        "study",
        "--yes",
    )
    assert rows(empty_store, "corpora") == []
    # The deletion is in the write-ahead log, and the database's file is as it was.
    assert {path.name for path in files_holding(MARK, *disk)} >= {"0", "gazelens.db"}
    cli(empty_store, "jobs")
    assert files_holding(MARK, *disk) == []


@pytest.mark.parametrize("is_linux", [True, False])
def test_a_killed_backup(empty_store, disk, files, cli, is_linux):
    cli(empty_store, "import", *files, "--corpus", "study", "--language", "en")
    variables = {} if is_linux else {"WITHOUT_O_TMPFILE": "1"}
    killed(empty_store, "os fsync", "backup", disk[2] / "lab.zip", **variables)
    if not is_linux or sys.platform != "linux":
        assert files_holding("manifest.json", disk[2])
        cli(empty_store, "jobs")
    assert files_holding("manifest.json", *disk) == []


@pytest.mark.parametrize("after", ["gazelens.store.backup.staging _unpack", "shutil move"])
def test_a_killed_restore(empty_store, disk, files, cli, tmp_path, after):
    other = Store(Settings(home=tmp_path / "other"))
    cli(other, "import", *files, "--corpus", "study", "--language", "en")
    back_up(other, path := tmp_path / "lab.zip")
    other.engine.dispose()
    killed(empty_store, after, "restore", path)
    assert files_holding(MARK, *disk)
    cli(empty_store, "jobs")
    assert files_holding(MARK, *disk) == [] and rows(empty_store, "corpora") == []


def test_a_server_that_is_killed_during_an_upload(empty_store, disk, cli):
    with serving(disk[0]) as server:
        upload_id = server.http.post("/api/v1/uploads").json()["id"]

        def parts():
            yield RECORDING.encode() * 500
            wait_for(lambda: files_holding(MARK, *disk))
            cli(empty_store, "jobs")  # which must leave a live process's files alone
            assert files_holding(MARK, *disk)
            server.process.kill()
            server.process.wait()
            yield b"the rest"

        with pytest.raises(httpx2.TransportError):
            server.http.put(f"/api/v1/uploads/{upload_id}/files?name=ana.asc", content=parts())
    cli(empty_store, "jobs")
    assert files_holding(MARK, *disk) == []


def test_a_wrong_database_makes_no_file_a_leftover(empty_store, files, cli, tmp_path):
    cli(empty_store, "import", *files, "--corpus", "study", "--language", "en")
    home = empty_store.settings.home
    wrong = Store(Settings(home=home, database_url=f"sqlite:///{tmp_path / 'wrong.db'}"))
    assert cli(wrong, "jobs")[1] == "No jobs yet.\n"
    wrong.engine.dispose()
    assert files_holding(MARK, home / "originals")


def test_a_new_data_folder_is_its_users_alone(tmp_path):
    Store(Settings(home=tmp_path / "new")).engine.dispose()
    assert (tmp_path / "new").stat().st_mode & 0o077 == 0
