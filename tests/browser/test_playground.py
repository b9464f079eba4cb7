import re
import shutil
from dataclasses import replace
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import spearmanr

from gazelens.features.playground.page import EXAMPLE
from gazelens.settings import Settings
from gazelens.store.accounts.allowed_models import allow_models
from gazelens.store.database import Store
from gazelens.text.words import Text
from tests import made_up
from tests.browser.looks import assert_looks_right
from tests.features.playground.conftest import save_causal
from tests.support import add_corpus, serving

TEXT = "The 😀 plot is <b>dull</b> and the jokes fall flat."


@pytest.fixture(scope="module")
def site(tmp_path_factory, classifier, span_model, writer):
    """It allows only its own models, of which the classifier comes first."""
    store = Store(Settings(home=tmp_path_factory.mktemp("playground") / "home"))
    for name, folder in {"classifier": classifier, "span": span_model, "writer": writer}.items():
        shutil.copytree(folder, store.settings.models / name)
    save_causal(store.settings.models / "reader")
    add_corpus(store, "reviews", made_up.reviews())
    # Its words are not those that white space would give.
    text = Text("joined", "the lighthouse is dull", np.array([[0, 3], [4, 9], [9, 14], [15, 22]]))
    items = [replace(made_up.reviews().items[0], key="joined", text=text)]
    add_corpus(store, "compounds", replace(made_up.reviews(), items=items, trials=[]))
    with store.write() as session:
        allow_models(session, ["models/*"])
    store.engine.dispose()
    with serving(store.settings.home) as server:
        yield server


def open_playground(page, site, **query):
    page.goto(f"{site.url}/playground?{urlencode(query)}")


def words_in(page, card, name="now"):
    """Those that have got their values."""
    settled = f"#{card} [data-result][aria-busy=false] [data-map={name}]:not([hidden])"
    return page.locator(f"{settled} [data-words] .word:not([data-value=''])")


def values_from(site, text, model="models/classifier", **settings):
    answer = site.http.post("/api/v1/explain", json={"text": text, "model": model, **settings})
    return np.array([word["value"] for word in answer.json()["words"]])


def strengths(words):
    return words.evaluate_all("all => all.map((w) => +w.style.getPropertyValue('--strength'))")


def test_typing_editing_and_comparing(page, site):
    open_playground(page, site)
    now, before = words_in(page, "panel-a"), words_in(page, "panel-a", "before")
    expect(now).to_have_text(EXAMPLE.split())
    expect(page.get_by_label("Question", exact=True)).to_be_hidden()
    page.get_by_label("Text", exact=True).fill("")
    expect(page.get_by_text("Type or paste a text to see its map")).to_be_visible()
    page.get_by_label("Text", exact=True).press_sequentially(TEXT)
    expect(now).to_have_text(TEXT.split())

    now.get_by_text("plot").click()
    page.get_by_label("Replace “plot”").fill("long film")
    page.keyboard.press("Enter")
    page.get_by_label("removes it").check()
    now.get_by_text("jokes").dblclick()
    edited = TEXT.replace("plot", "long film").replace("jokes ", "")
    expect(page.get_by_label("Text", exact=True)).to_have_value(edited)
    expect(now).to_have_text(edited.split())
    expect(before).to_have_text(TEXT.split())
    both = np.concatenate([values_from(site, edited), values_from(site, TEXT)])
    np.testing.assert_allclose(strengths(now) + strengths(before), both / both.max(), atol=1e-3)
    expect(page.locator("#panel-a thead th")).to_have_text(["Answer", "Before", "After"])

    page.get_by_role("button", name="Compare with another").click()
    second = page.locator("#panel-b")
    second.get_by_label("Method").select_option("attention-heads")
    second.get_by_role("slider").fill("1")
    second.locator("[name=head]").select_option("2")
    page.locator("#panel-a").get_by_label("Method").select_option("occlusion")
    occlusion = np.abs(values_from(site, edited, method="occlusion"))
    attention = values_from(site, edited, method="attention-heads", layer=1, head=2)
    asked = {"corpus": "reviews", "gaze": "gaze:total_time", "text": edited}
    reading = site.http.post("/api/v1/predict-reading", json=asked).json()
    predicted = [word["value"] for word in reading["words"]]

    def stated(first, second):
        return f"{spearmanr(first, second).statistic:z.2f} over 10 words".replace("-", "−")

    expect(page.locator("#finding")).to_contain_text(f"maps is {stated(occlusion, attention)}")
    expect(page.locator("#predicted")).to_contain_text(f"with B: {stated(attention, predicted)}")
    expect(page.get_by_role("link", name="Run surprisal on it")).to_be_visible()
    assert_looks_right(page)

    page.get_by_role("button", name="Undo", exact=True).click()
    expect(now).to_have_text(TEXT.replace("plot", "long film").split())
    page.go_back()
    expect(now).to_have_text(edited.split())
    page.reload()
    expect(page.locator("#finding")).to_contain_text(stated(occlusion, attention))
    expect(before).to_have_text(TEXT.split())


