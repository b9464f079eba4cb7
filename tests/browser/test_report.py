import re

from playwright.sync_api import expect


def test_from_pins_to_a_file_that_opens_offline(page, server, browser, tmp_path):
    page.goto(f"{server.url}/corpora/reviews/overview")
    page.locator("figure").first.get_by_role("button", name="Pin").click()
    expect(page.get_by_role("link", name="Pinned")).to_be_visible()
    page.get_by_role("link", name="Look", exact=True).click()
    page.get_by_role("link", name=re.compile("SUM")).click()
    with page.expect_download() as saved:
        page.locator("figure").get_by_role("button", name="LaTeX").click()
    latex = saved.value.path().read_text()
    assert (
        r"{\strut $<$b$>$not$<$/b$>$}" in latex
        and "gazepeople!72" in latex
        and "simulated" in latex
    )
    page.locator("figure").get_by_role("button", name="Pin").click()
    page.get_by_role("link", name="Pinned").click()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Export the report").click()
    saved.value.save_as(file := tmp_path / "report.html")
    with browser.new_context(offline=True) as offline:
        report = offline.new_page()
        report.goto(file.as_uri())
        widths = report.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
        assert len(widths) == 2 and min(widths) >= 900
        expect(report.locator("#commands")).to_contain_text("--method occlusion")
