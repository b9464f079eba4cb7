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
    first_fixation: int = 0
    first_run: int = 0
    run_count: int = 0
    regression_path: int = 0
    first_pass: int = 0  # 1 if it was fixated in the first pass
    regressions_in: int = 0
    regressions_out: int = 0

    def if_first_pass(self, value):
        return value if self.first_pass else 0


def counted(scanpath, durations):
    words = [Word(n + 1, label) for n, label in enumerate(TEXT.words)]
    for position, (index, duration) in enumerate(zip(scanpath, durations, strict=True)):
        word = words[index]
        if not word.count:
            word.first_fixation = duration
            word.first_pass = int(index == max(scanpath[: position + 1]))
            for step in range(position, len(scanpath)):
                if scanpath[step] > index:
                    break
                word.regression_path += durations[step]
                if set(scanpath[position : step + 1]) == {index}:
                    word.first_run += durations[step]
                    word.run_count += 1
        word.count += 1
        word.total += duration
        if position and scanpath[position - 1] > index:
            word.regressions_in += 1
            if scanpath[position - 1] == max(scanpath[:position]):
                words[scanpath[position - 1]].regressions_out += 1
    return words


def if_fixated(word, value, mark="."):
    return value if word.count else mark


def data_viewer(word):
    return {
        "IA_ID": word.number,
        "IA_LABEL": word.label,
        "IA_DWELL_TIME_%": word.total / 9000,
        "IA_FIXATION_COUNT": word.count,
        "IA_DWELL_TIME": word.total,
        "IA_FIRST_FIXATION_DURATION": if_fixated(word, word.first_fixation),
        "IA_FIRST_RUN_DWELL_TIME": if_fixated(word, word.first_run),
        "IA_REGRESSION_PATH_DURATION": if_fixated(word, word.regression_path),
        "IA_FIRST_FIX_PROGRESSIVE": if_fixated(word, word.first_pass),
        "IA_REGRESSION_IN_COUNT": if_fixated(word, word.regressions_in),
        "IA_REGRESSION_OUT_COUNT": if_fixated(word, word.regressions_out),
    }


def provo(word):
    ids = {"Word_Unique_ID": f"Q{word.number}", "Word_In_Sentence_Number": word.number % 4}
    return {**ids, "Word": "NA", **data_viewer(word), "IA_SKIP": 1 - word.first_pass}


def geco(word):
    return {
        "PART": 1,
        "WORD_ID_WITHIN_TRIAL": word.number,
        "WORD": word.label,
        "WORD_FIXATION_COUNT": word.count,
        "WORD_GAZE_DURATION": if_fixated(word, word.first_run),
        "WORD_FIRST_FIXATION_DURATION": if_fixated(word, word.first_fixation),
        "WORD_GO_PAST_TIME": if_fixated(word, word.regression_path),
        "WORD_TOTAL_READING_TIME": if_fixated(word, word.total),
        "WORD_SKIP": 1 - word.first_pass,
    }


def popeye(word):
    return {
        "ianum": word.number,
        "ia": word.label,
        "skip": int(not word.count),
        "nfix": if_fixated(word, word.count, "NA"),
        "dur": if_fixated(word, word.total, "NA"),
        "firstrun.skip": 1 - word.first_pass,
        "firstrun.dur": if_fixated(word, word.first_run, "NA"),
        "firstrun.gopast": if_fixated(word, word.if_first_pass(word.regression_path), "NA"),
        "firstfix.dur": if_fixated(word, word.first_fixation, "NA"),
        "singlefix.dur": word.first_fixation if word.run_count == 1 else "NA",
    }


def potec(word):
    return {
        "word_index_in_sent": word.number % 4,
        "FFD": word.if_first_pass(word.first_fixation),
        "SFD": word.if_first_pass(word.first_fixation) if word.run_count == 1 else 0,
        "FD": word.first_fixation,
        "FPRT": word.if_first_pass(word.first_run),
        "FRT": word.first_run,
        "TFT": word.total,
        "RRT": word.total - word.if_first_pass(word.first_run),
        "RPD_inc": word.if_first_pass(word.regression_path),
        "FPF": word.first_pass,
        "TRC_in": word.regressions_in,
        "TFC": word.count,
    }


def em2(word):
    return {
        "roi": word.number,
        "FFD": word.if_first_pass(word.first_fixation),
        "FFP": word.first_pass,
        "SFD": word.if_first_pass(word.first_fixation) if word.count == 1 else 0,
        "FPRT": word.if_first_pass(word.first_run),
        "TFT": word.total,
        "RPD": word.if_first_pass(word.regression_path),
        "RRT": word.total - word.if_first_pass(word.first_run),
        "RBRC": word.regressions_out,
    }


def motr(word):
    return {
        "word_nr": word.number - 1,
        "first_duration": word.first_fixation,
        "total_duration": word.total,
        "gaze_duration": word.if_first_pass(word.first_run),
        "go_past_time": word.if_first_pass(word.regression_path),
        "FPFix": word.first_pass,
    }


