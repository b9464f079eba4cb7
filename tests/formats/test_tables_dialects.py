"""One table, saved in the ways that people save tables."""

import csv
import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from gazelens.formats import tables
from gazelens.formats.contents import Contents, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.tables.files import delimited, grid, workbook

ROWS = [
    ["reader", "trial", "word_id", "word", "duration", "x"],
    ["p1", 1, 1, "Søren", 210, 100.5],
    ["p1", 1, 2, "NA", 1250, 1180.25],
    ["p1", 1, 3, ".", 190, 260.0],
]


def joined(separator=",", cell=str, end="\n"):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


def german(cell):
    return f"{cell:,}".translate(str.maketrans(".,", ",.")) if not isinstance(cell, str) else cell


def read(content, name="gaze.csv", **hints):
    file = InputFile.of(name, content.encode() if isinstance(content, str) else content)
    assert tables.recognises(file)
    return tables.read(file, Hints(**hints))


def excel(*sheets, first_row=0):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets:
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, first_row):
                sheet.write_row(number, first_row, row)
    return buffer.getvalue()


def parquet(columns):
    buffer = io.BytesIO()
    pq.write_table(pa.table(columns), buffer)
    return buffer.getvalue()


SAVED = {
    "commas": joined(),
    "pipes": joined("|"),
    "spaces": joined("  "),
    "old Mac": joined(end="\r"),
    "German": joined(";", german, "\r\n"),
    "German, quoted": joined(",", lambda cell: f'"{german(cell)}"'),
    "thousands": joined("\t", lambda cell: cell if isinstance(cell, str) else f"{cell:,}"),
    "padded": joined(", "),
    "sep line": "sep=;\n" + joined(";"),
    "title": "Study 3, second wave\nExported,today\n\n" + joined(),
    "trailing separators": joined(end=",\n"),
    "trailing separators below": joined(end=",\n").replace(",\n", "\n", 1),
    "empty rows": joined(end="\n,,,,,\n\n"),
    "comment": joined().replace("\n", "\n# in ms, mostly\n", 1),
    "header again": joined().replace("p1,1,3", ",".join(ROWS[0]) + "\np1,1,3"),
    "total": joined() + "Total,,,,1650,\n",
    "header as words": joined().replace("word_id,word,duration", " Word ID ,WORD,Duration (ms)"),
    "row names of R": " ".join(ROWS[0])
    + "".join(f'\n"{n}" ' + " ".join(map(str, row)) for n, row in enumerate(ROWS[1:], 1)),
    "NUL padding": joined().replace("Søren", "Søren\0"),
    "UTF-16": joined("\t").encode("utf-16"),
    "UTF-16 without a mark": joined("\t").encode("utf-16-le"),
    "cp1252": joined().encode("cp1252"),
    "Excel": excel(("Notes", [["Collected in May"]]), ("Data", ROWS), first_row=2),
    "Excel, numbers as text": excel(("Data", [list(map(german, row)) for row in ROWS])),
    "Parquet": parquet({name: cells for name, *cells in zip(*ROWS, strict=True)}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_fixations(form):
    (recording,) = read(SAVED[form], "gaze.xls").recordings
    assert (recording.reader, recording.trial, recording.variables) == ("p1", "1", {"trial": 1})
    assert recording.fixations.duration.tolist() == [210, 1250, 190]
    assert recording.fixations.x.tolist() == [100.5, 1180.25, 260]
    assert recording.stimulus.areas.labels == ["Søren", "NA", "."]


@pytest.mark.parametrize("separator", [";", ","])
def test_an_ambiguous_number_needs_the_decimal_hint(separator):
    content = "word;TRT\nsome;310\nwords;1.250\n".replace(";", separator)
    with pytest.raises(BadFile, match=r"line 3: '1\.250' in the column 'TRT'.*--decimal"):
        read(content)
    for decimal, value in ((",", 1250), (".", 1.25)):
        (recording,) = read(content, decimal=decimal).recordings
        assert recording.measures["total_time"].tolist() == [310, value]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (joined().replace("1250", "about 9"), "line 3: 'about 9' .* is not a number"),
        (joined().replace("1250", "inf"), "line 3: 'inf' .* is not a number"),
        (joined().replace("1250", "-5"), "line 3: '-5' .* negative duration"),
        (joined().replace("NA", "so, then"), "line 3: the row has 7 cells"),
        (joined().replace("NA", '"so, then'), "line 3: a quoted cell does not end"),
        (joined().replace("p1,1,2", ",1,2"), "line 3: .* names no reader"),
        (joined().replace("p1,1,2", "p1,1,2.5"), "line 3: .* not a whole number"),
        (",".join(ROWS[0]), "has no rows"),
        (excel(("Data", [*ROWS, ["p1", 1, 4, "a", "x"]]), first_row=2), "line 7: 'x'"),
        (excel(("Data", ROWS))[:-200], "damaged"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), "damaged"),
        (b"PAR1 and nothing else", "not a readable Parquet"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_with_its_line(content, message):
    with pytest.raises(BadFile, match=message):
        read(content)


def test_a_comment_may_hold_the_separator():
    assert read(SAVED["comment"]).notes == {"comment lines left out": 1}


def test_a_row_cut_short_is_reported():
    assert "line 4: the row has 5 of 6 cells" in read(joined()[:-7]).warnings[0]


@pytest.mark.parametrize("separator", ["\t", ";"])
def test_stray_quotes_swallow_no_rows(separator):
    words = ["He", '"hang', "on", 'loose"', '"', "and", '"', '"so"on']
    content = f"word{separator}TRT\n" + "".join(f"{word}{separator}200\n" for word in words)
    assert read(content).recordings[0].stimulus.areas.labels == words


def test_data_viewer_does_not_double_the_quotes_inside_a_cell():
    content = 'IA_ID\tIA_LABEL\tIA_DWELL_TIME\n1\t"Say"\t0\n2\t""no""\t200\n3\t"""\t0\n4\t"."\t0\n'
    assert read(content).recordings[0].stimulus.areas.labels == ["Say", '"no"', '"', "."]


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quoted_text_may_have_several_lines(separator):
    content = f'id{separator}text\n1{separator}"One ""small""\nstep, then"\n2{separator}A b c\n'
    assert [item.text.content for item in read(content).items] == [
        'One "small"\nstep, then',
        "A b c",
    ]


@pytest.mark.parametrize("last", ["#,", "#win,", "mean,", "total,310"])
def test_words_that_look_like_a_comment_or_a_total_stay(last):
    (recording,) = read(f"word,TRT\nthe,200\n{last}\n").recordings
    assert recording.stimulus.areas.labels == ["the", last.split(",")[0]]


def test_an_encoding_that_gives_half_a_character():
    with pytest.raises(BadFile, match="Name one such as utf-8"):
        read("word,TRT\n+2AA-,200\n", encoding="utf-7")


def test_a_workbook_with_a_damaged_lzma_part():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(range(256)))
    with pytest.raises(BadFile, match="damaged"):
        read(buffer.getvalue()[:63] + b"\xff" * 9 + buffer.getvalue()[72:])


@pytest.mark.parametrize(
    ("encoding", "sentence"),
    [
        ("cp1252", "I don’t know whether the naïve café charges £5"),
        ("cp1252", "Die Bäume hinter dem großen Haus blühen früh"),
        ("cp1250", "Dziewczynka poszła późną nocą do szkoły z książką"),
        ("iso8859-2", "Dziewczynka poszła późną nocą do szkoły z książką"),
        ("cp1250", "Příliš žluťoučký kůň běžel přes řeku"),
        ("cp1251", "Мама мыла раму весь день"),
        ("cp1254", "Çocuk ağacın altında sessizce uyuyor"),  # noqa: RUF001
        ("gbk", "我们 今天 去 学校"),
        ("shift_jis", "今日 は 学校 に 行く"),
        ("utf-8", "Ã¥ CAFÉ” +AOQ- ~{ab~}"),
    ],
)
def test_words_among_many_numbers_keep_their_letters(encoding, sentence):
    header = "word,TRT" + "".join(f",c{n}" for n in range(500))
    content = "".join(f"\n{word},200" + ",12.5" * 500 for word in sentence.split())
    contents = read((header + content).encode(encoding))
    assert contents.recordings[0].stimulus.areas.labels == sentence.split()
    assert any("is not UTF-8" in warning for warning in contents.warnings) == (encoding != "utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_letter_beyond_ascii_may_come_late(encoding):
    content = "id,text\n" + f"1,{'and so on ' * 2000}\n" * 20 + "2,We met at the café\n"
    assert read(content.encode(encoding)).items[-1].text.content == "We met at the café"


CELL = st.text('ab1.,;\t" é#\n', max_size=6).map(lambda cell: f"w{cell}")


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=8), st.sampled_from(",;\t"))
def test_what_python_writes_as_csv_is_read_back(cells, separator):
    written = [["p1", str(n), word, "200", note] for n, (word, note) in enumerate(cells)]
    buffer = io.StringIO()
    header = ["reader", "word_id", "word", "TRT", "note"]
    csv.writer(buffer, delimiter=separator).writerows([header, *written])
    parsed = delimited.read_delimited(InputFile.of("t.csv", buffer.getvalue().encode()), Hints())
    assert parsed.first_rows(8) == written


