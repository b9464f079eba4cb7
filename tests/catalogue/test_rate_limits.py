"""Downloads from a mirror on loopback that limits requests."""

import gzip
import hashlib
import json
import threading
import time
import traceback
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import httpx2
import pytest

from gazelens.catalogue import http
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import download, read_folder
from gazelens.catalogue.origins import Extract, PinnedGroup, Repository
from gazelens.errors import Unreachable
from gazelens.settings import Settings

WORKER = "A3WORKER"
MEMBERS = {f"readers/r{number}.csv": b"word\nnumber %d\n" % number for number in range(8)}


def blob_id(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


GROUP = PinnedGroup(
    "readers/{}.csv",
    Repository("lab/study", "abc123"),
    "people",
    tuple(f"r{number}" for number in range(8)),
    hashlib.sha256(b"\0".join(MEMBERS.values())).hexdigest(),
    tuple(blob_id(content)[:8] for content in MEMBERS.values()),
)


def published(pinned_files, contents):
    """By address, as the source has them: with people's ids for names where a pin has blobs."""
    served = {}
    for pinned in pinned_files:
        name, commit, tree = pinned.origin.name, pinned.origin.commit, []
        files = pinned.files() if isinstance(pinned, PinnedGroup) else [pinned]
        for number, file in enumerate(files):
            path = file.path
            if getattr(pinned, "blobs", None):
                path = f"{pinned.path}/{WORKER}{number}.csv"
                tree.append({"path": path, "sha": blob_id(contents[file.name])})
            served[f"/{name}/{commit}/{path}"] = contents[file.name]
        if tree:
            listing = f"/repos/{name}/git/trees/{commit}?recursive=1"
            served[listing] = json.dumps({"tree": tree}).encode()
    return served


class Limited(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        status, headers, body = *server.refusal, b""
        if server.left == 0 and time.monotonic() >= server.opens:
            server.left = server.allowance
        if server.left:
            status, headers, body = 200, {}, server.files[unquote(self.path)]
            server.sent.append(self.path)
            server.left -= 1
            server.opens = time.monotonic() + server.pause
        else:
            server.refused += 1
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def mirror(files, allowance, headers, status=429, pause=3600):
    """After `allowance` requests, it refuses all for `pause` seconds."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Limited) as server:
        server.files, server.refusal, server.pause = files, (status, headers), pause
        server.allowance = server.left = allowance
        server.sent, server.refused, server.opens = [], 0, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def get(pinned_files, tmp_path, server, progress=lambda share: None, say=lambda message: None):
    return download(pinned_files, Settings(home=tmp_path, github_mirror=server.url), progress, say)


def test_a_download_pauses_as_long_as_it_is_asked_to(tmp_path):
    messages = []
    with mirror(published([GROUP], MEMBERS), 5, {"Retry-After": 1}, pause=1) as server:
        assert get([GROUP], tmp_path, server, say=messages.append) == MEMBERS
    assert server.refused <= 1  # it did not ask again too soon
    per_refusal = ["The server asks for a pause. Going on in 1 s", "Downloading"]
    assert messages == per_refusal * server.refused


def test_a_download_goes_on_where_it_stopped_and_names_no_person(tmp_path):
    files = published([GROUP], MEMBERS)
    with mirror(files, 6, {"Retry-After": 3600}) as first, pytest.raises(Unreachable) as stopped:
        get([GROUP], tmp_path, first)
    assert "readers/r5.csv from github.com/lab/study" in str(stopped.value)
    assert "pause of 60 minutes" in str(stopped.value) and "the 5 files" in str(stopped.value)
    assert WORKER not in "".join(traceback.format_exception(stopped.value))
    for path in tmp_path.rglob("*"):
        assert WORKER not in path.name + (path.read_text() if path.is_file() else "")
    with mirror(files, 6, {"Retry-After": 3600}) as second:
        assert get([GROUP], tmp_path, second) == MEMBERS
    assert set(first.sent) & set(second.sent) == {first.sent[0]}  # the listing
    assert [path.name for path in (tmp_path / "downloads").iterdir()] == [GROUP.sha256]


def test_a_wrong_member_is_not_kept_for_the_retry(tmp_path):
    files = published([GROUP], MEMBERS)
    wrong = files | {f"/lab/study/abc123/people/{WORKER}2.csv": b"a login page"}
    with mirror(wrong, 99, {}) as server, pytest.raises(Unreachable, match="sha256 differs"):
        get([GROUP], tmp_path, server)
    with mirror(files, 99, {}) as server:
        assert get([GROUP], tmp_path, server) == MEMBERS


def test_a_pause_can_be_cancelled(tmp_path):
    messages = []

    def progress(share):
        if messages:
            raise KeyboardInterrupt

    with mirror(published([GROUP], MEMBERS), 2, {"Retry-After": 200}) as server:
        with pytest.raises(KeyboardInterrupt):
            get([GROUP], tmp_path, server, progress, messages.append)
        assert server.refused == 1


NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("status", "headers", "waits"),
    [
        (429, {"Retry-After": 7}, [7] * 5),
        (503, {"Retry-After": formatdate(NOW + 90, usegmt=True)}, [90] * 5),
        (429, {"Retry-After": time.asctime(time.gmtime(NOW + 90))}, [90] * 5),
        (403, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": NOW + 40}, [40] * 5),
        (429, {}, [2, 4, 8, 16, 32]),
        (429, {"Retry-After": "soon"}, [2, 4, 8, 16, 32]),
        (429, {"Retry-After": 301}, []),
        (403, {}, []),
        (503, {}, []),
        (404, {"Retry-After": 7}, []),
    ],
)
def test_how_long_a_refusal_is_waited_out(monkeypatch, status, headers, waits):
    monkeypatch.setattr(time, "time", lambda: NOW)
    waited = []
    with (
        mirror({}, 0, headers, status) as server,
        httpx2.Client() as client,
        pytest.raises(Unreachable, match=str(status)),
    ):
        http.get(client, server.url, 100, waited.append)
    assert waited == waits


def test_webqamgaze_comes_through_a_mirror_that_allows_60_requests(real_data, tmp_path):
    pinned_files = [
        pinned for pinned in CATALOGUE["webqamgaze"].files if not isinstance(pinned, Extract)
    ]
    contents = read_folder(pinned_files, real_data / "webqamgaze")
    originals = {  # a blob id is of a file with its own line ends
        f"readers/{path.stem}": gzip.decompress(path.read_bytes())
        for path in (real_data / "webqamgaze/readers").glob("*.gz")
    }
    files = published(pinned_files, contents | originals)
    with mirror(files, 60, {"Retry-After": 1}, pause=1) as server:
        assert get(pinned_files, tmp_path, server) == contents
    assert len(server.sent) == len(files) > 180
