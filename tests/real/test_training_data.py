"""The catalogue's training data, and how much of each gaze corpus it holds."""

from collections import Counter

import pytest

from gazelens.formats.annotations.vectors import read_vectors
from gazelens.text.overlap import overlapping


def split(dataset, name):
    return [item for item in dataset.items if item.variables["split"] == name]


@pytest.mark.parametrize(
    ("name", "splits", "articles"),
    [
        ("sst", {"train": 8544, "dev": 1101, "test": 2210}, 0),
        ("squad", {"train": 12723, "test": 1190}, 98),
        ("mctest", {"train": 1480, "dev": 320, "test": 840}, 660),
        ("onestopqa", {None: 3 * 486}, 30),
    ],
)
def test_counts_are_the_published_ones(dataset, name, splits, articles):
    items = dataset(name).items
    assert Counter(item.variables.get("split") for item in items) == splits
    assert len({item.variables.get("article") for item in items} - {None}) == articles
    assert len({item.key for item in items}) == len(items)


def test_sst_is_folded_and_spelled_like_zuco(dataset):
    labels = Counter(item.labels for item in split(dataset("sst"), "train"))
    assert labels == {("negative",): 1092 + 2218, ("neutral",): 1624, ("positive",): 2322 + 1288}
    ours = {item.text.content for item in dataset("sst").items}
    assert sum(item.text.content in ours for item in dataset("zuco-sentiment").items) >= 385


def test_relations_are_cut_and_labelled_like_zuco(dataset):
    items, gaze = dataset("relations").items, dataset("zuco-relations").items
    assert len({item.variables["article"] for item in items}) == 269  # and two in Simple English
    assert (
        len({kind for item in items for kind in item.variables["relations"].split(";")} - {""})
        == 53
    )
    assert {x for item in items for x in item.labels} == {x for item in gaze for x in item.labels}
    ours = {(item.text.content, frozenset(item.labels)) for item in items}
    assert sum((item.text.content, frozenset(item.labels)) in ours for item in gaze) >= 285


def test_questions_have_their_answers(dataset):
    assert all(item.answer_spans for name in ("squad", "onestopqa") for item in dataset(name).items)
    stories = dataset("mctest").items
    assert {item.variables["right_choice"] for item in stories} == {0, 1, 2, 3}
    assert all(len(item.choices) == 4 and "\\" not in item.text.content for item in stories)


def test_containment_finds_zuco_in_sst_where_equality_does_not(dataset, published):
    gaze = dataset("zuco-sentiment").items
    lines = published("sst")["sst_train.txt"].decode().splitlines()
    as_published = {line.split("\t")[1] for line in lines}
    assert sum(item.text.content in as_published for item in gaze) == 1
    overlap = overlapping(split(dataset("sst"), "train"), gaze)
    assert 287 <= overlap.found <= overlap.removed.sum() < 295
    assert overlapping(dataset("sst").items, gaze).found == 400


def test_zuco_s_relation_sentences_are_removed_and_their_pages_stay(dataset):
    gaze = dataset("zuco-relations").items
    assert 226 <= overlapping(split(dataset("relations"), "train"), gaze).found <= 228
    overlap = overlapping(dataset("relations").items, gaze)
    assert overlap.found == 300 and overlap.removed.sum() < 315


def test_onestop_is_removed_by_article(dataset):
    items, gaze = dataset("onestopqa").items, dataset("onestop-sample").items
    overlap, read = overlapping(items, gaze), {item.variables["article"] for item in gaze}
    assert overlap.removed.tolist() == [item.variables["article"] in read for item in items]
    assert (overlap.found, overlap.removed.sum()) == (12, 12 * 3 * 3)


def test_glove(real_data):
    words, vectors = read_vectors(real_data / "glove/glove.6B.50d-relativized.txt.gz")
    assert vectors.shape == (len(words), 50) == (8453, 50)


def test_the_sample_s_options_and_spans_are_onestopqa_s(dataset):
    def task(item):
        choices = tuple(choice.replace("\u2019", "'").rstrip(".") for choice in item.choices)
        return choices, item.variables["right_choice"], item.answer_spans

    published = set(map(task, dataset("onestopqa").items))
    assert set(map(task, dataset("onestop-sample").items)) <= published