@pytest.mark.parametrize(
    "content",
    [
        "",
        "Well, it was time.\nYes, she said.\nNo, he said.\n",
        "Roses are red, violets are blue\nSugar is sweet, and so are you\n",
        "First, the text, then the word, and time\nwent by, slowly, as it does, we thought\n",
        "The reader saw a word at a time.\nThe text was long; it had 3 parts.\n",
        "\tAn indented paragraph.\n\tAnd another one.\n",
        "Notes\nThe file:\n\t\tSubject\t- a person.\n\t\tText - \tSentence(s).\nThat is all.\n",
        '{"x": 1, "y": 2, "time": 3}\n{"x": 1, "y": 2, "time": 4}\n',
    ],
)
def test_prose_is_no_table(content):
    assert not tables.recognises(InputFile.of("notes.txt", content.encode()))


def test_a_sheet_can_be_chosen():
    content = excel(("One", ROWS), ("Two", ROWS[:2]))
    assert "The sheets One, Two" in read(content).questions["sheet"]
    assert len(read(content, sheet="two").recordings[0].fixations) == 1
    with pytest.raises(BadFile, match=r"no sheet 'Three'.*One, Two"):
        read(content, sheet="Three")


def test_a_far_stray_cell_is_refused_before_the_sheet_is_opened():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "word")
        sheet.write("XFD1048576", 1)
    with pytest.raises(BadFile, match="spans more than"):
        read(buffer.getvalue())


