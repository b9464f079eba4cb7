import gzip
import io
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazelens.formats import unpacking
from gazelens.formats.files import BadFile
from gazelens.formats.unpacking import unpack


def zipped(members, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


@pytest.fixture(scope="module")
def upload(tmp_path_factory):
    def run(*files):
        folder = tmp_path_factory.mktemp("upload")
        for number, (_, content) in enumerate(files):
            (folder / str(number)).write_bytes(content)
        paths = [(name, folder / str(number)) for number, (name, _) in enumerate(files)]
        return {file.name: file.read_all() for file in unpack(paths, folder / "scratch")}

    return run


def test_gzip_is_recognised_by_content_and_loses_its_suffix(upload):
    unpacked = upload(
        ("a.asc.GZ", gzip.compress(b"a")), ("b.asc", gzip.compress(b"b")), ("c.asc.gz", b"c")
    )
    assert unpacked == {"a.asc": b"a", "b.asc": b"b", "c.asc": b"c"}


def test_a_zip_gives_its_data_files_and_those_of_the_archives_in_it(upload):
    members = {
        "lab/": b"",
        "lab/a.tsv.gz": gzip.compress(b"a"),
        "lab/.DS_Store": b"x",
        "__MACOSX/lab/._a.tsv.gz": b"x",
        "more.zip": zipped({"b.txt": b"b"}),
    }
    assert upload(("s.zip", zipped(members))) == {
        "s.zip/lab/a.tsv": b"a",
        "s.zip/more.zip/b.txt": b"b",
    }


@pytest.mark.parametrize("members", [["[Content_Types].xml"], ["mimetype", "content.xml"]])
def test_spreadsheets_stay_whole(upload, members):
    book = zipped(dict.fromkeys(members, b"x"))
    assert upload(("book", book), ("s.zip", zipped({"b": book}))) == {"book": book, "s.zip/b": book}


def test_equal_names_stay_distinct_and_keep_their_stems(upload):
    unpacked = upload(("p.asc", b"1"), ("p.asc.gz", gzip.compress(b"2")), ("p.asc", b"3"))
    assert unpacked == {"p.asc": b"1", "(2)/p.asc": b"2", "(3)/p.asc": b"3"}


def test_members_know_each_other_and_their_paths_are_never_used(tmp_path):
    (tmp_path / "s").write_bytes(zipped({"../../up.txt": b"1", "win\\dows.txt": b"2"}))
    files = unpack([("s.zip", tmp_path / "s")], tmp_path / "deep" / "scratch")
    assert dict(files[0].siblings) == {"s.zip/up.txt": files[0], "s.zip/win/dows.txt": files[1]}
    assert not list(tmp_path.rglob("*.txt"))


def test_names_from_macos_are_read_as_utf8(upload):
    content = zipped({"SXXren.txt": b"a"}).replace(b"XX", "ø".encode())
    assert list(upload(("s.zip", content))) == ["s.zip/Søren.txt"]


def _encrypted():
    content = bytearray(zipped({"a": b"secret"}))
    content[content.index(b"PK\x01\x02") + 8] |= 1
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"abc" * 99)[:-9], "damaged or cut short"),
        (zipped({"a": b"abc"})[:-9], "damaged or cut short"),
        (zipped({"a": b"abc"}, zipfile.ZIP_STORED).replace(b"abc", b"abd"), "damaged"),
        (_encrypted(), "password"),
        (zipped({"a": b"abc"}, zipfile.ZIP_BZIP2), "other than ordinary zip"),
        (zipped({"a": zipped({"b": zipped({"c": b"c"})})}), "too many others"),
        (zipped({}), "no data file"),
    ],
    ids=range(7),
)
def test_bad_archives_are_explained(upload, content, message):
    with pytest.raises(BadFile, match=message):
        upload(("f", content))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadFile, match=r"gone\.asc: there is no such file"):
        unpack([("gone.asc", tmp_path / "gone")], tmp_path)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("MAX_UPLOAD_BYTES", 9, bytes(10), "upload is larger"),
        ("MAX_UNPACKED_BYTES", 99, gzip.compress(bytes(100)), "unpacks to more"),
        ("MAX_UNPACKED_BYTES", 99, zipped({"a": bytes(50), "b": bytes(50)}), "unpacks to more"),
        ("MAX_FILES", 2, zipped(dict.fromkeys("abc", b"")), "more than 2 files"),
        ("RATIO_FREE_BYTES", 99, gzip.compress(bytes(2**20)), "500 times"),
        ("RATIO_FREE_BYTES", 99, zipped({"a": bytes(2**20)}), "500 times"),
    ],
    ids=range(6),
)
def test_limits(upload, monkeypatch, limit, value, content, message):
    assert upload(("f", content))
    monkeypatch.setattr(unpacking, limit, value)
    with pytest.raises(BadFile, match=message):
        upload(("f", content))


@given(st.integers(0, 10**6), st.integers(0, 255))
def test_a_changed_byte_is_noticed_or_harmless(upload, place, value):
    content = bytearray(zipped({"a.gz": gzip.compress(b"words", mtime=0)}))
    content[4 + place % (len(content) - 4)] = value
    try:
        assert list(upload(("s", bytes(content))).values()) == [b"words"]
    except BadFile as error:
        assert str(error).startswith("s")
