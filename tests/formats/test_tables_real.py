"""Other labs' tables, against the counts that their sources give."""

import gzip

import numpy as np
import pytest

from gazelens.formats import tables
from gazelens.formats.contents import NO_AREA, Hints
from gazelens.formats.files import InputFile


@pytest.fixture
def read(real_data):
    def run(name):
        content = (real_data / name).read_bytes()
        content = gzip.decompress(content) if name.endswith(".gz") else content
        file = InputFile.of(name.removesuffix(".gz"), content)
        assert tables.recognises(file)
        return tables.read(file, Hints())

    return run


def joined(contents, field):
    return np.concatenate(
        [getattr(recording.fixations, field) for recording in contents.recordings]
    )


def measure(contents, name):
    return np.concatenate([recording.measures[name] for recording in contents.recordings])


def summed(recording, ids):
    fixations = recording.fixations
    return np.array([fixations.duration[fixations.area == area].sum() for area in ids])


@pytest.mark.parametrize(
    ("name", "trials", "fixations", "outside"),
    [
        ("copco/cp1252/FIX_report_P08.txt.gz", 41, 1859, 425),
        ("copco/cp1252/FIX_report_P09.txt.gz", 22, 1133, 25),
        ("copco/utf8/FIX_report_P09.txt.gz", 21, 1032, 11),
        ("dataviewer-xy/18sat_fixfinal.csv", 1, 112, 2),
        ("onestop-sample/fixations.csv", 24, 3209, 1),
        ("etsa2/Fixation_sequence.csv", 6820, 161_003, 1249),
    ],
)
def test_fixation_counts(read, name, trials, fixations, outside):
    contents = read(name)
    areas = joined(contents, "area")
    assert (len(contents.recordings), len(areas)) == (trials, fixations)
    assert (areas == NO_AREA).sum() == outside


def test_a_report_without_a_trial_column(read):
    contents = read("dataviewer-xy/FixData_v1_N15.xls.gz")
    assert len(contents.recordings) == 1050
    assert (
        len(
            {(recording.reader, recording.variables["Target"]) for recording in contents.recordings}
        )
        == 1050
    )
    assert joined(contents, "duration").sum() == 3_051_584


@pytest.mark.parametrize(("folder", "fixated"), [("cp1252", 1085), ("utf8", 1015)])
def test_copco_reports_agree(read, folder, fixated):
    report = read(f"copco/{folder}/IA_report_P09.txt.gz")
    counts = measure(report, "fixation_count")
    assert (len(counts), (counts > 0).sum()) == (7085, fixated)
    by_trial = {recording.trial: recording.stimulus for recording in report.recordings}
    # The later export has its letters encoded twice, and is read as it is written.
    assert ("å" if folder == "cp1252" else "Ã¥") in by_trial["22"].areas.labels
    for recording in read(f"copco/{folder}/FIX_report_P09.txt.gz").recordings:
        whole, seen = by_trial[recording.trial], recording.stimulus.areas
        assert whole.name == recording.stimulus.name
        assert seen is None or [whole.areas.labels[area - 1] for area in seen.ids] == seen.labels


def test_onestop_fixations_sum_to_its_dwell_times(read):
    report = {
        (recording.reader, recording.trial): recording
        for recording in read("onestop-sample/ia.csv").recordings
    }
    for recording in read("onestop-sample/fixations.csv").recordings:
        words = report.pop((recording.reader, recording.trial))
        times = summed(recording, words.stimulus.areas.ids + 1)
        assert times.tolist() == words.measures["total_time"].tolist()
    assert not report


@pytest.mark.parametrize(
    ("pattern", "trials", "words", "unknown"),
    [
        ("zuco1/task1_SR/1_SR.csv", 400, 7129, 0),
        ("zuco1/task2_NR/ZAB*", 295, 6921, 0),
        ("meco/en/*", 482, 84_635, 0),
        ("webqamgaze/readers/*", 2310, 215_578, 467),  # a fixation, but no time for it
    ],
)
def test_measure_counts(read, real_data, pattern, trials, words, unknown):
    files = [read(path.relative_to(real_data).as_posix()) for path in real_data.glob(pattern)]
    times = np.concatenate([measure(contents, "total_time") for contents in files])
    assert (sum(len(contents.recordings) for contents in files), len(times)) == (trials, words)
    assert np.isnan(times).sum() == unknown


@pytest.mark.parametrize(
    ("name", "items", "label", "labelled"),
    [
        ("etsa2/text_and_annorations.csv", 994, "-1", 611),
        ("zuco1/labels/sentiment_labels_task1.csv", 400, "0", 137),
        ("zuco1/labels/relations_labels_task2.csv", 300, "NO-RELATION", 164),
        ("zuco1/labels/relations_labels_task3.csv", 407, "CONTROL", 72),
        ("sst/sst_dev.txt", 1101, "5", 165),
    ],
)
def test_labelled_texts(read, name, items, label, labelled):
    parsed = read(name).items
    assert (len(parsed), sum(label in item.labels for item in parsed)) == (items, labelled)


def test_copco_results_are_texts_with_variables(read):
    items = read("copco/P08-aoi/RESULTS_FILE.txt").items
    assert [item.variables["Trial_Index_"] for item in items] == list(range(1, 42))
    assert (items[0].key, items[0].question) == ("1327--1", None)


def test_pyemread_regions(read):
    (stimulus,) = read("eyelink-asc/pyemread/story02.region.csv").stimuli
    assert (stimulus.name, stimulus.areas.ids.tolist()) == ("story02", list(range(99)))
