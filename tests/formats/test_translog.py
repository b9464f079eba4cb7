import csv

import numpy as np
import pytest

from gazelens.formats.contents import NO_AREA, Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.formats.translog import translog
from gazelens.gaze.trials import OFF_TEXT
from gazelens.text.words import split_words
from tests.formats.exports import real, recordings

TYPED = '<Key Time="5" Cursor="0" Type="insert" Value="æ" />'


def characters(text, tag="SourceTextChar"):
    """Three to a line, 10 pixels apart, on lines 60 apart."""
    entries = "".join(
        f'<CharPos Cursor="{n}" Value="{c}" X="{100 + n % 3 * 10}" Y="{50 + n // 3 * 60}" '
        'Width="18" Height="30" />\n'
        for n, c in enumerate(text)
    )
    return f"<{tag}>{entries}</{tag}>"


def log(events, rest=""):
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<LogFile>\n'
        '<Project><Languages source="en" target="da" task="translating" /></Project>\n'
        f"<Events>\n{events}\n</Events>{characters('ab cd')}{rest}</LogFile>"
    )


def file_of(text, encoding="utf-8-sig"):
    return InputFile.of("study/P01_T1.xml", text.encode(encoding))


def read(events, rest="", **hints):
    [recording] = recordings(translog, file_of(log(events, rest)), **hints)
    return recording


def fix(start, end, x, y, more='Win="1"'):
    return (
        f'<Fix Time="{start}" Block="7" X="{x}" Y="{y}" {more} />\n'
        f'<Fix Time="{end}" X="{x}" Y="{y}" />\n'
    )


def replay(recording):
    text = list(recording.variables.get("initial_target", ""))
    keys = recording.keystrokes
    for position, code, deleted in zip(keys.position, keys.character, keys.deleted, strict=True):
        text[position : position + deleted] = "" if deleted else chr(code)
    return "".join(text)


def test_names_language_and_boxes_that_tile_the_text():
    contents = translog.read(file_of(log(TYPED, characters("ab cd"))), Hints())
    [recording] = contents.recordings
    assert (recording.reader, recording.stimulus.name, contents.language) == ("P01", "T1", "en")
    assert (recording.stimulus.content, recording.variables["task"]) == ("ab cd", "translating")
    assert recording.stimulus.areas.boxes[[0, 4]].tolist() == [
        [100, 35, 110, 95],
        [110, 95, 128, 155],
    ]
    assert recording.stimulus.areas.spans[4].tolist() == [4, 5]


def test_pieces_merge_across_short_gaps_but_long_pauses_do_not_count():
    stray_end = '<Fix Time="1" X="9" Y="9" />'
    pieces = fix(100, 140, 105, 60) + fix(158, 300, 105, 60) + fix(900, 950, 105, 60)
    fixations = read(stray_end + pieces + fix(1000, 1100, 115, 60)).fixations
    assert (fixations.onset.tolist(), fixations.duration.tolist()) == ([100, 1000], [250, 100])


def test_overlapping_fixations_find_their_own_ends_and_dur_comes_first():
    (a, a_end), (b, b_end) = (fix(*f).splitlines() for f in [(0, 110, 1, 1), (100, 300, 2, 2)])
    fixations = read(a + b + a_end + b_end + fix(400, 500, 3, 3, 'Dur="95"')).fixations
    assert fixations.duration.tolist() == [110, 200, 95]


def test_only_source_fixations_have_offsets():
    events = [
        (105, 60, 'Win="1" Cursor="4"'),
        (115, 90, 'Win="1"'),  # in the gap, nearer to the first line
        (104, 115, 'Win="1" Cursor="-2"'),
        (105, 5, 'Win="1"'),
        (900, 60, 'Win="1"'),
        (106, 60, 'Win="2" Cursor="33"'),
        (107, 60, 'Win="0"'),
    ]
    fixations = read("".join(fix(n * 99, n * 99 + 50, *e) for n, e in enumerate(events))).fixations
    assert fixations.screen.tolist() == [0, 0, 0, 0, 0, 1, 2]
    assert fixations.offset.tolist() == [4, 1, 3, *[OFF_TEXT] * 4]
    assert fixations.area.tolist() == [4, 1, 3, NO_AREA, NO_AREA, 33, NO_AREA]


@pytest.mark.parametrize("cursor", ["", 'Cursor="1"'])
def test_a_fixation_between_two_lines_goes_to_the_nearer(cursor):
    """The first line ends at 80 and the second begins at 110. Translog logs the first for all."""
    heights = (85, 94, 96, 109)
    events = "".join(fix(y * 99, y * 99 + 50, 115, y, f'Win="1" {cursor}') for y in heights)
    assert read(events).fixations.offset.tolist() == [1, 1, 4, 4]


def test_empty_space_under_the_text_is_no_word():
    fixations = read(fix(0, 50, 115, 400, 'Win="1" Cursor="4"')).fixations
    assert fixations.offset.tolist() == [OFF_TEXT]


def test_the_cursors_of_a_remapped_log_hold():
    events = [(115, 100, 'Win="1" Cursor="1"'), (105, 60, 'Win="1" Cursor="3"')]
    fixations = read("".join(fix(n * 99, n * 99 + 50, *e) for n, e in enumerate(events))).fixations
    assert fixations.offset.tolist() == [1, 3]


