import pytest
from playwright.sync_api import expect

from tests.browser import conftest as browser_fixtures

pytestmark = pytest.mark.slow
browser = pytest.fixture(scope="module")(browser_fixtures.browser.__wrapped__)
server = pytest.fixture(scope="module")(browser_fixtures.server.__wrapped__)
page = browser_fixtures.page


def test_a_form_says_why_before_the_launch(page, server):
    page.goto(f"{server.url}/corpora/reviews/texts")
    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_role("link", name="Launch: Predict misreadings").click()
    expect(page.locator("#obstacle")).to_contain_text("no labels of misread words")
