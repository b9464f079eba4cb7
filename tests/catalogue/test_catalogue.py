"""Downloads, against servers on loopback."""

import gzip
import hashlib
import io
import json
import os
import tarfile
import zipfile
from dataclasses import replace

import pytest

from gazelens.catalogue import fetch
from gazelens.catalogue.entries import CATALOGUE, About, Entry
from gazelens.catalogue.fetch import download, read_folder
from gazelens.catalogue.origins import Archive, Extract, PinnedFile, PinnedGroup, Repository, Wheel
from gazelens.errors import GazelensError, Unreachable
from gazelens.importing.dataset import Dataset
from gazelens.settings import Settings
from tests import made_up
from tests.support import closed_port_url, file_server

CONTENT = b"word,count\r\nhello,1\r\n"
SHA256 = hashlib.sha256(CONTENT).hexdigest()
FILE = PinnedFile("gaze/one.csv", Repository("lab/study", "abc123"), "data/one.csv", SHA256)


def get(files, tmp_path, mirror=""):
    return download(files, Settings(home=tmp_path / "home", github_mirror=mirror), lambda _: None)


def publish(root, content):
    path = root / "lab/study/abc123/data/one.csv"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)


def test_a_pinned_file_is_downloaded_once(tmp_path):
    publish(tmp_path, CONTENT)
    with file_server(tmp_path) as url:
        assert get([FILE], tmp_path, url) == {"gaze/one.csv": CONTENT}
    assert get([FILE], tmp_path, closed_port_url()) == {"gaze/one.csv": CONTENT}


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"a login page", "sha256 differs"), (CONTENT * 99, "sha256 differs"), (None, "HTTP 404")],
)
def test_a_wrong_download_is_refused_and_not_kept(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(fetch, "MAX_FILE_BYTES", 100)
    if content:
        publish(tmp_path, content)
    with file_server(tmp_path) as url, pytest.raises(Unreachable, match=message):
        get([FILE], tmp_path, url)
    assert not (tmp_path / "home").exists()


def test_a_wheel_comes_from_the_user_s_index_and_is_not_installed(tmp_path, monkeypatch):
    path = tmp_path / "simple/gaze-sample/gaze_sample-1.0-py3-none-any.whl"
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("sample/one.csv", CONTENT)
        wheel.writestr(
            "gaze_sample-1.0.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: gaze-sample\nVersion: 1.0\n",
        )
        wheel.writestr("gaze_sample-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")

    def pinned(sha256):
        return [PinnedFile("one.csv", Wheel("gaze-sample==1.0", sha256), "sample/one.csv", SHA256)]

    with file_server(tmp_path) as url:
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")
        assert get(pinned(hashlib.sha256(path.read_bytes()).hexdigest()), tmp_path) == {
            "one.csv": CONTENT
        }
        with pytest.raises(Unreachable, match="sha256 differs"):
            get(pinned("0" * 64), tmp_path)


@pytest.mark.parametrize("place", ["gaze/one.csv", "data/one.csv", "one.csv"])
@pytest.mark.parametrize(
    "content", [CONTENT, CONTENT.replace(b"\r", b""), b"\xef\xbb\xbf" + CONTENT]
)
def test_a_folder_serves_whatever_its_layout_and_line_ends(tmp_path, place, content):
    (tmp_path / place).parent.mkdir(exist_ok=True)
    (tmp_path / place).write_bytes(content)
    assert read_folder([FILE], tmp_path) == {"gaze/one.csv": CONTENT}


def test_a_missing_or_edited_file_is_named_with_its_source(tmp_path):
    with pytest.raises(GazelensError, match=r"has no gaze/one\.csv.*github\.com/lab/study"):
        read_folder([FILE], tmp_path)
    (tmp_path / "one.csv").write_bytes(CONTENT.replace(b",", b";"))
    with pytest.raises(GazelensError, match=r"one\.csv is not the published file"):
        read_folder([FILE], tmp_path)


def test_a_gzipped_copy_serves(tmp_path):
    (tmp_path / "one.csv.gz").write_bytes(gzip.compress(CONTENT))
    assert read_folder([FILE], tmp_path) == {"gaze/one.csv": CONTENT}
    (tmp_path / "one.csv.gz").write_bytes(gzip.compress(CONTENT)[:-9])
    with pytest.raises(GazelensError, match="is not the published file"):
        read_folder([FILE], tmp_path)


def test_an_archive_is_checked_by_its_members(tmp_path):
    archive = Archive(Repository("lab/study", "abc123"), "all.tar.gz")
    folder = tmp_path / "lab/study/abc123"
    folder.mkdir(parents=True)
    with tarfile.open(folder / "all.tar.gz", "w:gz") as tar:
        member = tarfile.TarInfo("./v1/one.csv")
        member.size = len(CONTENT)
        tar.addfile(member, io.BytesIO(CONTENT))
    files = [PinnedFile("one.csv", archive, "v1/one.csv", SHA256)]
    with file_server(tmp_path) as url:
        with pytest.raises(Unreachable, match="sha256 differs"):
            get([PinnedFile("two.csv", archive, "v1/two.csv", SHA256)], tmp_path, url)
        assert get(files, tmp_path, url) == read_folder(files, folder) == {"one.csv": CONTENT}


MEMBERS = {"readers/r1.csv": b"word\nhello\n", "readers/r2.csv": b"word\nworld\n"}
GROUP = PinnedGroup(
    "readers/{}.csv",
    FILE.origin,
    "by reader/{}.csv",
    ("r1", "r2"),
    hashlib.sha256(b"\0".join(MEMBERS.values())).hexdigest(),
)


def publish_members(root, *names):
    folder = root / "lab/study/abc123/by reader"
    folder.mkdir(parents=True)
    for name, content in zip(names, MEMBERS.values(), strict=True):
        (folder / name).write_bytes(content.replace(b"\n", b"\r\n"))
    return folder


def test_a_group_has_one_checksum(tmp_path):
    folder = publish_members(tmp_path, "r1.csv", "r2.csv")
    with file_server(tmp_path) as url:
        assert get([GROUP], tmp_path, url) == read_folder([GROUP], folder) == MEMBERS
        assert get([GROUP], tmp_path, closed_port_url()) == MEMBERS
        (folder / "r2.csv").write_bytes(b"edited")
        with pytest.raises(Unreachable, match="sha256 differs"):
            get([GROUP], tmp_path / "other", url)
    with pytest.raises(GazelensError, match=r"readers/\*\.csv .* are not the published ones"):
        read_folder([GROUP], folder)


def test_files_named_for_people_are_found_by_their_blob_ids(tmp_path):
    folder = publish_members(tmp_path, "zoe.csv", "abe.csv")
    blobs = [hashlib.sha1(b"blob 11\0" + content).hexdigest() for content in MEMBERS.values()]
    group = replace(GROUP, path="by reader", blobs=tuple(blob[:8] for blob in blobs))
    assert read_folder([group], folder.parent) == MEMBERS
    tree = [
        {"path": "by reader/abe.csv", "sha": blobs[1]},
        {"path": "by reader/zoe.csv", "sha": blobs[0]},
    ]
    listing = tmp_path / "repos/lab/study/git/trees/abc123"
    with file_server(tmp_path) as url:
        with pytest.raises(Unreachable, match=r"HTTP 404.*clone github\.com/lab/study"):
            get([group], tmp_path, url)
        listing.parent.mkdir(parents=True)
        listing.write_text(json.dumps({"tree": tree[:1]}))
        with pytest.raises(Unreachable, match="does not list the files"):
            get([group], tmp_path, url)
        listing.write_text(json.dumps({"tree": tree}))
        assert get([group], tmp_path, url) == MEMBERS


def test_an_extract_is_read_only_where_a_folder_has_it(tmp_path):
    files = [Extract("one.csv", SHA256)]
    assert get(files, tmp_path, closed_port_url()) == read_folder(files, tmp_path) == {}
    (tmp_path / "one.csv").write_bytes(CONTENT)
    assert read_folder(files, tmp_path) == {"one.csv": CONTENT}


@pytest.mark.parametrize("has_gaze", [False, True])
def test_a_corpus_is_added_without_tags_where_none_are_needed_or_to_be_had(
    cli, empty_store, tmp_path, monkeypatch, has_gaze
):
    dataset = Dataset(made_up.reviews().items, made_up.reviews().trials if has_gaze else [])
    entry = Entry(About("Made up", language="zu"), (), lambda files: dataset)
    monkeypatch.setitem(CATALOGUE, "made-up", entry)
    code, out, _ = cli(empty_store, "corpus", "add", "made-up", "--from", tmp_path)
    assert code == 0 and "8 items" in out
    assert ("not tagged" in out) == has_gaze
