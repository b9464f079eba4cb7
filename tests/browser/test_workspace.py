"""From the list of texts to one word's inspector, with no reload on the way."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from gazelens.features.attribute.params import Attribute
from gazelens.settings import Settings
from gazelens.store.database import Store
from tests import made_up
from tests.browser.looks import assert_looks_right
from tests.features.texts.language_models import save_causal
from tests.support import add_corpus, run_job, serving


@pytest.fixture(scope="module")
def site(tmp_path_factory, empty_home, classifier):
    folder = tmp_path_factory.mktemp("workspace")
    store = Store(Settings(home=shutil.copytree(empty_home, folder / "home")))
    add_corpus(store, "reviews", made_up.reviews())
    causal = save_causal(folder / "causal")
    run_job(store, Attribute(corpus="reviews", model=causal, method="attention"))
    run_job(store, Attribute(corpus="reviews", model=classifier, method="attention-heads"))
    store.engine.dispose()
    with serving(folder / "home") as server:
        yield server


def open_once(page, site, view):
    """Leaves a mark that a reload would lose."""
    page.goto(f"{site.url}/corpora/reviews/{view}")
    page.evaluate("window.isSamePage = true")


def test_the_list_searches_sorts_and_leads_to_a_word(page, site):
    open_once(page, site, "texts")
    cards = page.locator(".text-cards > li")
    people, model = (each.bounding_box() for each in cards.first.locator(".reading").all())
    assert people["y"] == model["y"] and people["x"] < model["x"]
    page.get_by_label("Search").press_sequentially("film")
    expect(cards).to_have_count(3)
    expect(page.get_by_label("Search")).to_be_focused()
    page.get_by_label("Sort by").select_option("words")
    page.wait_for_url(re.compile("q=film.*sort=words"))
    assert_looks_right(page)
    page.get_by_label("Show").select_option("table")
    expect(page.locator("table.texts tbody tr")).to_have_count(3)
    page.go_back()
    expect(cards).to_have_count(3)
    expect(page.get_by_label("Show")).to_have_value("heatmaps")
    assert page.evaluate("window.isSamePage")
    cards.get_by_text("dreadful").first.click()
    expect(page.locator("#inspector h2")).to_contain_text("dreadful")


def test_texts_sources_and_layers_change_in_place(page, site):
    page.set_viewport_size({"width": 1280, "height": 600})
    open_once(page, site, "text?item=r0")
    titles, heading = page.locator("[data-title]"), page.locator("#item h2")
    page.get_by_label("Stack another").select_option("gaze:fixation_count,reader=bo")
    expect(titles.nth(2)).to_contain_text("reader bo")
    slider = page.get_by_role("slider", name="Layer")
    slider.press("Home")
    expect(titles.nth(1)).to_contain_text("layer 1")
    slider.press("ArrowRight")
    expect(titles.nth(1)).to_contain_text("layer 2")
    expect(slider).to_be_focused()
    for address in (page.url, page.locator("figure [data-pin]").get_attribute("data-pin")):
        assert "layer=2" in address and "reader" in address
    page.get_by_role("link", name=re.compile("Remove.*reader bo")).click()
    expect(titles).to_have_count(3)

    page.get_by_role("link", name="Next").focus()
    page.evaluate("scrollTo(0, 60)")
    for _ in range(3):  # faster than the server answers
        page.keyboard.press("ArrowRight")
    expect(heading).to_contain_text("Item r3")
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    assert page.evaluate("scrollY") == 60 and "r3" in page.title()
    assert "item=r3" in page.get_by_role("link", name="Open in the playground").get_attribute(
        "href"
    )
    page.go_back()
    expect(heading).to_contain_text("Item r2")
    page.go_forward()
    expect(heading).to_contain_text("Item r3")
    assert page.evaluate("window.isSamePage")


def test_a_late_answer_does_not_overwrite_a_newer_one(page, site):
    open_once(page, site, "text?item=r0")
    held = []
    page.route(re.compile("gaze=gaze%3Atotal_time"), lambda route: held.append(route))
    with page.expect_request(re.compile("total_time")):
        page.get_by_label("Gaze measure").select_option("gaze:total_time")
    page.get_by_label("Gaze measure").select_option("gaze:skipping")
    page.wait_for_url(re.compile("skipping"))
    with page.expect_request_finished():
        held[0].continue_()
    page.wait_for_timeout(200)
    expect(page.locator("[data-title]").first).to_contain_text("First-pass skipping")
    assert "skipping" in page.url


def test_a_word_s_inspector_by_pointer_and_by_keyboard(page, site):
    open_once(page, site, "text?item=r0")
    inspector = page.get_by_role("complementary", name="Inspector")
    page.locator(".map").first.get_by_text("film").click()
    expect(inspector.locator("#readers tr")).to_have_count(3)
    expect(inspector.locator("#expectation tr")).to_have_count(5)
    assert "word=3" in page.url
    assert_looks_right(page)
    page.keyboard.press("ArrowLeft")
    expect(inspector.locator(".verdict")).to_contain_text("generous")
    expect(inspector.locator("#pieces li")).to_have_count(len("generous"))
    page.keyboard.press("Escape")
    expect(inspector).to_have_count(0)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    inspector.get_by_role("link", name=re.compile("dreadful film")).click()
    expect(page.locator("#item h2")).to_contain_text("Item r3")
    expect(page.locator(".inspected")).to_have_text(["film."] * 3)
    assert page.evaluate("window.isSamePage")
    page.reload()
    expect(inspector.locator(".verdict")).to_contain_text("film")


def test_the_current_tab_stays_in_sight_on_a_narrow_screen(page, site):
    page.goto(f"{site.url}/corpora/reviews/overview")
    page.goto(site.url + page.locator(".tabs .pages a").last.get_attribute("href"))
    current = page.locator(".tabs [aria-current=page]")
    page.set_viewport_size({"width": 320, "height": 800})
    assert page.locator(".tabs .pages").evaluate("row => row.scrollWidth > row.clientWidth")
    expect(current).to_be_in_viewport(ratio=0.99)
    page.reload()
    expect(current).to_be_in_viewport(ratio=0.99)
