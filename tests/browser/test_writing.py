import re

import pytest
from playwright.sync_api import expect

from gazelens.settings import Settings
from gazelens.store.database import Store
from tests.features.writing.conftest import fill
from tests.support import serving


@pytest.fixture(scope="module")
def server(tmp_path_factory, writer):
    store = Store(Settings(home=tmp_path_factory.mktemp("written") / "home"))
    fill(store, writer)
    store.engine.dispose()
    with serving(store.settings.home) as server:
        yield server


def test_a_written_word_lights_up_both_sources_and_the_keys_replay(page, server):
    page.goto(f"{server.url}/corpora/essays/steps")
    view = server.http.get("/api/v1/corpora/essays/steps").json()
    page.hover('[data-step="2"]')
    sources = dict.fromkeys(row["source"] for row in view["tables"]["steps"])
    for side, source in zip(page.locator(".side").all(), sources, strict=True):
        values = [
            r["value"] for r in view["tables"]["steps"] if (r["source"], r["step"]) == (source, 2)
        ]
        shown = side.locator(".reading .word").evaluate_all(
            "words => words.map((word) => +word.style.getPropertyValue('--strength'))"
        )
        assert shown == pytest.approx([value / max(values) for value in values], abs=0.02)
    page.locator("#written").press("ArrowRight")
    expect(page.locator("#step-status")).to_contain_text("Word 4")
    expect(page.locator("#matrices .cursor")).to_have_count(2)
    expect(page.locator("#replay-typed")).to_have_text(view["facts"]["output"])
    page.fill("#time", "3150")
    expect(page.locator("#replay-typed")).to_have_text(view["facts"]["output"][:2])


def test_clicking_a_point_shows_its_ablated_source(page, server):
    page.goto(f"{server.url}/corpora/essays/rouge?unit=sentence")
    point = page.locator("figure.plot").nth(3).locator(".trace .point").last
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#shown h2")).to_have_text("Without the top 2 sentences by Random")


def test_the_form_offers_decoding_to_a_model_that_writes(page, server):
    page.goto(f"{server.url}/launch/attribute?corpus=essays&decoding=forced")
    expect(page.locator("#model-check")).to_contain_text("writes a text")
    expect(page.locator("#field-decoding")).to_be_visible()
    expect(page.locator("#field-target")).to_be_hidden()
    assert page.locator("#field-method option:not([hidden])").count() == 5
    page.select_option("#field-method", "attention")
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("link", name="Compare word by word")).to_be_visible()


def test_a_participant_reads_and_writes_through_a_link(page, server):
    page.goto(f"{server.url}/corpora/essays/record")
    page.fill("#consent", "We store your pointer and keys.")
    page.fill("#task", "Sum it up.")
    page.fill("#texts", "1")
    page.get_by_role("button", name="Make the link").click()
    expect(page.locator("a.secret")).to_have_text(re.compile("^http"))
    page.goto(page.locator("a.secret").inner_text())
    assert "lighthouse" not in page.content() and "jokes" not in page.content()
    page.click("#agree")
    for word in (0, 5, 20):
        page.locator("#sharp span").nth(word).hover()
        page.wait_for_timeout(150)
    page.click("#box")
    page.keyboard.type("😀 a boook")
    for key in ("ArrowLeft", "ArrowLeft", "Backspace", "End"):
        page.keyboard.press(key)
    page.keyboard.insert_text(" pasted")
    page.click("#done")
    expect(page.locator("#end")).to_be_visible()
    expect(page.locator("#code")).to_contain_text("pointer-")
    api = "/api/v1/corpora/essays"
    (trial,) = server.http.get(f"{api}/trials?condition=pointer").json()["trials"]
    rows = server.http.get(f"{api}/export?table=fixations").text.splitlines()
    assert [row.split(",")[-2] for row in rows if ",pointer," in row] == ["0", "5", "20"]
    steps = server.http.get(f"{api}/steps", params={"item": trial["item"], "author": trial["id"]})
    assert steps.json()["facts"]["output"] == "😀 a book pasted"
    total = server.http.get(f"{api}/writers?condition=pointer").json()["tables"]["total"][0]
    assert (total["inserted"], total["deleted"]) == (16, 1)
