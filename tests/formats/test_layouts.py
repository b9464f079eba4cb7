"""One reading gives the same values from each source's measures as from its fixations."""

from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from gazelens.formats.tables.columns.layouts import EXPORT, LAYOUTS
from gazelens.gaze.measures import FIXATED, MEASURES, from_zero_filled, measure_words
from gazelens.gaze.trials import Fixations, Layout
from gazelens.text.words import Text
from tests.formats.test_tables import read

NAN = np.nan
TEXT = Text.split("", "Grey herons wait where slow rivers bend towards the sea")


@dataclass
class Word:
    """Counted fixation by fixation, and not as Gazelens does it."""

    number: int
    label: str
    count: int = 0
    total: int = 0
    first: int = 0
    run: int = 0
    run_count: int = 0
    path: int = 0
    early: int = 0  # 1 if it was fixated in the first pass
    into: int = 0
    out: int = 0


def counted(scanpath, durations):
    words = [Word(n + 1, label) for n, label in enumerate(TEXT.words)]
    for at, (index, duration) in enumerate(zip(scanpath, durations, strict=True)):
        word = words[index]
        if not word.count:
            word.first, word.early = duration, int(index == max(scanpath[: at + 1]))
            for step in range(at, len(scanpath)):
                if scanpath[step] > index:
                    break
                word.path += durations[step]
                if set(scanpath[at : step + 1]) == {index}:
                    word.run += durations[step]
                    word.run_count += 1
        word.count += 1
        word.total += duration
        if at and scanpath[at - 1] > index:
            word.into += 1
            words[scanpath[at - 1]].out += scanpath[at - 1] == max(scanpath[:at])
    return words


def dot(word, value, mark="."):
    return value if word.count else mark


def data_viewer(w):
    return {
        "IA_ID": w.number,
        "IA_LABEL": w.label,
        "IA_DWELL_TIME_%": w.total / 9000,
        "IA_FIXATION_COUNT": w.count,
        "IA_DWELL_TIME": w.total,
        "IA_FIRST_FIXATION_DURATION": dot(w, w.first),
        "IA_FIRST_RUN_DWELL_TIME": dot(w, w.run),
        "IA_REGRESSION_PATH_DURATION": dot(w, w.path),
        "IA_FIRST_FIX_PROGRESSIVE": dot(w, w.early),
        "IA_REGRESSION_IN_COUNT": dot(w, w.into),
        "IA_REGRESSION_OUT_COUNT": dot(w, w.out),
    }


def provo(w):
    ids = {"Word_Unique_ID": f"Q{w.number}", "Word_In_Sentence_Number": w.number % 4}
    return {**ids, "Word": "NA", **data_viewer(w), "IA_SKIP": 1 - w.early}


def geco(w):
    return {
        "PART": 1,
        "WORD_ID_WITHIN_TRIAL": w.number,
        "WORD": w.label,
        "WORD_FIXATION_COUNT": w.count,
        "WORD_GAZE_DURATION": dot(w, w.run),
        "WORD_FIRST_FIXATION_DURATION": dot(w, w.first),
        "WORD_GO_PAST_TIME": dot(w, w.path),
        "WORD_TOTAL_READING_TIME": dot(w, w.total),
        "WORD_SKIP": 1 - w.early,
    }


def popeye(w):
    return {
        "ianum": w.number,
        "ia": w.label,
        "skip": int(not w.count),
        "nfix": dot(w, w.count, "NA"),
        "dur": dot(w, w.total, "NA"),
        "firstrun.skip": 1 - w.early,
        "firstrun.dur": dot(w, w.run, "NA"),
        "firstrun.gopast": dot(w, w.path * w.early, "NA"),
        "firstfix.dur": dot(w, w.first, "NA"),
        "singlefix.dur": w.first if w.run_count == 1 else "NA",
    }


