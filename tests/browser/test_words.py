"""Find the kinds of word that the model overrates, read ten in context, and pin the scatterplot."""

import re
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from gazelens.settings import Settings
from gazelens.store.database import Store
from tests.browser.looks import assert_looks_right
from tests.saliency import planted_words as planted
from tests.support import serving


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    store = Store(Settings(home=tmp_path_factory.mktemp("words") / "home"))
    planted.add(store, texts=40)
    store.engine.dispose()
    with serving(store.settings.home) as server:
        yield server


def open_words(page, site):
    # A new server first imports SciPy and loads a word list, which takes long on a busy machine.
    page.goto(f"{site.url}/corpora/planted/words?gaze=gaze:total_time", timeout=90_000)
    expect(page.locator("#explorer .point").first).to_be_attached()
    page.evaluate("window.isSameDocument = true")


def query_of(address):
    return {name: values[-1] for name, values in parse_qs(urlsplit(address).query).items()}


def assert_shows_its_address(page, site):
    twin = site.http.get("/api/v1/corpora/planted/words", params=query_of(page.url)).json()
    expect(page.locator("#selected")).to_have_text(f"{twin['facts']['selected']} words in context")
    assert page.evaluate("window.isSameDocument"), "the page was reloaded"
    return twin


def test_from_the_finding_to_ten_words_the_playground_and_a_pin(page, site):
    open_words(page, site)
    expect(page.locator(".finding")).to_contain_text("overrates adjectives")
    page.locator("#picks").get_by_role("link", name="adjectives").click()
    page.wait_for_url(re.compile("level=ADJ"))
    twin = assert_shows_its_address(page, site)
    read = page.locator(".context-head b").all_text_contents()
    assert len(read) == 10
    assert {word.lower().strip(".") for word in read} <= set(planted.VOCABULARY["ADJ"])
    assert_looks_right(page)

    page.get_by_role("link", name="Next").click()
    expect(page.locator("#contexts")).to_contain_text("Page 2 of")
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    link = page.locator(".contexts").get_by_role("link", name="Playground").first
    assert query_of(link.get_attribute("href")) == {
        "corpus": "planted",
        "item": twin["tables"]["selected"][10]["item_id"],
        "run": query_of(page.url)["run"],
        "gaze": query_of(page.url)["gaze"],
    }

    page.locator("#explorer [data-pin]").click()
    expect(page.get_by_role("link", name="Pinned")).to_be_visible()
    pin = site.http.get("/api/v1/pins").json()[-1]["id"]
    kept = site.http.get(f"/api/v1/results/{pin}").json()["tables"]
    assert kept["numbers"] == twin["tables"]["points"]
    assert "In colour: adjectives" in kept["pin"][0]["caption"]


def test_the_brush_works_by_mouse_and_by_keyboard_and_back_undoes_it(page, site):
    open_words(page, site)
    plot = page.locator("#explorer .nsewdrag")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 0.05 * box["width"], box["y"] + 0.05 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.5 * box["width"], box["y"] + 0.5 * box["height"], steps=4)
    page.mouse.up()
    page.wait_for_url(re.compile("x_max="))
    dragged = query_of(page.url)
    assert (float(dragged["x_max"]), float(dragged["y_min"])) == pytest.approx((50, 50), abs=1)
    assert_shows_its_address(page, site)

    field = page.get_by_label("People to")
    field.fill("40")
    field.press("Enter")
    page.wait_for_url(re.compile("x_max=40"))
    expect(field).to_be_focused()
    assert_shows_its_address(page, site)
    page.go_back()
    expect(field).not_to_have_value("40")
    assert query_of(page.url) == dragged
    assert_shows_its_address(page, site)

    page.get_by_label("Slice by").select_option("region:target")
    page.locator("#slices").get_by_role("link", name="Words in the region target").click()
    page.wait_for_url(re.compile("level=inside"))
    expect(field).to_have_value("")
    assert assert_shows_its_address(page, site)["facts"]["selected"] == 80

    page.get_by_label("People from").fill("101")
    page.get_by_label("People from").press("Enter")
    expect(page.locator("#contexts")).to_contain_text("No word fits")
    with page.expect_navigation():  # another scale keeps the slice, and drops the brush
        page.get_by_label("Take out").select_option("length_frequency")
    expect(page.locator("#selected")).to_have_text("80 words in context")
