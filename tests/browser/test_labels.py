"""Names of runs, terms that explain themselves, and how the analysis pages look."""

import pytest
from playwright.sync_api import expect

from tests.browser.looks import assert_looks_right

pytestmark = pytest.mark.slow


def test_a_run_s_name_leads_to_its_settings(page, server):
    page.goto(f"{server.url}/corpora/reviews/overview")
    page.get_by_label("Scores by metric").get_by_role("link", name="Occlusion").click()
    expect(page.locator("#run-title")).to_have_text("Occlusion")
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    assert_looks_right(page)


def test_the_heads_colours_are_centred_on_zero(page, server):
    page.goto(f"{server.url}/corpora/reviews/heads")
    expect(page.locator(".clickable .colorbar")).to_be_attached()
    axis = page.locator(".clickable .canvas").evaluate("""(canvas) => {
      const { cmin, cmax } = canvas._fullLayout.coloraxis;
      return [cmin, cmax];
    }""")
    assert axis[0] == -axis[1] < 0
    assert_looks_right(page)


def test_terms_and_gaps_explain_themselves_on_hover_focus_and_tap(page, server):
    page.goto(f"{server.url}/corpora/reviews/overview")
    table, tip = page.get_by_label("Scores by metric"), page.get_by_role("tooltip")
    table.locator("th .term", has_text="Ceiling").hover()
    expect(tip).to_contain_text("a perfect map could expect")
    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    page.mouse.move(0, 0)
    table.get_by_role("link", name="Gradient", exact=True).focus()
    expect(tip).to_contain_text("reduction norm")
    gap = table.get_by_role("row", name="Uniform").get_by_label("Undefined").first
    gap.dispatch_event("click")  # a tap, without the hover that comes before a click
    expect(tip).to_contain_text("a map is constant")
    page.locator("h1").dispatch_event("click")
    expect(tip).to_be_hidden()
    finding = server.http.get("/api/v1/corpora/reviews/overview").json()["finding"]
    assert page.locator(".finding").text_content().split() == finding.split()
    expect(page.locator(".finding .term").first).to_be_visible()
    assert_looks_right(page)


def test_a_run_is_renamed_on_its_page(page, server):
    run = server.http.get("/api/v1/corpora/story").json()["runs"][0]["id"]
    overview, name = f"{server.url}/corpora/story/overview", "<i>Mine</i>"

    def rename(typed):
        page.goto(f"{server.url}/jobs/{run}")
        page.get_by_label("Name of the run").fill(typed)
        page.get_by_role("button", name="Rename").click()

    page.goto(overview)
    page.refusals = 1
    rename("Occlusion")
    expect(page.get_by_role("alert")).to_contain_text("Choose another name")
    rename(name)
    expect(page.locator("#run-title")).to_have_text(name)
    page.goto(overview)
    expect(page.get_by_label("Scores by metric").get_by_role("link", name=name)).to_be_visible()
    expect(page.locator(".ytick", has_text=name).first).to_be_visible()
    rename("")
    expect(page.locator("#run-title")).to_have_text("Gradient")
