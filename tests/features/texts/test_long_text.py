"""A text with too many words or readers for one page of heatmaps."""

import re
from collections import Counter

import pytest

from tests.saliency.crowd import READERS, corpus_of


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
