"""TextGrids as praatio writes them, as people edit them, and damaged."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid as praat

from gazelens.formats.files import BadFile
from gazelens.formats.speech.textgrid import read_tiers

WORDS = [(0, 0.4, "a"), (0.4, 0.6, ""), (0.6, 1, "c")]
both_forms = pytest.mark.parametrize("short", [False, True], ids=["long", "short"])


def grid(intervals, short, size=None, tiers=2):
    """A point tier, then the tier "words"."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 1"]
    lines += ["tiers? <exists>", f"size = {tiers}", "item []:"]
    lines += ["item [1]:", 'class = "TextTier"', 'name = "tones"', "xmin = 0", "xmax = 1"]
    lines += ["points: size = 1", "points [1]:", "number = 0.2", 'mark = "H*"']
    lines += ["item [2]:", 'class = "IntervalTier"', 'name = "words"', "xmin = 0", "xmax = 1"]
    lines += [f"intervals: size = {size or len(intervals)}"]
    for number, (start, end, label) in enumerate(intervals, 1):
        quoted = label.replace('"', '""')
        lines += [f"intervals [{number}]:", f"xmin = {start}", f"xmax = {end}"]
        lines += [f'text = "{quoted}"']
    if short:
        values = [line for line in lines[3:] if not line.endswith(":")]
        lines[3:] = [line.split("= ", 1)[-1].removeprefix("tiers? ") for line in values]
    return "\n".join(lines) + "\n"


EDITS = {
    "none": lambda text: text,
    "no last line end": str.rstrip,
    "empty lines": lambda text: text.replace("\n", "\n\n"),
    "indented": lambda text: text.replace("\n", "\n  "),
    "old Mac": lambda text: text.replace("\n", "\r"),
    "comments": lambda text: text.replace('"a"\n', '"a" ! or "b"\n! 2 more\n'),
}


@both_forms
@pytest.mark.parametrize("edit", EDITS)
def test_layout_changes_nothing(short, edit):
    assert read_tiers("a", EDITS[edit](grid(WORDS, short))) == [("words", WORDS)]


@both_forms
@pytest.mark.parametrize(
    "label", ['say "a"', '"', "item [1]", "two\nlines", "1.5", "Hi!", "TextTier"]
)
def test_labels_are_read_as_written(short, label):
    intervals = [(0, 0.4, label), *WORDS[1:]]
    assert read_tiers("a", grid(intervals, short)) == [("words", intervals)]


@both_forms
def test_times_are_exact(short):
    intervals = [(0, 1e-05, ""), (1e-05, 0.1 + 0.2, "a")]
    assert read_tiers("a", grid(intervals, short)) == [("words", intervals)]


@both_forms
@pytest.mark.parametrize(
    ("intervals", "options", "problem"),
    [
        (WORDS, {"size": 4}, "it ends before its last interval"),
        (WORDS, {"tiers": 3}, "it ends before its last interval"),
        (WORDS, {"size": 2}, "it has more tiers or intervals than it announces"),
        (WORDS, {"tiers": 1}, "it has more tiers or intervals than it announces"),
        ([(-0.2, 0.4, "a")], {}, "the interval from -0.2 to 0.4 s runs backwards"),
        ([(0, "0,4", "a")], {}, "0,4 stands where a number belongs"),
        ([(0, "", "a"), *WORDS], {}, '"a" stands where a number belongs'),
    ],
)
def test_damage_is_refused_with_its_line(short, intervals, options, problem):
    with pytest.raises(BadFile, match=rf"a, line \d+: {problem}"):
        read_tiers("a", grid(intervals, short, **options))


def test_the_line_is_the_files_own():
    with pytest.raises(BadFile, match=r"line 30: the interval from 0\.3 to 0\.6 s"):
        read_tiers("a", grid([WORDS[0], (0.3, 0.6, "b")], short=False))


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
def test_what_praatio_writes_is_read_as_praatio_reads_it(form, tmp_path):
    written, path = praat.Textgrid(), tmp_path / "a.TextGrid"
    written.addTier(praat.IntervalTier("words", [(0.1, 0.4, 'say "å"'), (0.55, 0.9, "b c")], 0, 1))
    written.addTier(praat.IntervalTier("phones", [(0.1, 0.25, "s")], 0, 1))
    written.save(str(path), form, includeBlankSpaces=True)
    tiers = praat.openTextgrid(str(path), includeEmptyIntervals=True).tiers
    expected = [(tier.name, [tuple(entry) for entry in tier.entries]) for tier in tiers]
    assert read_tiers("a", path.read_text("utf-8")) == expected


@both_forms
@given(st.integers(0, 40), st.integers(1, 40))
def test_lost_lines_are_noticed_or_harmless(short, start, count):
    lines = grid(WORDS, short).splitlines(keepends=True)
    del lines[start : start + count]
    try:
        assert read_tiers("a", "".join(lines)) == [("words", WORDS)]
    except BadFile as error:
        assert str(error).startswith("a, line")
