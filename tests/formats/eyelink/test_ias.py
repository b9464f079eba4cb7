import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.eyelink import ias
from gazelens.formats.files import BadFile, InputFile


def read(text, encoding="utf-8"):
    file = InputFile.of("aoi/IA_3.ias", text.encode(encoding))
    assert ias.recognises(file)
    return ias.read(file, Hints())


@pytest.mark.parametrize("prefix", ["", "0 ", "-120\t", "0 -5000 ", "!V IAREA "])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("gap", ["\t", "  "])
def test_every_shape(prefix, encoding, gap):
    rows = [
        ["ELLIPSE", "2", "90.5", "20", "50", "0", "på\xa0vej"],
        ["RECTANGLE", "1", "0", "0", "50", "20", "#1"],
        ["FREEHAND", "3", "100,5", "140,0", "120,20", "12"],
        ["RECTANGLE", "4", "140", "0", "150", "20"],
    ]
    comment = "# opdigtet til prøven, både små og skæve\r\n\r\n"
    text = comment + "".join(f"{prefix}{gap.join(row)}\r\n" for row in rows)
    contents = read(text, encoding)
    (stimulus,) = contents.stimuli
    assert (contents.format, stimulus.name) == ("eyelink-ias", "IA_3")
    assert stimulus.areas.ids.tolist() == [1, 2, 3, 4]
    assert stimulus.areas.labels == ["#1", "på\xa0vej", "12", ""]
    assert stimulus.areas.boxes[:3].tolist() == [
        [0, 0, 50, 20],
        [50, 0, 90.5, 20],
        [100, 0, 140, 20],
    ]


def test_a_space_can_be_a_label():
    contents = read("RECTANGLE\t1\t0\t0\t5\t9\ta\nRECTANGLE\t2\t5\t0\t9\t9\t \n")
    assert contents.stimuli[0].areas.labels == ["a", " "]


def test_nul_is_dropped():
    assert read("RECTANGLE 1 0 0 5 9 word\0\n").stimuli[0].areas.labels == ["word"]


def test_shared_ids_keep_the_written_order():
    contents = read("RECTANGLE 1 0 0 5 9 b\nRECTANGLE 1 5 0 9 9 a")
    areas = contents.stimuli[0].areas
    assert (areas.ids.tolist(), areas.labels) == ([1, 2], ["b", "a"])
    assert "share an id" in contents.warnings[0]


def test_areas_of_different_times_give_a_warning():
    contents = read("0 RECTANGLE 1 0 0 5 9 a\n-900 RECTANGLE 2 0 0 5 9 b")
    assert "different times" in contents.warnings[0]


def test_a_heading_is_passed_over():
    contents = read("shape id left top right bottom label\nRECTANGLE 1 0 0 5 9 a")
    assert contents.stimuli[0].areas.labels == ["a"]
    assert contents.notes == {"lines above the first area, left out": 1}


@pytest.mark.parametrize("line", ["RECTANGLE 2 0 0 5", "RECTANGLE 2 0 0 nan 9 b", "FREEHAND 2 1,1"])
def test_a_damaged_area_is_refused(line):
    with pytest.raises(BadFile, match=r"IA_3\.ias, line 2: this is not an interest area"):
        read(f"RECTANGLE 1 0 0 5 9 a\n{line}")


@pytest.mark.parametrize(
    "content",
    [b"", b"Rectangle is a word.", b"MSG 1 !V IAREA RECTANGLE 1 0 0 5 9 a", b"\xff\xfe\0"],
)
def test_other_files_are_not_recognised(content):
    assert not ias.recognises(InputFile.of("a.ias", content))


def test_real_files(real_data):
    def count(path):
        return len(read(path.read_text("utf-8")).stimuli[0].areas.ids)

    assert sum(map(count, (real_data / "copco/P08-aoi").glob("*.ias"))) == 13_738
    assert count(real_data / "copco/word-aoi/IA_11.ias") == 71