def potec(w):
    return {
        "word_index_in_sent": w.number % 4,
        "FFD": w.first * w.early,
        "SFD": w.first * w.early * (w.run_count == 1),
        "FD": w.first,
        "FPRT": w.run * w.early,
        "FRT": w.run,
        "TFT": w.total,
        "RRT": w.total - w.run * w.early,
        "RPD_inc": w.path * w.early,
        "FPF": w.early,
        "TRC_in": w.into,
        "TFC": w.count,
    }


def em2(w):
    return {
        "roi": w.number,
        "FFD": w.first * w.early,
        "FFP": w.early,
        "SFD": w.first * w.early * (w.count == 1),
        "FPRT": w.run * w.early,
        "TFT": w.total,
        "RPD": w.path * w.early,
        "RRT": w.total - w.run * w.early,
        "RBRC": w.out,
    }


def motr(w):
    return {
        "word_nr": w.number - 1,
        "first_duration": w.first,
        "total_duration": w.total,
        "gaze_duration": w.run * w.early,
        "go_past_time": w.path * w.early,
        "FPFix": w.early,
    }


def copco(w):
    return {
        "wordId": w.number - 1,
        "word": w.label,
        "word_first_fix_dur": dot(w, w.first, ""),
        "word_first_pass_dur": dot(w, w.run, ""),
        "word_go_past_time": dot(w, w.path if w.count > 1 else w.first, ""),
        "word_total_fix_dur": dot(w, w.total, ""),
        "number_of_fixations": w.count,
    }


def ucl(w):
    times = {"RTfirstfix": w.first, "RTfirstpass": w.run, "RTgopast": w.path}
    return {"word_pos": w.number} | {name: time * w.early for name, time in times.items()}


def zuco(w):
    return {
        "Word_ID": w.number - 1,
        "nFixations": w.count,
        "meanPupilSize": 900 * bool(w.count),
        "GD": w.run,
        "TRT": w.total,
        "FFD": w.first,
        "GPT": w.path,
    }


def begaze(w):
    return {
        "AOI Name": w.label,
        "Dwell Time [ms]": w.total + 30 * w.count,
        "Fixation Time [%]": w.total / 90,
        "Fixation Time [ms]": w.total,
        "Fixation Count": w.count,
        "First Fixation Duration [ms]": dot(w, w.first, "-"),
    }


def misnamed(w):
    """A lab's own script, of no known layout."""
    return {
        "word": w.label,
        "skip": 1 - w.early,
        "gaze_duration": w.run,
        "regression_path_duration": w.path * w.early,
        "total_time": w.total,
        "ffd": w.first,
        "single_fixation_duration": w.first * (w.run_count == 1),
        "rereading_time": w.total - w.run * w.early,
    }


# Each source's row, the measures that it gives for every word, and those of some words only.
SOURCES = {
    "Data Viewer": (data_viewer, "FC TRT FFD SFD FRT GD RPT GPT MFD RRT SKIP RI RO", ""),
    "Provo": (provo, "FC TRT FFD SFD FRT GD RPT GPT MFD RRT SKIP RI RO", ""),
    "GECO": (geco, "FC TRT FFD SFD FRT GD RPT GPT MFD RRT SKIP", ""),
    "popEye and MECO": (popeye, "FC TRT FFD SFD FRT GD GPT MFD RRT SKIP", ""),
    "PoTeC": (potec, "FC TRT FFD SFD FRT GD GPT MFD RRT SKIP RI", ""),
    "em2": (em2, "TRT GD GPT SKIP RO", "FFD SFD RRT"),
    "MoTR": (motr, "TRT FFD SFD GD GPT SKIP", ""),
    "CopCo": (copco, "FC TRT FFD SFD FRT MFD RRT", ""),
    "UCL": (ucl, "GD GPT SKIP", "FFD"),
    "ZuCo": (zuco, "FC TRT FFD SFD FRT RPT MFD RRT", ""),
    "BeGaze": (begaze, "FC TRT FFD SFD MFD", ""),
    "unknown": (misnamed, "TRT FFD SFD FRT GD GPT RRT SKIP", ""),
}


def test_every_layout_is_tried():
    assert {layout.name for layout in LAYOUTS} == {*SOURCES, EXPORT.name} - {"unknown"}


