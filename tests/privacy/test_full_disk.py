"""On a real file system of 8 MiB. A user namespace lets anyone mount one, root or not."""

import errno
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import text

from gazelens.errors import DiskFull
from tests.importing.conftest import BOXES, asc
from tests.support import COMMAND, environment, serving, wait_for

MOUNT = 'mount -t tmpfs -o size=8m small "$0" && echo mounted && cat'


class SmallDisk:
    """Only processes that start with `enter` have it at `path`. Tests reach it at `outside`."""

    def __init__(self, path, pid):
        self.home, self.outside = path / "home", Path(f"/proc/{pid}/root{path}")
        self.enter = ["nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials"]

    @contextmanager
    def full(self, but=0):
        filler = self.outside / "filler"
        with filler.open("wb", buffering=0) as file:
            with pytest.raises(OSError) as refused:
                while True:
                    file.write(bytes(4096))
            assert refused.value.errno == errno.ENOSPC
            file.truncate(file.tell() - but)
        yield
        filler.unlink()

    def run(self, *arguments):
        command = [*self.enter, *COMMAND, *map(str, arguments)]
        return subprocess.run(command, env=environment(self.home), capture_output=True, text=True)

    def stored_files(self):
        files = [path for path in (self.outside / "home").glob("*/**/*") if path.is_file()]
        return [path for path in files if "uploads" not in path.parts]


@pytest.fixture
def disk(tmp_path, empty_home):
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("This needs util-linux's unshare and nsenter")
    (path := tmp_path / "small").mkdir()
    command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", MOUNT, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("This system allows no user namespaces")
        disk = SmallDisk(path, holder.pid)
        shutil.copytree(empty_home, disk.outside / "home")
        yield disk


def assert_reports_a_full_disk(done):
    assert done.returncode == 1 and "Make room" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr and "nexpected" not in done.stderr, done.stderr


def test_commands(disk, tmp_path):
    files = tmp_path / "ana.asc", tmp_path / "keeper.csv"
    files[0].write_text(asc([50, 250]) + "** padding\n" * 100_000)
    files[1].write_text(BOXES)
    for free_bytes in (0, 2**19):  # none to open the database; none for the copy of the file
        with disk.full(but=free_bytes):
            assert_reports_a_full_disk(
                disk.run("import", *files, "--corpus", "study", "--language", "en")
            )
            assert disk.stored_files() == []
    assert disk.run("import", *files, "--corpus", "study", "--language", "en").returncode == 0
    with disk.full(but=2**15):  # just what SQLite needs to read
        assert_reports_a_full_disk(disk.run("backup", disk.home.parent / "lab.zip"))
        assert {path.name for path in disk.outside.iterdir()} == {"home", "filler"}


def test_the_server_and_its_worker(disk):
    with serving(disk.home, command=[*disk.enter, *COMMAND]) as server:
        web = server.http
        wait_for(lambda: web.get("/api/v1/workers").json(), every=0.5)
        upload = f"/api/v1/uploads/{web.post('/api/v1/uploads').json()['id']}"
        recording = asc([50, 250]) + "** padding\n" * 100_000
        for name, content in (("ana.asc", recording), ("keeper.csv", BOXES)):
            web.put(f"{upload}/files", params={"name": name}, content=content)
        web.put(f"{upload}/settings", json={"language": "en"})
        with disk.full():
            health = web.get("/healthz")
            assert health.status_code == 503 and "Make room" in health.json()["detail"]
            refused = web.put(f"{upload}/files", params={"name": "bo.asc"}, content=recording)
            assert refused.status_code == 507 and "Make room" in refused.json()["detail"]
            assert web.get("/").status_code == 200 and "Make room" in web.get("/jobs").text
        with disk.full(but=2**19):
            job = web.post(f"{upload}/import", json={"corpus": "study"}).json()
            assert "Make room" in server.wait_until_ended(job["id"])["error"]
            assert web.get("/api/v1/corpora").json() == disk.stored_files() == []
        assert web.get("/healthz").json()["status"] == "ok"
        web.post(f"/api/v1/jobs/{job['id']}/retry")
        assert server.wait_until_ended(job["id"])["status"] == "done"
        assert web.get("/api/v1/corpora/study").json()["readers"] == ["ana"]
        with disk.full():  # SQLite first uses up the room that its log has already
            answers = (
                web.patch("/api/v1/corpora/study", json={"summary": f"{n}" * 500})
                for n in range(500)
            )
            refused = next(answer for answer in answers if answer.status_code != 200)
            assert refused.status_code == 507 and "Make room" in refused.text
    assert "Traceback" not in (disk.outside / "home" / "gazelens.log").read_text()


@pytest.mark.postgresql
def test_postgresql_reports_its_own_disk(empty_store):
    with pytest.raises(DiskFull, match="PostgreSQL's disk"), empty_store.write() as session:
        session.execute(text("DO $$ BEGIN RAISE disk_full; END $$"))
