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