def test_a_copyist_looks_at_the_word_being_typed(real_data, tmp_path):
    [recording] = recordings(translog, real(real_data / "translog/ACS08/P01_C2.xml.gz", tmp_path))
    gaze, keys = recording.fixations, recording.keystrokes
    starts = split_words(recording.stimulus.content)[:, 0]
    typing = (gaze.offset >= 0) & (gaze.onset > keys.time[0]) & (gaze.onset < keys.time[-1])
    typed = keys.position[np.searchsorted(keys.time, gaze.onset[typing]) - 1]
    ahead = np.searchsorted(starts, gaze.offset[typing], "right") - np.searchsorted(
        starts, typed, "right"
    )
    assert abs(np.median(ahead)) <= 1  # words; the line above is 19 behind


def test_keys_replay_to_the_final_text():
    keys = [
        'Type="insert" Cursor="3" Value="你好"',
        'Type="navi" Cursor="0" Text="o" Value="[Shift+Left]"',
        'Type="insert" Text="ol" Block="2" Value="b"',
        'Type="edit" Cursor="0" Text="b" Value="[Ctrl+C]"',
        'Type="edit" Cursor="1" Text="d" Value="[Ctrl+X]"',
        'Type="edit" Cursor="3" Paste="d" Value="[Ctrl+V]"',
        'Type="return" Cursor="1" Value="[Return]"',
        'Type="delete" Cursor="2" Text="你" Value="[Back]"',
    ]
    events = "".join(f'<Key Time="{n}" {key} />' for n, key in enumerate(keys))
    recording = read(events, characters("old", "TargetTextChar") + "<FinalText>b\n好d</FinalText>")
    assert replay(recording) == recording.written == "b\n好d"
    assert (recording.variables["key_events"], len(recording.keystrokes)) == (8, 9)


def test_keys_that_do_not_give_the_final_text_are_reported():
    contents = translog.read(file_of(log(TYPED, "<FinalText>other</FinalText>")), Hints())
    assert any("does not give its final text" in warning for warning in contents.warnings)


def test_without_fixations_there_are_samples_of_one_eye():
    events = (
        '<Eye Time="16" TT="7" Xl="1" Yl="2" Xr="3" Yr="4" pl="3,1" pr="3.2" />'
        '<Eye Time="32" TT="7" Xl="5" Yl="6" Xr="-1284" Yr="-1096" pl="3.1" pr="-1" />'
    )
    contents = translog.read(file_of(log(events)), Hints())
    [recording] = contents.recordings
    assert (recording.fixations, recording.eye, recording.samples.x.tolist()) == (
        None,
        "left",
        [1, 5],
    )
    assert "has no fixations" in contents.warnings[-1]
    np.testing.assert_equal(read(events, eye="right").samples.x, [3, np.nan])
    assert read(events + fix(0, 9, 1, 1)).samples is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_the_declaration_need_not_match_the_encoding(encoding):
    assert replay(*recordings(translog, file_of(log(TYPED), encoding))) == "æ"


def test_a_text_is_read_wherever_it_stands():
    assert read(TYPED + "<FinalText>æ</FinalText>").written == "æ"


def test_control_characters_as_dotnet_writes_them_are_read():
    assert len(read(TYPED + '<Key Type="navi" Value="&#x1A;" />').keystrokes) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (log("<Open>"), "line 6: it is not well-formed XML .mismatched tag inside <Open>"),
        (log(TYPED)[:-30], "not well-formed"),
        (log(TYPED).replace("<LogFile>", '<!DOCTYPE a [<!ENTITY b "c">]><LogFile>'), "entities"),
        (log(fix("soon", 9, 1, 1)), "line 5: Time='soon' is not a number"),
        (log(fix(0, "inf", 1, 1)), "not a number"),
        (log("<a>" * 99), "deeper"),
        (log(TYPED, f"<FinalText>{'a' * 200_001}</FinalText>"), "longer than 200,000"),
        (log(f'<Key Value="{"a" * 2**24}" />'), "one tag goes on"),
        (log(""), "no gaze and no keystrokes"),
    ],
    ids=range(9),
)
def test_bad_logs_are_explained(text, message):
    with pytest.raises(BadFile, match=message):
        recordings(translog, file_of(text))


def test_real_logs_match_their_counts(real_data, tmp_path):
    folder = real_data / "translog"
    listed = csv.DictReader((folder / "counts.tsv").read_text().splitlines(), delimiter="\t")
    rows = [row for row in listed if row["version"]]
    assert len(rows) == 64
    for row in rows:
        [recording] = recordings(translog, real(folder / row["file"], tmp_path))
        assert len(recording.fixations or ()) == int(row["starts_merged"]), row["file"]
        assert recording.fixations or len(recording.samples) > 0.99 * int(row["eye_samples"])
        assert recording.variables["key_events"] == int(row["keys"])
        assert len(recording.written) == int(row["final_chars"])
        assert int(row["source_chars"]) / len(recording.stimulus.content) in (1, 2)
        assert (replay(recording) == recording.written) == (row["replay_gives_final"] == "yes"), (
            row["file"]
        )


def test_the_real_broken_log(real_data, tmp_path):
    with pytest.raises(BadFile, match=r"line \d+: .* inside <SourceText>"):
        recordings(translog, real(real_data / "translog/TPR12/P06_P1.xml.gz", tmp_path))