def test_each_model_gets_the_inputs_that_it_takes(page, site):
    open_playground(page, site, text=made_up.STORY)
    panel, now = page.locator("#panel-a"), words_in(page, "panel-a")
    model, methods = panel.locator("[name=model]"), panel.locator("[name=method]")
    model.select_option("models/span")
    expect(panel).to_contain_text("This needs a question")
    page.get_by_label("Question", exact=True).fill("Who rowed?")
    expect(panel.locator(".asked .word")).to_have_text(["Who", "rowed?"])

    model.select_option("models/reader")
    methods.select_option("surprisal")
    expect(panel.locator(".legend").first).to_contain_text("bits")
    panel.get_by_label("Prompt").fill("{text} It was")
    expect(methods).not_to_contain_text("Surprisal")
    panel.get_by_label("Allowed answers").fill("good, bad")
    expect(panel.locator("tbody th")).to_have_text(["good", "bad"])

    open_playground(page, site, text=made_up.STORY, model="models/writer", method="attention")
    asked = {"text": made_up.STORY, "model": "models/writer", "method": "attention"}
    written = site.http.post("/api/v1/explain", json=asked).json()["output"]
    panel.locator(".written button").last.click()
    expect(panel).to_contain_text(f"What it read for “{written[-1]['word']}”")
    row = np.array(written[-1]["values"])
    np.testing.assert_allclose(strengths(now), row / row.max(), atol=1e-3)

    page.refusals = 1
    model.select_option(label="Another model…")
    page.keyboard.type("lab/barred\n")
    expect(panel.get_by_role("alert")).to_contain_text("loads only these models")


def test_a_corpus_s_text_with_its_gaze_and_then_the_whole_corpus(page, site):
    open_playground(page, site, corpus="compounds", item="joined")
    now = words_in(page, "panel-a")
    now.first.press("Delete")
    page.reload()
    expect(now).to_have_text(["light", "house", "is dull"])

    open_playground(page, site, corpus="reviews", item="r1")
    words, measured = made_up.REVIEWS[1][0].split(), page.locator("#measured")
    expect(now).to_have_text(words)
    expect(measured.get_by_text("the original text")).to_be_hidden()
    now.first.press("ArrowRight")
    page.keyboard.press("Delete")
    expect(now).to_have_text([words[0], *words[2:]])
    expect(measured.get_by_text("the original text")).to_be_visible()
    expect(measured.locator("[data-words] .word")).to_have_text(words)
    expect(page.locator("#predicted")).to_contain_text("has not seen this text")
    assert_looks_right(page)

    page.locator("#panel-a [name=method]").select_option("attention")
    page.get_by_role("button", name="Run these settings").dblclick()
    expect(page).to_have_url(re.compile("/jobs/"))
    assert [job["title"] for job in site.jobs()] == ["Attention of classifier on reviews"]


def test_a_long_text_survives_a_reload_outside_the_query(page, site):
    open_playground(page, site)
    page.get_by_label("Text", exact=True).fill("is 灯台 " * 350)
    page.get_by_role("button", name="Keep its beginning").click()
    expect(words_in(page, "panel-a")).to_have_count(600)
    assert len(urlsplit(page.url).query) < 100
    page.get_by_role("link", name="Skip to the content").press("Enter")
    expect(page).to_have_url(re.compile("#text="))
    page.reload()
    expect(words_in(page, "panel-a")).to_have_count(600)


def test_a_wrong_second_model_leaves_the_first_finding(page, site):
    page.refusals = 1
    open_playground(page, site, model="models/classifier", model2="lab/barred")
    expect(page.locator("#panel-b").get_by_role("alert")).to_contain_text("only these models")
    expect(page.locator("#finding")).to_contain_text("A: ")
