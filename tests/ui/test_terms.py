"""What pages say of their terms, and of values that they lack."""

import html
import re
from collections import Counter
from pathlib import Path

from gazelens.saliency.metrics.likeness import METRICS
from gazelens.ui.terms import TERMS
from tests.saliency.made_up_runs import add_run, noisy, view
from tests.saliency.made_up_runs import web as web  # the fixture

GLOSSARY = Path(__file__).parents[2] / "docs" / "glossary.md"


def test_the_glossary_has_every_term_once_and_in_the_same_words():
    rows = re.findall(r"^\| (.+?) \| (.+) \|$", GLOSSARY.read_text("utf-8"), re.MULTILINE)
    for term in TERMS:
        meanings = [meaning for name, meaning in rows if name == term.name]
        without_links = [re.sub(r" See \[.*|`", "", meaning) for meaning in meanings]
        assert without_links == [term.definition], term.name


def test_a_spelling_has_one_meaning_and_every_metric_has_one():
    spellings = Counter(spelling.lower() for term in TERMS for spelling in term.spellings)
    assert max(spellings.values()) == 1
    assert {metric.name.lower() for metric in METRICS.values()} <= spellings.keys()
    assert "SD" not in [metric.short for metric in METRICS.values()]


def table_of(page, label):
    """The table of a region, and what is folded below it."""
    found = re.search(rf'aria-label="{label}">(.*?)</table>(.*?)</details>', page, re.DOTALL)
    return html.unescape(found[1]), html.unescape(found[2])


def test_a_table_drops_what_is_empty_and_keeps_the_reason(web):
    add_run(web, noisy(1))
    page = web.get("/corpora/marked/overview").text
    assert "<sup" not in page and not re.search(r">\s*undefined", page)

    by_metric, _ = table_of(page, "Scores by metric")
    uniform = re.search("Uniform.*?</tr>", by_metric, re.DOTALL)[0]
    assert 'title="Undefined: a map is constant, so it has no ranking' in uniform

    by_measure, below = table_of(page, "Scores by gaze measure")
    assert "Uniform" not in by_measure
    assert "Uniform: undefined throughout (a map is constant" in below
    tables = view(web, "overview")["tables"]
    assert "Uniform" in [row["title"] for row in tables["by_measure"]]
    for row in tables["scores"]:
        if row["mean"] is not None:
            assert f"{row['mean']:z.3f}".replace("-", "−") in by_metric
            assert row["left_out_because"] in by_metric
