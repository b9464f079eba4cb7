"""A word's readers, pieces and other occurrences."""

import re
from html import unescape

import numpy as np
import pytest

from gazelens.features.attribute.params import Attribute
from gazelens.features.texts.compute import bare_type
from gazelens.features.texts.view.inspector import pieces_of, reader_values
from gazelens.features.texts.view.occurrences import other_occurrences
from gazelens.gaze.measures import MEASURES, from_zero_filled
from gazelens.gaze.trials import Trial
from gazelens.importing.dataset import Dataset
from gazelens.saliency import maps as maps_module
from gazelens.saliency.layers import layer_of
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.text.words import Item, Text
from tests import made_up
from tests.saliency.crowd import READERS, corpus_of
from tests.support import add_corpus, run_job

NAN = pytest.approx(np.nan, nan_ok=True)


@pytest.fixture
def four_readers(store):
    """On word 1: ana reads it twice, bo comes back to it, cy skips it, and di has no data."""
    item = Item("t", Text.split("t", "One small step"))
    unknown = from_zero_filled({name: np.array([90, np.nan, 90]) for name in MEASURES})
    trials = [
        made_up.read(item, "ana", [0, 1, 1, 2], [100, 200, 50, 100]),
        made_up.read(item, "bo", [0, 2, 1], [100, 100, 300]),
        made_up.read(item, "cy", [0, 2], [100, 100]),
        Trial("t", "di", unknown),
    ]
    add_corpus(store, "four", Dataset([item], trials, simulated=True))
    with store.read() as session:
        yield Maps(session, open_corpus(session, "four")).only(["t"])


@pytest.mark.parametrize(
    ("source", "ana", "bo", "cy"),
    [
        ("total_time", (250, "read"), (300, "read"), (0, "skipped")),
        ("total_time,skipped=omit", (250, "read"), (300, "read"), (NAN, "skipped")),
        ("gaze_duration", (250, "read"), (0, "skipped at first"), (0, "skipped")),
        ("gaze_duration,skipped=omit", (250, "read"), (NAN, "skipped at first"), (NAN, "skipped")),
        ("single_fixation_duration", (NAN, "undefined"), (300, "read"), (0, "skipped")),
        ("skipping", (0, "read"), (1, "skipped at first"), (1, "skipped")),
        ("regressions_in", (0, "read"), (1, "read"), (0, "skipped")),
    ],
)
def test_skipped_and_missing_are_told_apart(four_readers, source, ana, bo, cy):
    gaze = Source.parse(f"gaze:{source}")
    rows = reader_values(four_readers, gaze, 1)
    found = {row.reader: (row.value, row.reading) for row in rows}
    assert found == {"ana": ana, "bo": bo, "cy": cy, "di": (NAN, "missing")}
    assert np.nanmean([row.value for row in rows]) == pytest.approx(
        four_readers.get(gaze).values[1]
    )


def test_the_page_counts_the_readers(four_readers, site):
    page = site.get("/corpora/four/text?item=t&word=1&gaze=gaze:total_time").text
    assert "Of 4 readers: 2 read it, 1 skipped it, 1 with no data." in page


def test_a_reader_s_pooled_trials_count_once(store):
    with store.read() as session:
        maps = Maps(session, open_corpus(session, "story")).only(["where"])
        gaze = Source.parse("gaze:fixation_count,condition=hunt,repetition=*")
        assert reader_values(maps, gaze, 4) == [("ana", 2.5, "read", 2), ("bo", 1, "read", 1)]


@pytest.mark.parametrize(
    ("method", "qualifiers", "pool"),
    [
        ("gradient", "", sum),
        ("gradient", ",pieces=mean", np.mean),
        ("attention-heads", ",layer=1", sum),
        ("attention-heads", ",pieces=max,layer=2,head=2", max),
        ("occlusion", "", sum),
    ],
)
def test_the_pieces_spell_the_word_and_give_its_value(store, span_model, method, qualifiers, pool):
    run = run_job(store, Attribute(corpus="story", model=span_model, method=method))
    with store.read() as session:
        maps = Maps(session, open_corpus(session, "story")).only(["what"])
        item = maps.items[0]
        layer = layer_of(maps, item, maps.get(Source.parse(f"run:{run.id}{qualifiers}")))
        for index, word in enumerate(item.text.words):
            pieces = pieces_of(maps, layer, index).pieces
            assert "".join(piece.text for piece in pieces) == word
            pooled = pool([piece.score for piece in pieces])
            assert pooled == pytest.approx(layer.values[index], rel=1e-5)
        lighthouse = pieces_of(maps, layer, 4)
    assert lighthouse.by_word == (method == "occlusion")
    spelled = ["lighthouse"] if lighthouse.by_word else ["light", "house"]
    assert [piece.text for piece in lighthouse.pieces] == spelled


@pytest.mark.parametrize(
    ("form", "bare"), [("“Film,”", "film"), ("didn’t", "didn't"), ("—", "—"), ("हिंदी।", "हिंदी")]
)
def test_a_word_s_type_ignores_case_and_punctuation(form, bare):
    assert bare_type(form) == bare


def test_occurrences_are_those_of_a_plain_search(store, monkeypatch):
    monkeypatch.setattr(maps_module, "PART_ITEMS", 3)
    sources = [Source.parse("gaze:total_time"), Source.parse("baseline:position")]
    with store.read() as session:
        maps = Maps(session, open_corpus(session, "reviews"))
        places = [(item, n, w) for item in maps.items for n, w in enumerate(item.text.words)]
        values = np.column_stack([maps.get(source).values for source in sources]).tolist()
        for own, (item, index, word) in list(enumerate(places))[::3]:
            same = [
                (places[at][0].key, places[at][1], values[at])
                for at in [*range(own + 1, len(places)), *range(own)]
                if places[at][2].lower().strip(".,:") == word.lower().strip(".,:")
            ]
            found = other_occurrences(maps, item, index, sources)
            assert found.total == len(same)
            assert [(each.item.key, each.word, each.values) for each in found.shown] == same


def test_an_inspected_word_brings_its_page_of_a_long_text(empty_store):
    web, _ = corpus_of(empty_store, READERS[:2], [f"w{n % 100}" for n in range(3500)])
    page = web.get("/corpora/my study/text?item=s1&readers=true&word=3400").text
    assert "Page 2 of 2" in page and "word 3,401 of 3,500" in page
    assert "34 other occurrences; these are the next 20" in page
    previous = unescape(re.search('rel="prev" href="(.*?)"', page)[1])
    assert "Page 1 of 2" in web.get(f"/corpora/my study/text{previous}").text
    assert "no such word" in web.get("/corpora/my study/text?item=s1&word=3500").text
