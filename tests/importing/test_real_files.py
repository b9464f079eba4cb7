"""Whole imports of real exports, against the trackers' own summaries."""

import csv
import gzip
import io
from collections import Counter

import numpy as np
import pytest

from gazelens.gaze.measures import is_imported
from gazelens.text.align import owners


def test_all_eleven_asc_files_import(lab, real_data):
    paths = sorted((real_data / "eyelink-asc").glob("*/*.asc*"))
    report = lab.add(
        *paths, "--eye", "left", "--areas", real_data / "eyelink-asc/pyemread/story01.region.csv"
    )
    assert (len(paths), report["readers"], report["fixations"]) == (11, 11, 1098)


def test_pyemread_s_stories_get_their_boxes(lab, real_data):
    folder = real_data / "eyelink-asc/pyemread"
    lab.add(folder / "1950168.asc.gz", *sorted(folder.glob("*.csv")), "--eye", "left")
    _, items, trials = lab.corpus()
    assert [(len(items[t.item].text), len(t.fixations), t.problem) for t in trials] == [
        (160, 202, None),
        (99, 139, None),
        (191, 252, None),
    ]


def test_a_second_reader_joins_the_texts_that_came_with_the_first(lab, real_data):
    folder = real_data / "eyelink-asc/pyemread"
    lab.add(*sorted(folder.iterdir()), "--eye", "left")
    recording = gzip.decompress((folder / "1950168.asc.gz").read_bytes())
    # Without its first fixations, so that it is no copy.
    second = lab.write("second.asc", recording.replace(b"EFIX L", b"SFIX L", 2))
    lab.add(second, "--eye", "left")
    _, items, trials = lab.corpus()
    assert len(items) == 3 and not any(trial.problem for trial in trials)
    assert sorted(trial.item for trial in trials) == sorted(2 * list(items))


def test_onestop_s_reports_import_like_the_catalogue_s_copy(lab, real_data):
    folder = real_data / "onestop-sample"
    lab.add(folder / "ia.csv", folder / "fixations.csv")
    lab.run("corpus", "add", "onestop-sample", "--from", folder)
    uploaded, published = (
        {(t.reader, t.item): t.measures for t in lab.corpus(name)[2]}
        for name in ("study", "onestop-sample")
    )
    # An upload also keeps the report's other numbers per word.
    assert all("gpt2_surprisal" in measures for measures in uploaded.values())
    standard = {
        trial: {name: values for name, values in measures.items() if not is_imported(name)}
        for trial, measures in uploaded.items()
    }
    np.testing.assert_equal(standard, published)


def rows_of(path, encoding):
    content = gzip.decompress(path.read_bytes()).decode(encoding)
    return list(csv.DictReader(io.StringIO(content), delimiter="\t"))


@pytest.mark.parametrize(("folder", "encoding"), [("cp1252", "cp1252"), ("utf8", "utf-8-sig")])
def test_copco_s_words_have_data_viewer_s_counts_and_times(lab, real_data, folder, encoding):
    fixations, areas = (
        real_data / "copco" / folder / f"{kind}_report_P09.txt.gz" for kind in ("FIX", "IA")
    )
    given = [fixations, areas]
    if folder == "utf8":  # its letters are encoded twice, which its user has to undo
        texts = [gzip.decompress(path.read_bytes()).decode(encoding) for path in given]
        given = [lab.write(f"{n}.txt", text.encode("cp1252")) for n, text in enumerate(texts)]
    lab.add(*given, "--texts", real_data / "copco/P08-aoi/RESULTS_FILE.txt")
    _, items, trials = lab.corpus()
    overlapping = {
        row["TRIAL_INDEX"]
        for row in rows_of(fixations, encoding)
        if "," in row["CURRENT_FIX_INTEREST_AREAS"]
    }
    summary, compared = rows_of(areas, encoding), Counter()
    for trial in trials:
        text = items[trial.item].text
        rows = [row for row in summary if row["TRIAL_INDEX"] == trial.name]
        letters = np.array([(n, n + 1) for n, c in enumerate(text.content) if not c.isspace()])
        # The oracle counts characters, so it needs exactly one area for each.
        if trial.has_words and trial.name not in overlapping and len(rows) == len(letters):
            word = owners(letters, text.spans)
            for column, name in (
                ("IA_FIXATION_COUNT", "fixation_count"),
                ("IA_DWELL_TIME", "total_time"),
            ):
                expected = np.bincount(word, [float(row[column]) for row in rows])
                np.testing.assert_equal(np.nan_to_num(trial.measures[name]), expected)
            compared.update(trials=1, words=len(text))
    print(compared, len(overlapping))
    assert compared["trials"] >= 12


def test_copco_s_garbled_words_get_no_value_and_never_a_wrong_one(lab, real_data):
    given = [real_data / f"copco/utf8/{kind}_report_P09.txt.gz" for kind in ("FIX", "IA")]
    texts = ("--texts", real_data / "copco/P08-aoi/RESULTS_FILE.txt")
    lab.add(*given, *texts, corpus="garbled")
    contents = [gzip.decompress(path.read_bytes()).decode("utf-8-sig") for path in given]
    lab.add(*(lab.write(f"{n}.txt", c.encode("cp1252")) for n, c in enumerate(contents)), *texts)
    right, same = {trial.name: trial for trial in lab.corpus()[2]}, 0
    for trial in lab.corpus("garbled")[2]:
        if trial.has_words and trial.item == right[trial.name].item:
            counts, expected = (t.measures["fixation_count"] for t in (trial, right[trial.name]))
            known = ~np.isnan(counts)
            np.testing.assert_equal(counts[known], expected[known])
            same += known.sum()
    assert same > 500


def test_copco_s_area_files_are_found_by_trial(lab, real_data):
    folder = real_data / "copco"
    report = lab.add(
        folder / "cp1252/FIX_report_P08.txt.gz",
        "--areas",
        folder / "P08-aoi",
        "--texts",
        folder / "P08-aoi/RESULTS_FILE.txt",
    )
    assert (report["trials"], report["fixations"]) == (41, 1859)
    assert "missing" not in report["warnings"]
    assert all(trial.layout is not None for trial in lab.corpus()[2])


def test_translog_logs_of_one_text_share_it(lab, real_data):
    logs = sorted((real_data / "translog/ACS08").glob("*_C2.xml.gz"))
    report = lab.add(*logs)
    _, items, trials = lab.corpus()
    assert (len(items), report["readers"]) == (1, 9)
    assert all(trial.written and trial.keystrokes and trial.has_words for trial in trials)
