"""A newcomer's two walks, with real readers and a real model."""

import re

import pytest
from playwright.sync_api import expect

from gazelens.attribution.models.defaults import SENTIMENT_MODEL
from gazelens.features.attribute.params import Attribute
from gazelens.features.catalogue.params import AddCorpus
from gazelens.settings import Settings
from gazelens.store.database import Store
from tests.browser.test_playground import words_in
from tests.support import run_job, serving


@pytest.fixture(scope="module")
def site(tmp_path_factory, real_data, from_hub):
    store = Store(Settings(home=tmp_path_factory.mktemp("walks") / "home"))
    run_job(store, AddCorpus(corpus="zuco-sentiment", folder=real_data / "zuco1"))
    model = from_hub(SENTIMENT_MODEL)
    run_job(store, Attribute(corpus="zuco-sentiment", model=model, method="gradient"))
    store.engine.dispose()
    with serving(store.settings.home) as server:
        yield server


def test_from_the_home_page_to_the_map_of_a_sentence_in_three_actions(page, site):
    sentence = "My neighbour's film was a delight."
    page.goto(site.url, timeout=90_000)
    page.get_by_label("A sentence").click()
    page.keyboard.type(sentence)
    page.keyboard.press("Enter")
    expect(words_in(page, "panel-a")).to_have_text(sentence.split())
    expect(page.locator("#panel-a")).to_contain_text("POSITIVE")


def test_from_what_the_model_overrates_to_an_edit_and_a_pin(page, site):
    page.goto(f"{site.url}/corpora/zuco-sentiment/words", timeout=90_000)
    expect(page.locator(".finding")).to_contain_text("overrates")
    page.locator("#picks").get_by_role("link").first.click()
    page.wait_for_url(re.compile("level="))
    expect(page.locator(".context-head b")).to_have_count(10)
    selection = page.url

    page.locator(".contexts").get_by_role("link", name="Playground").first.click()
    words = words_in(page, "panel-a")
    expect(page.locator("#measured [data-words] .word").first).to_be_visible()
    words.first.wait_for(timeout=90_000)
    original = words.all_text_contents()
    words.first.press("Delete")
    expect(words).to_have_text(original[1:])
    expect(words_in(page, "panel-a", "before")).to_have_text(original)

    page.goto(selection)
    expect(page.locator("#explorer .point").first).to_be_attached()
    page.locator("#explorer [data-pin]").click()
    page.get_by_role("link", name="Pinned").click()
    expect(page.get_by_role("heading", name="Where do they differ?")).to_be_visible()
