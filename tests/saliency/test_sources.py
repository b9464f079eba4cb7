import numpy as np
import pytest

from gazelens.errors import GazelensError
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source

pytestmark = pytest.mark.both_databases


@pytest.fixture
def story(filled):
    with filled.read() as session:
        yield Maps(session, open_corpus(session, "story"))


def lighthouse(maps, source):
    """The value of that word under each of the two questions."""
    values = maps.get(Source.parse(source)).values
    return [maps.rows.part(values, row)[4] for row in (0, 1)]


@pytest.mark.parametrize(
    ("qualifiers", "expected"),
    [
        ("condition=hunt", [1.5, 0]),
        ("condition=gather%2C slowly", [1, 1]),
        ("condition=*", [4 / 3, 0.5]),
        ("condition=hunt,repetition=2", [3, np.nan]),
        ("condition=hunt,repetition=*", [(2.5 + 1) / 2, 0]),
        ("condition=hunt,reader=bo", [1, np.nan]),
        ("condition=*,skipped=omit", [4 / 3, 1]),
    ],
)
def test_items_conditions_and_readings_are_pooled_only_on_request(story, qualifiers, expected):
    np.testing.assert_allclose(lighthouse(story, f"gaze:fixation_count,{qualifiers}"), expected)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("gaze:fixation_count", "Name one"),
        ("gaze:blinks", "no measure 'blinks'"),
        ("gaze:total_time,condition=rest", "no condition 'rest'"),
        ("gaze:total_time,layer=2", "wrong qualifier"),
        ("baseline:height", "Baselines: uniform"),
        ("baseline:random,seed=x", "whole number"),
        ("run:0", "no finished run"),
        ("length", "not a source"),
    ],
)
def test_a_wrong_source_gets_a_message(story, source, message):
    with pytest.raises(GazelensError, match=message):
        story.get(Source.parse(source))


def test_pieces_and_layers_are_choices_of_the_view(story):
    gradient, attention = (f"run:{run.id}" for run in story.runs[:2])
    summed, mean = lighthouse(story, gradient), lighthouse(story, f"{gradient},pieces=mean")
    assert summed == pytest.approx([2 * value for value in mean])  # light + ##house
    assert (
        lighthouse(story, attention)
        == lighthouse(story, f"{attention},layer=3")
        != lighthouse(story, f"{attention},layer=1")
    )
    for wrong in (f"{attention},layer=4", f"{gradient},layer=1"):
        with pytest.raises(GazelensError, match="no layer"):
            lighthouse(story, wrong)


def test_baselines(story):
    assert lighthouse(story, "baseline:length") == [10, 10]
    frequency = story.get(Source.parse("baseline:frequency")).importance
    assert frequency[4] > frequency[3], "a rare word is more important than 'the'"


def test_a_source_has_one_spelling():
    written = "gaze:total_time,condition=a%2Cb=c%25,skipped=omit"
    assert str(Source.parse("gaze:total_time, skipped=omit,condition=a%2Cb=c%25")) == written
    assert Source.parse(written).get("condition") == "a,b=c%"
