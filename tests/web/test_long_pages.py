"""Pages with too many readers or words to compare or to show them all at once."""

import re
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from fastapi.testclient import TestClient
from scipy.stats import kendalltau

from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.editing import mark_reader
from gazelens.web.app import create_app
from tests.features.upload.test_upload import imported, upload

WORDS = ["The", "old", "keeper", "smiled", "at", "us", "both", "again"]
READERS = [f"r{number:03}" for number in range(230)]


def corpus_of(store, readers, words):
    """A client, and each reader's time on each word of the one text."""
    random = np.random.default_rng(0)
    times = random.integers(100, 400, (len(readers), len(words))) + 30 * (np.arange(len(words)) % 8)
    rows = [
        f"{reader},s1,{word},{time}"
        for reader, row in zip(readers, times, strict=True)
        for word, time in zip(words, row, strict=True)
    ]
    web = TestClient(create_app(store), base_url="http://localhost")
    table = "\n".join(["subject,text_id,word,TRT", *rows])
    imported(web, store, upload(web, **{"words.csv": table}))
    return web, times


@pytest.mark.parametrize(("readers", "words", "pages"), [(2, 3500, 2), (105, 8, 2), (3, 8, 1)])
@pytest.mark.parametrize("layout", ["blocks", "interlinear"])
def test_a_text_s_pages_hold_each_value_once(empty_store, readers, words, pages, layout):
    web, times = corpus_of(empty_store, READERS[:readers], [f"w{n}" for n in range(words)])
    address, shown = f"/corpora/my study/text?item=s1&readers=true&layout={layout}", []
    for page in range(1, pages + 1):
        response = web.get(f"{address}&page={page}")
        assert len(response.content) < 2_000_000
        assert (f"Page {page} of {pages}" in response.text) == (pages > 1)
        shown += re.findall(r'data-value="(\d+)">(w\d+)<', response.text)
    maps = [times.mean(axis=0), *times]
    assert Counter(shown) == Counter(
        (f"{value:.0f}", f"w{number}") for values in maps for number, value in enumerate(values)
    )


def test_a_crowd_s_page_samples_pairs_and_says_so(empty_store):
    web, times = corpus_of(empty_store, READERS, WORDS)
    with empty_store.write() as session:
        corpus = corpus_row(session, "my study").id
        for number in range(10):
            mark_reader(session, corpus, READERS[number], {"group": "ab"[number // 5]})

    found = web.get("/api/v1/corpora/my study/readers").json()
    tables, plotted = found["tables"], found["facts"]["plotted"]
    taus = {frozenset((row["reader"], row["other"])): row["tau"] for row in tables["pairs"]}
    assert len(taus) == tables["agreement"][0]["comparisons"] == 2 * 2926 + 2850  # 77, 77 and 76
    assert tables["agreement"][0]["left_out"] == 0
    assert len(plotted) == 50 and all(frozenset(two) in taus for two in combinations(plotted, 2))
    for row in tables["pairs"][::400]:
        first, second = (times[READERS.index(row[side])] for side in ("reader", "other"))
        assert row["tau"] == pytest.approx(kendalltau(first, second).statistic)
    # Two small groups still have all their pairs.
    across = [kendalltau(a, b).statistic for a in times[:5] for b in times[5:10]]
    assert tables["groups"][0]["tau_between"] == pytest.approx(np.mean(across))

    first, last = (web.get(f"/corpora/my study/readers?page={n}").text for n in (1, 9))
    assert "a seeded sample of the pairs" in first and "50 readers drawn at random" in first
    assert "Exclude r199" in first and "Exclude r200" not in first
    assert re.search(r'rel="next" href="[^"]*page=2[^"]*#readers"', first)
    assert "Exclude r229" in last and "Page 2 of 2" in last