@pytest.mark.parametrize("source", SOURCES)
def test_measures_agree_with_fixations(source):
    row_of, whole, partial = SOURCES[source]
    random, rows, expected = np.random.default_rng(14), [], []
    for trial in range(40):
        steps = random.choice([-3, -1, 0, 1, 1, 2, 2], random.integers(3, 16))
        scanpath, durations = np.cumsum(steps) % len(TEXT), random.integers(90, 400, len(steps))
        words = counted(scanpath.tolist(), durations.tolist())
        rows += [{"subject": "ana", "TRIAL": trial, **row_of(word)} for word in words]
        fixations = Fixations(durations.astype(float), TEXT.spans[scanpath, 0])
        expected.append(measure_words(fixations, Layout(TEXT.spans), TEXT.spans))
    contents = read(",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows))
    for recording, wanted in zip(contents.recordings, expected, strict=True):
        found = from_zero_filled(recording.measures)
        ours = {MEASURES[name].abbreviation: name for name in found if name in MEASURES}
        assert ours.keys() == {*whole.split(), *partial.split()}
        for name in map(ours.get, whole.split()):
            assert_allclose(found[name], wanted[name], err_msg=name)
        for name in map(ours.get, partial.split()):
            known = (wanted["skipping"] == 0) | ~np.isnan(found[name])
            assert_allclose(found[name][known], wanted[name][known], err_msg=name)
        if "TRT" in ours:
            assert_array_equal(found[FIXATED], wanted[FIXATED])


def measures(*lines, **hints):
    (recording,) = read(*lines, **hints).recordings
    return recording.measures


def test_a_column_that_is_defined_otherwise_keeps_its_name():
    found = measures("word,TRT,FFD,SFD", "a,200,200,200", "b,370,220,220")
    assert_array_equal(found["single_fixation_duration"], [200, 0])
    assert_array_equal(found["SFD"], [200, 220])


def test_a_flag_that_may_mean_never_fixated_gives_no_gaze_duration():
    found = measures("word,skip,first_run_time", "a,0,200", "b,1,0")
    assert found.keys() == {"first_run_time", "skip"}


@pytest.mark.parametrize(
    ("rows", "total"),
    [
        (["a,200,1", "b,-999,-999", "c,,"], [200, NAN, 0]),
        (["a,200,1", "b,-1,0", "c,-1,2"], [200, 0, NAN]),
        (["a,200,1", "b,0,0", "c,NA,NA", "d,NA,NA"], [200, 0, NAN, NAN]),
    ],
)
def test_missing_is_not_zero(rows, total):
    assert_array_equal(measures("word,TRT,nfix", *rows)["total_time"], total)


def test_a_word_that_was_read_but_trimmed_is_not_skipped():
    found = measures("word,TRT,GD,firstpass_skip", "a,200,200,0", "b,,,0", "c,,,1", "d,-999,0,1")
    assert_array_equal(found["total_time"], [200, NAN, 0, NAN])
    assert_array_equal(from_zero_filled(found)[FIXATED], [1, NAN, 0, NAN])


@pytest.mark.parametrize(
    "values",
    [(5.3, 5.9), (-0.7, 1.2), (0.25, 1)],
    ids=["logarithms", "z-scores", "scaled to a maximum of 1"],
)
def test_what_is_no_time_keeps_its_numbers(values):
    found = measures("item,word,TRT", f"1,a,{values[0]}", f"1,b,{values[1]}")
    assert {name: tuple(each) for name, each in found.items()} == {"TRT": values}


def test_seconds_are_still_seconds():
    assert_array_equal(measures("word,TRT", "a,0.25", "b,0.4")["total_time"], [250, 400])
    found = measures("word,TRT", "a,5.3", "b,5.9", time_unit="s")
    assert_array_equal(found["total_time"], [5300, 5900])


def test_nothing_is_computed_from_means():
    found = measures("word,first_run_time,skipping", "a,210.5,0.25", "b,190.25,0.5")
    assert found.keys() == {"first_run_time", "skipping"}
