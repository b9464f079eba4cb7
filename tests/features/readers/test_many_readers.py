"""A page with too many readers to compare every pair, or to list them all at once."""

import re
from itertools import combinations

import numpy as np
import pytest
from scipy.stats import kendalltau

from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.editing import mark_reader
from tests.saliency.crowd import READERS, corpus_of

WORDS = ["The", "old", "keeper", "smiled", "at", "us", "both", "again"]


def test_a_crowd_s_page_samples_pairs_and_says_so(empty_store):
    web, times = corpus_of(empty_store, READERS, WORDS)
    with empty_store.write() as session:
        corpus = corpus_row(session, "my study").id
        for number in range(10):
            mark_reader(session, corpus, READERS[number], {"group": "ab"[number // 5]})

    answer = web.get("/api/v1/corpora/my study/readers").json()
    tables, plotted = answer["tables"], answer["facts"]["plotted"]
    taus = {frozenset((row["reader"], row["other"])): row["tau"] for row in tables["pairs"]}
    assert len(taus) == tables["agreement"][0]["comparisons"] == 2 * 2926 + 2850  # 77, 77 and 76
    assert tables["agreement"][0]["left_out"] == 0
    assert len(plotted) == 50 and all(frozenset(pair) in taus for pair in combinations(plotted, 2))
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