def copco(word):
    return {
        "wordId": word.number - 1,
        "word": word.label,
        "word_first_fix_dur": if_fixated(word, word.first_fixation, ""),
        "word_first_pass_dur": if_fixated(word, word.first_run, ""),
        "word_go_past_time": if_fixated(
            word, word.regression_path if word.count > 1 else word.first_fixation, ""
        ),
        "word_total_fix_dur": if_fixated(word, word.total, ""),
        "number_of_fixations": word.count,
    }


def ucl(word):
    times = {
        "RTfirstfix": word.first_fixation,
        "RTfirstpass": word.first_run,
        "RTgopast": word.regression_path,
    }
    in_first_pass = {name: word.if_first_pass(time) for name, time in times.items()}
    return {"word_pos": word.number} | in_first_pass


def zuco(word):
    return {
        "Word_ID": word.number - 1,
        "nFixations": word.count,
        "meanPupilSize": 900 if word.count else 0,
        "GD": word.first_run,
        "TRT": word.total,
        "FFD": word.first_fixation,
        "GPT": word.regression_path,
    }


def begaze(word):
    return {
        "AOI Name": word.label,
        "Dwell Time [ms]": word.total + 30 * word.count,
        "Fixation Time [%]": word.total / 90,
        "Fixation Time [ms]": word.total,
        "Fixation Count": word.count,
        "First Fixation Duration [ms]": if_fixated(word, word.first_fixation, "-"),
    }


def misnamed(word):
    """A lab's own script, of no known layout."""
    return {
        "word": word.label,
        "skip": 1 - word.first_pass,
        "gaze_duration": word.first_run,
        "regression_path_duration": word.if_first_pass(word.regression_path),
        "total_time": word.total,
        "ffd": word.first_fixation,
        "single_fixation_duration": word.first_fixation if word.run_count == 1 else 0,
        "rereading_time": word.total - word.if_first_pass(word.first_run),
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
    rng, rows, expected = np.random.default_rng(14), [], []
    for trial in range(40):
        steps = rng.choice([-3, -1, 0, 1, 1, 2, 2], rng.integers(3, 16))
        scanpath, durations = np.cumsum(steps) % len(TEXT), rng.integers(90, 400, len(steps))
        words = counted(scanpath.tolist(), durations.tolist())
        rows += [{"subject": "ana", "TRIAL": trial, **row_of(word)} for word in words]
        fixations = Fixations(durations.astype(float), TEXT.spans[scanpath, 0])
        expected.append(measure_words(fixations, Layout(TEXT.spans), TEXT.spans))
    contents = read(",".join(rows[0]), *(",".join(map(str, row.values())) for row in rows))
    for recording, wanted in zip(contents.recordings, expected, strict=True):
        parsed = from_zero_filled(recording.measures)
        by_abbreviation = {MEASURES[name].abbreviation: name for name in parsed if name in MEASURES}
        assert by_abbreviation.keys() == {*whole.split(), *partial.split()}
        for name in map(by_abbreviation.get, whole.split()):
            assert_allclose(parsed[name], wanted[name], err_msg=name)
        for name in map(by_abbreviation.get, partial.split()):
            known = (wanted["skipping"] == 0) | ~np.isnan(parsed[name])
            assert_allclose(parsed[name][known], wanted[name][known], err_msg=name)
        if "TRT" in by_abbreviation:
            assert_array_equal(parsed[FIXATED], wanted[FIXATED])


def measures(*lines, **hints):
    (recording,) = read(*lines, **hints).recordings
    return recording.measures


def test_a_column_that_is_defined_otherwise_keeps_its_name():
    parsed = measures("word,TRT,FFD,SFD", "a,200,200,200", "b,370,220,220")
    assert_array_equal(parsed["single_fixation_duration"], [200, 0])
    assert_array_equal(parsed["SFD"], [200, 220])


def test_a_flag_that_may_mean_never_fixated_gives_no_gaze_duration():
    parsed = measures("word,skip,first_run_time", "a,0,200", "b,1,0")
    assert parsed.keys() == {"first_run_time", "skip"}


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
    parsed = measures("word,TRT,GD,firstpass_skip", "a,200,200,0", "b,,,0", "c,,,1", "d,-999,0,1")
    assert_array_equal(parsed["total_time"], [200, NAN, 0, NAN])
    assert_array_equal(from_zero_filled(parsed)[FIXATED], [1, NAN, 0, NAN])


@pytest.mark.parametrize(
    "values",
    [(5.3, 5.9), (-0.7, 1.2), (0.25, 1)],
    ids=["logarithms", "z-scores", "scaled to a maximum of 1"],
)
def test_what_is_no_time_keeps_its_numbers(values):
    parsed = measures("item,word,TRT", f"1,a,{values[0]}", f"1,b,{values[1]}")
    assert {name: tuple(column) for name, column in parsed.items()} == {"TRT": values}


def test_seconds_are_still_seconds():
    assert_array_equal(measures("word,TRT", "a,0.25", "b,0.4")["total_time"], [250, 400])
    parsed = measures("word,TRT", "a,5.3", "b,5.9", time_unit="s")
    assert_array_equal(parsed["total_time"], [5300, 5900])


def test_nothing_is_computed_from_means():
    parsed = measures("word,first_run_time,skipping", "a,210.5,0.25", "b,190.25,0.5")
    assert parsed.keys() == {"first_run_time", "skipping"}
