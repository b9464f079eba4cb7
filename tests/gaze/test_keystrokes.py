from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazelens.gaze.keystrokes import TYPING_FEATURES, typing_features, word_times
from gazelens.gaze.trials import Keystrokes
from gazelens.gaze.writing import gaze_matrix, phase_measures, writing_statistics
from gazelens.text.words import Item, Text
from tests.made_up import read, typed


def times(*bursts):
    keys, written = typed(*bursts)
    text = Text.split("", written)
    return dict(zip(text.words, map(tuple, word_times(text, keys).tolist()), strict=True))


@pytest.mark.parametrize(
    ("bursts", "expected"),
    [
        ([(0, 0, "a cat")], {"a": (0, 0), "cat": (200, 400)}),
        ([(0, 0, "teh<<he end")], {"the": (0, 600), "end": (800, 1000)}),
        # A false start counts for the word that took its place, and not for later ones.
        ([(0, 0, "a cat<<<dog ran")], {"a": (0, 0), "dog": (200, 1000), "ran": (1200, 1400)}),
        ([(0, 0, "a cat<<<< ox")], {"a": (0, 0), "ox": (200, 1100)}),
        ([(0, 0, "cats< ran")], {"cat": (0, 400), "ran": (600, 800)}),
        (
            [(0, 0, "a ct ran"), (9000, 3, "a")],
            {"a": (0, 0), "cat": (200, 9000), "ran": (500, 700)},
        ),
        ([(0, 0, "x<a ox"), (9000, 0, "I ")], {"I": (9000, 9000), "a": (0, 200), "ox": (400, 500)}),
        ([(0, 0, "a big ox"), (9000, 6, "<<<<")], {"a": (0, 0), "ox": (200, 9300)}),
    ],
)
def test_a_word_lasts_from_its_first_key_to_its_last_edit(bursts, expected):
    assert times(*bursts) == expected


def test_words_that_no_logged_key_wrote_have_no_time():
    keys = Keystrokes.of([(50, 7, ord("s"), 0), (70, 99, ord("!"), 0)])
    found = word_times(Text.split("", "the cats pasted ran!"), keys, initial="the cat ran")
    np.testing.assert_array_equal(found, [[np.nan] * 2, [50, 50], [np.nan] * 2, [70, 70]])


@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from("ab <")), max_size=40))
def test_a_word_s_time_holds_the_keys_of_all_its_letters(presses):
    entries, text = [], []
    for time, (wanted, key) in enumerate(presses):
        cursor = min(wanted, len(text))
        if key != "<":
            text.insert(cursor, (key, time))
            entries.append((time, cursor, ord(key), 0))
        elif cursor < len(text):
            entries.append((time, cursor, ord(text.pop(cursor)[0]), 1))
    written = Text.split("", "".join(key for key, _ in text))
    found = word_times(written, Keystrokes.of(entries))
    for (start, end), (first, last) in zip(written.spans, found, strict=True):
        assert all(first <= time <= last for _, time in text[start:end])


def test_times_and_features_count_a_false_start_for_the_same_word():
    keys, written = typed((0, 0, "a cat<<<dog ran"))
    ratios = typing_features(written, keys)[:, TYPING_FEATURES.index("keypress_ratio")]
    assert ratios.tolist() == [1, 9 / 3, 1]


def test_thousands_of_corrections_in_one_place_are_replayed():
    assert times((0, 0, "x<" * 5000 + "a")) == {"a": (0, 1_000_000)}


@pytest.fixture
def writing():
    """Keys at 1000, 1200 to 1400 and 1600 to 1800. Fixations last 150 ms."""
    item = Item("", Text.split("", "one two three"))
    keys, written = typed((1000, 0, "a cat ran"))
    trial = read(item, "ana", [0, 1, 2, -1, 2, 0], [150] * 6, keystrokes=keys, written=written)
    onsets = np.array([200, 900, 1100, 1300, 1390, 1850.0])
    fixations = replace(trial.fixations, onset=onsets, screen=np.array([0, 0, 0, 1, 0, 0]))
    return replace(trial, fixations=fixations), item.text, Text.split("", written)


def test_segments_hold_the_fixations_of_their_time(writing):
    assert gaze_matrix(*writing, "key", False).tolist() == [[0, 1, 0], [0, 0, 2], [0, 0, 0]]
    assert gaze_matrix(*writing, "fix", False).tolist() == [[0, 0, 1], [0, 0, 1], [0, 0, 0]]
    assert gaze_matrix(*writing, "fix", True).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 1]]


def test_a_post_editor_s_untouched_words_get_no_share_of_the_time(writing):
    trial, source, _ = writing
    edited = replace(trial, variables={"initial_target": " far"})
    counts = gaze_matrix(edited, source, Text.split("", "a cat ran far"), "fix", False)
    np.testing.assert_array_equal(counts, [*gaze_matrix(*writing, "fix", False), [np.nan] * 3])


def test_the_phases_meet_at_the_first_keystroke(writing):
    trial, source, _ = writing
    counts = [
        phase_measures(trial, source.spans, p)["fixation_count"] for p in ("reading", "writing")
    ]
    assert [count.tolist() for count in counts] == [[1, 1, 0], [1, 0, 2]]
    assert phase_measures(replace(trial, keystrokes=None), source.spans, "writing") is None


def test_a_writer_s_statistics(writing):
    assert writing_statistics(*writing[:2]) == {
        **{"duration": 1800 / 60_000, "source_time": 750 / 60_000, "target_time": 150 / 60_000},
        **{"source_fixations": 5, "target_fixations": 1, "inserted": 9, "deleted": 0},
        **{"words": 3, "characters": 9},
    }