def test_a_workbook_that_unpacks_too_far_is_refused(monkeypatch):
    content = excel(("Data", ROWS))
    size = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", size - 1)
    with pytest.raises(BadFile, match="unpacks to more than"):
        read(content)


@pytest.mark.parametrize("form", ["commas", "Parquet"])
@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS"])
def test_limits(monkeypatch, form, limit):
    monkeypatch.setattr(grid, f"MAX_{limit}", 2)
    with pytest.raises(BadFile, match=f"more than 2 {limit.lower()}"):
        read(SAVED[form])


def test_too_many_rows_are_refused_before_any_is_read(monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 2)
    with pytest.raises(BadFile, match="more than 2 rows"):
        read(joined().replace("Søren", "one,cell,too many"))


def test_a_row_of_several_lines_counts_once(monkeypatch):
    monkeypatch.setattr(grid, "MAX_ROWS", 2)
    assert len(read('id,text\n1,"a\nb\nc\nd"\n2,"e\nf\ng"\n').items) == 2


def test_rows_of_several_batches_join(monkeypatch):
    monkeypatch.setattr("gazelens.formats.tables.files.rows._BATCH_CHARACTERS", 30)
    assert read(joined()).recordings[0].fixations.duration.tolist() == [210, 1250, 190]


def test_parquet_durations_and_lists():
    times = pa.array([0, 2000, 4000], pa.duration("us"))
    content = parquet({"time": times, "x": [5.0, None, 7.0], "y": [9, 9, 9]})
    assert read(content).recordings[0].samples.time.tolist() == [0, 2, 4]
    content = parquet({"text": ["It is late."], "choices": [["yes", "no, not yet"]]})
    assert read(content).items[0].choices == ("yes", "no, not yet")


NAMES = "reader trial text_id text word_id word duration start x y time TRT eye left answer"
CELLS = ["", ".", "0", "1", "2", "-1", "250", "1.250", "0,5", '"', "L", "a b c", "1e18"]


@given(
    st.lists(st.sampled_from(NAMES.split()), min_size=2, max_size=7),
    st.lists(st.lists(st.sampled_from(CELLS), min_size=7, max_size=7), max_size=6),
)
def test_any_table_gives_a_result_or_a_message(header, rows):
    content = "\n".join("\t".join(row[: len(header)]) for row in [header, *rows])
    try:
        assert isinstance(tables.read(InputFile.of("t.tsv", content.encode()), Hints()), Contents)
    except BadFile as error:
        assert str(error).startswith("t.tsv")
