import numpy as np
import pytest

from gazelens.gaze.features import FEATURES, trial_features
from gazelens.gaze.measures import from_zero_filled
from gazelens.gaze.token_table import Tokens, shuffled, standardised
from gazelens.gaze.trials import Trial
from gazelens.text.lexical import lexical_features
from gazelens.text.syntax import plain_parse
from gazelens.text.words import Item, Text
from tests.made_up import read

TEXT = Text.split("t", "one two three four five six")
nan = np.nan


def features_of(trial):
    return dict(zip(FEATURES, trial_features(trial, TEXT.spans).T, strict=True))


def test_the_features_of_a_scanpath_worked_out_on_paper():
    trial = read(Item("t", TEXT), "ana", [0, 1, 1, 4, 0, 1, 4, 3, 5], range(10, 100, 10))
    features = features_of(trial)
    expected = {
        "first_pass_time": [10, 50, 0, 80, 40, 90],
        "total_time": [60, 110, 0, 80, 110, 90],
        "refixations": [1, 2, 0, 0, 1, 0],
        "rereading_probability": [1, 1, 0, 0, 1, 0],
        "regressions_in": [1, 0, 0, 1, 0, 0],
        "long_regressions_in": [1, 0, 0, 0, 0, 0],
        "regression_in_time": [50, 0, 0, 80, 0, 0],
        "regressions_from": [0, 0, 0, 0, 2, 0],
        "long_regressions_from": [0, 0, 0, 0, 1, 0],
        "regression_from_time": [0, 0, 0, 0, 190, 0],
        "previous_total_time": [nan, 60, 110, 0, 80, 110],
        "second_next_fixation_probability": [0, 1, 1, 1, nan, nan],
    }
    assert len(features) == 22
    for name, values in expected.items():
        np.testing.assert_allclose(features[name], values, err_msg=name)


def test_without_an_order_only_some_features_are_known():
    measures = from_zero_filled({"total_time": np.array([200, 0, nan, 100, 100, 100])})
    features = features_of(Trial("t", "ana", measures))
    known = {name for name, values in features.items() if not np.isnan(values).all()}
    assert len(known) == 10
    assert all(name.endswith(("total_time", "fixation_probability")) for name in known)
    np.testing.assert_array_equal(features["total_time"][:3], [200, 0, nan])


def test_every_token_of_a_word_has_its_gaze_and_types_are_means():
    text = Text.split("t", "The cat, the hat.")
    gaze = np.array([[1, nan], [2, nan], [5, nan], [nan, nan]])
    tokens = Tokens.of([(Item("t", text), plain_parse(text), gaze)], ["a", "b"], "en")
    assert (tokens.forms, tokens.features) == (["The", "cat", ",", "the", "hat", "."], ["a"])
    np.testing.assert_array_equal(tokens.lexicon().look_up(["THE", ",", "hat"]), [[3], [2], [nan]])


def test_a_token_does_not_count_towards_its_own_probability():
    forms, sentence = ["a", "b"] * 3 + ["a", "c", "a", "d"], np.repeat(np.arange(5), 2)
    counted = np.arange(10) < 8
    forward = 10 ** lexical_features(forms, sentence, "en", counted)[:, 3]
    assert forward[1] == pytest.approx(2 / 5, abs=0.06) and max(forward[[7, 9]]) < 0.001
    assert np.isfinite(lexical_features(forms, sentence, "zzz", counted)[:, 1]).all()


def test_a_split_keeps_articles_whole():
    texts = [Text.split(str(n), f"word {n}") for n in range(90)]
    items = [
        Item(text.key, text, variables={"article": f"a{n // 3}"}) for n, text in enumerate(texts)
    ]
    tokens = Tokens.of(
        [(item, plain_parse(item.text), np.ones((2, 1))) for item in items], ["a"], "en"
    )
    train, test, _ = tokens.split()
    assert test.sum() == 36 and not set(tokens.text[train] // 3) & set(tokens.text[test] // 3)


def test_shuffling_keeps_coverage_and_standardising_sees_only_training_rows():
    values = np.where(np.arange(40)[:, None] % 4, np.arange(40.0)[:, None], nan)
    permuted = shuffled(values, 1)
    assert (np.isnan(permuted) == np.isnan(values)).all() and (permuted[1::4] != values[1::4]).any()
    rows = np.array([[1.0], [3], [nan], [100]])
    assert standardised(rows, np.arange(4) < 3).ravel().tolist() == [-1, 1, 0, 5]


def test_surroundings_stay_within_a_text():
    texts = [Text.split("a", "The lighthouse stood"), Text.split("b", "Go")]
    rows = [(Item(text.key, text), plain_parse(text), np.zeros((len(text), 0))) for text in texts]
    surroundings = Tokens.of(rows, [], "en").surroundings()
    lengths = [[nan, nan, 3, 10, 5], [nan, 3, 10, 5, nan], [3, 10, 5, nan, nan]]
    np.testing.assert_array_equal(surroundings[:, :10:2], [*lengths, [nan, nan, 2, nan, nan]])
    np.testing.assert_allclose(np.expm1(surroundings[:, 10:]), [[0, 2], [1, 1], [2, 0], [0, 0]])
    assert surroundings[1, 3] > 7 > 4 > surroundings[1, 5]  # Zipf values of "the" and "lighthouse"
