"""A preview reads the first rows of a large file, however it was saved or packed."""

import gzip
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from gazelens.formats import openings, unpacking
from gazelens.formats.reading import GivenFile, ImportSettings, read_files

SIZE = 2**17
ROWS = 9000
TABLE = "reader,trial,word_id,word,fixation_duration\n" + "".join(
    f"p1,{n // 100},{n % 100 // 2},Søren,{100 + n}\n" for n in range(ROWS)
)
TOBII = "FixationIndex\tTimestamp\tFixationDuration\tMappedFixationPointX\tMappedFixationPointY\n"
TOBII += "".join(f"{n}\t{n * 10_000}\t{100 + n}\t10\t20\n" for n in range(ROWS))
ASC = "** CONVERTED FROM a.edf\nMSG\t1 TRIALID 1\nSTART\t1 \tLEFT\tEVENTS\n" + "".join(
    f"EFIX L   {n * 10_000}\t{n * 10_000 + 99 + n}\t{100 + n}\t10\t20\t900\n" for n in range(ROWS)
)


def zipped(text):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gaze.csv", text)
    return content.getvalue()


def parquet():
    table = pa.table({"duration": range(100, 100 + ROWS), "x": [5.0] * ROWS, "y": [9.0] * ROWS})
    pq.write_table(table, content := io.BytesIO())
    return content.getvalue()


SAVED = {
    "plain": TABLE.encode(),
    "cp1252": TABLE.encode("cp1252"),
    "UTF-16": TABLE.encode("utf-16"),
    "old Mac": TABLE.replace("\n", "\r").encode(),
    "cells of several lines": TABLE.replace("Søren", '"a\nb\nc\nd\ne\nf\ng"').encode(),
    "gzip": gzip.compress(TABLE.encode()),
    "zip": zipped(TABLE),
    "Parquet": parquet(),
    "Tobii": TOBII.encode(),
    "EyeLink": ASC.encode(),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(openings, "OPENING_BYTES", SIZE)
    monkeypatch.setattr(openings, "_PARQUET_CELLS", 3000)
    monkeypatch.setattr(unpacking, "OPENING_BYTES", SIZE)
    monkeypatch.setattr(unpacking, "_BLOCK", SIZE // 4)

    def run(content, only_openings=True):
        (path := tmp_path / "gaze").write_bytes(content)
        given, scratch = [GivenFile(name="gaze", path=path)], tmp_path / "scratch"
        [file] = read_files(given, ImportSettings(), {}, scratch, only_openings=only_openings)
        assert file.error is None
        return file

    return run


def durations(file):
    return [
        value for recording in file.contents.recordings for value in recording.fixations.duration
    ]


@pytest.mark.parametrize("form", SAVED)
def test_the_opening_has_the_first_rows_whole(read, tmp_path, form):
    file = read(SAVED[form])
    actual = durations(file)
    assert file.is_opening and 500 < len(actual) < ROWS / 2
    assert actual == list(range(100, 100 + len(actual)))
    assert all(path.stat().st_size == SIZE for path in tmp_path.glob("scratch/*"))


def test_an_import_reads_all(read):
    file = read(SAVED["gzip"], only_openings=False)
    assert (file.is_opening, len(durations(file))) == (False, ROWS)


def test_a_small_table_and_a_large_json_list_are_read_whole(read):
    assert not read(TABLE[: TABLE.index("p1,3,0")].encode()).is_opening
    records = [{"text": f"This is text {n}. " * 100} for n in range(100)]
    file = read(gzip.compress(json.dumps(records, indent=1).encode()))
    assert (file.is_opening, len(file.contents.items)) == (False, 100)
