"""The screen's size and the pixels per degree: from the file, or asked for."""

import math

import pytest

from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.formats.reading import GivenFile, ImportSettings, read_file, read_files
from tests.importing.conftest import BOXES, asc

GAZEPOINT = "MEDIA_NAME,FPOGX,FPOGY,FPOGS,FPOGD,FPOGID\n" + "".join(
    f"keeper,{x},0.1,{n * 0.3:.1f},0.2,{n}\n" for n, x in enumerate((0.05, 0.15, 0.45))
)


def samples(header="time,x,y", rest=""):
    """Two fixations of 200 ms, 20 pixels apart: one at 100 pixels a degree, two at 20."""
    return f"{header}\n" + "".join(
        f"{4 * n},{90 if n < 50 else 110},100{rest}\n" for n in range(100)
    )


def test_samples_need_the_pixels_per_degree_and_the_latest_count(lab):
    given = (lab.write("anna.csv", samples()), "--areas", lab.write("keeper.csv", BOXES))
    assert "--detection pixels_per_degree=N" in lab.refusal(*given) and not lab.originals()
    assert lab.add(*given, "--detection", "pixels_per_degree=20")["fixations"] == 2
    assert lab.add(*given, "--detection", "pixels_per_degree=100", corpus="far")["fixations"] == 1
    assert "there already" in lab.add(*given, "--detection", "pixels_per_degree=20")["notes"]
    lab.add(*given, "--detection", "pixels_per_degree=100")
    assert [len(trial.fixations) for trial in lab.corpus()[2]] == [1]


def test_a_sample_report_gives_them_unless_the_user_does(lab):
    file = lab.write("anna.csv", samples("time,x,y,Resolution_X", ",100") + "400,.,.,.\n")
    assert "No screen has 0.03 pixels" in lab.refusal(file, "--detection", "pixels_per_degree=0.03")
    assert lab.add(file)["fixations"] == 1
    assert lab.add(file, "--detection", "pixels_per_degree=20", corpus="near")["fixations"] == 2


def test_the_trackers_own_fixations_need_none(lab):
    assert lab.add(lab.write("anna.asc", asc([50, 150])))["fixations"] == 2


def test_shares_of_the_screen_need_its_size_only_for_word_boxes(lab):
    gaze, boxes = lab.write("anna_fixations.csv", GAZEPOINT), lab.write("keeper.csv", BOXES)
    lab.add(gaze)
    assert lab.corpus()[2][0].fixations.x is None
    assert "--screen WIDTHxHEIGHT" in lab.refusal(gaze, "--areas", boxes)
    lab.add(gaze, "--areas", boxes, "--screen", "1000x1000")
    assert lab.counts() == [[1, 1, 0, 0, 1]]


def test_tobii_gives_gaze_in_pixels_and_in_millimetres():
    names = ["X [DACS px]", "Y [DACS px]", "X [DACS mm]"]
    header = ["Recording timestamp [ms]", *(f"Gaze point left {name}" for name in names)]
    rows = [[*header, "Eye position left Z [DACS mm]"]]
    rows += [[8 * n, 100 + 4 * n, 300, 25 + n, 573] for n in range(50)]
    text = "\n".join("\t".join(map(str, row)) for row in rows)
    contents = read_file(InputFile.of("a.tsv", text.encode()), Hints())
    assert contents.pixels_per_degree == pytest.approx(40, abs=0.01)  # a degree is 10 mm at 573


@pytest.mark.parametrize(
    ("path", "screen", "scale"),
    [
        ("eyelink-asc/eyelinker/mono500.asc.gz", (1024, 768), 35.2),
        ("eyelink-asc/sideeye/test.asc.gz", (1440, 900), 41.74),
        ("smi/smi_data_1.txt.gz", (1920, 1200), 1920 / 474 * 700 * math.radians(1)),
        ("bids", (800, 600), 800 / 0.29 * 0.68 * math.radians(1)),
        # Its cursor's positions are whole pixels of this screen, and not of 1920 x 1080.
        ("gazepoint/User 1_fixations.csv", (1280, 1024), None),
        ("gazepoint/User 1_all_gaze.csv", (1280, 1024), None),
        ("tobii/studio/P62-Fixation-Data.tsv", (1280, 1024), None),
    ],
)
def test_what_real_files_say(real_data, tmp_path, path, screen, scale):
    paths = sorted((real_data / path).rglob("*.*")) or [real_data / path]
    given = [GivenFile(name=str(file.relative_to(real_data)), path=file) for file in paths]
    files = read_files(given, ImportSettings(), {}, tmp_path)
    [contents] = [file.contents for file in files if file.contents.recordings]
    assert (contents.screen, contents.pixels_per_degree) == (screen, pytest.approx(scale, abs=0.05))
