import os
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.support import closed_port_url, serving, wait_for


def download(page, label):
    with page.expect_download() as started:
        page.locator("figcaption").get_by_text(label, exact=True).first.click()
    return started.value.path().read_bytes()


def test_launch_a_job_and_open_each_view(page, server, classifier):
    page.goto(f"{server.url}/corpora/reviews")
    page.get_by_role("link", name="Run a model").click()
    expect(page.get_by_label("POSITIVE means")).to_have_value("positive")
    expect(page.get_by_label("Samples")).to_be_hidden()
    page.get_by_label("Method").select_option("lime")
    page.get_by_label("Samples").fill("60")
    page.get_by_role("button", name="Launch").click()
    heatmaps = page.get_by_role("link", name="See the heatmaps")
    expect(heatmaps).to_be_visible()  # when the job has ended, which may outlast a click's wait
    assert server.job(page.url.rsplit("/", 1)[1])["parameters"]["samples"] == 60
    heatmaps.click()
    page.get_by_role("link", name=re.compile("A wonderful")).click()
    page.wait_for_url(re.compile("item=r0"))
    expect(page.locator("[data-title]").nth(1)).to_have_text("LIME")
    for tab in ("Compare", "Parts of speech", "Explain", "Ablation"):
        page.get_by_role("navigation", name="Views").get_by_text(tab, exact=True).click()
        expect(page.locator(".finding")).not_to_be_empty()
        expect(page.locator(".canvas .legendtext").first).to_be_visible()
        if tab != "Ablation":
            expect(page.locator(".canvas").first).to_contain_text("LIME")


def test_an_ablation_is_launched_from_its_form(page, server):
    page.goto(f"{server.url}/corpora/story/ablation")
    page.get_by_role("link", name="New ablation").click()
    page.get_by_label("Word length").uncheck()
    page.get_by_label("Shares of words").fill("0,25; 1")
    page.get_by_role("button", name="Launch").click()
    page.get_by_role("link", name="See the curves").click()
    expect(page.locator(".canvas").first).to_contain_text("100%")
    expect(page.locator("table")).not_to_contain_text("Word length")


def test_a_wrong_model_is_explained_and_refused(page, server, span_model):
    page.goto(f"{server.url}/launch/attribute?corpus=reviews")
    page.get_by_label("Model", exact=True).fill(span_model)
    page.keyboard.press("Tab")
    page.refusals += 2
    expect(page.locator("#model-check")).to_contain_text("reviews has none")
    jobs = len(server.jobs())
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose a sequence classifier")
    assert len(server.jobs()) == jobs


def test_progress_cancel_and_retry(page, server, classifier):
    parameters = {
        "corpus": "reviews",
        "model": classifier,
        "method": "integrated-gradients",
        "steps": 2000,
    }
    job = server.http.post("/api/v1/jobs/attribute", json=parameters).json()
    page.goto(f"{server.url}/jobs/{job['id']}")
    expect(page.get_by_role("status")).to_contain_text("left")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("status")).to_contain_text("cancelled")
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("link", name="See the heatmaps")).to_be_visible()


def test_a_text_s_page_stacks_sources_and_keeps_them_from_item_to_item(page, server):
    page.goto(f"{server.url}/corpora/story/text?item=where")
    expect(page.locator(".map").first.locator(".marked")).to_have_text(["the", "lighthouse"])
    page.get_by_label("Stack another").select_option("baseline:length")
    expect(page.locator(".map")).to_have_count(4)
    page.get_by_role("combobox", name="Condition").select_option("hunt")
    page.wait_for_url(re.compile("condition=hunt"))
    page.get_by_label("Each single reader").check()
    expect(page.locator(".map")).to_have_count(6)
    page.locator(".map").first.get_by_text("lighthouse").hover()
    values = page.locator(".tooltip dd")
    assert [values.nth(n).inner_text() for n in (0, 2, 4, 5)] == ["1.5", "10", "2", "1"]
    page.keyboard.press("ArrowRight")
    expect(page.locator(".question")).to_contain_text("What did she eat?")
    expect(page.locator("[data-title]").nth(2)).to_have_text("Word length")
    page.get_by_label("Layout").select_option("interlinear")
    expect(page.locator(".interlinear > .column").nth(4).locator(".word")).to_have_text(
        ["lighthouse"] * 5
    )


def test_a_cell_of_the_heads_map_opens_its_maps(page, server):
    page.goto(f"{server.url}/corpora/reviews/heads")
    page.locator(".heatmap-label text").nth(1).click(force=True)
    expect(page.locator("[data-title]").nth(1)).to_have_text("Attention, layer 2")


@pytest.mark.parametrize("view", ["overview", "text?item=r6"])
def test_figures_download(page, server, view):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{server.url}/corpora/reviews/{view}")
    page.locator(".legendtext, .word").first.wait_for()
    assert "Gradient" in "".join(ElementTree.fromstring(download(page, "SVG")).itertext())
    assert download(page, "PNG").startswith(b"\x89PNG")
    assert b"gaze:fixation_count" in download(page, "CSV")


@pytest.mark.parametrize(
    "path",
    [
        "",
        "jobs",
        "launch/ablation",
        *(
            f"corpora/story/{view}?item=what"
            for view in (
                "overview",
                "texts",
                "text",
                "pos",
                "sdpc",
                "ablation",
                "compare",
            )
        ),
    ],
)
def test_no_page_is_wider_than_a_phone(page, server, path):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/{path}", wait_until="networkidle")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_phone_shows_every_point_of_a_dot_plot_under_its_name(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{server.url}/corpora/reviews/overview")
    names, points = page.locator("figure .annotation"), page.locator(".scatterlayer .point")
    expect(names.first).to_have_text("Gradient")
    expect(names.get_by_text("As chosen")).to_be_visible()
    scores = page.locator(".pair")  # the figure of other choices has two points to a name
    assert scores.locator(".annotation").count() == scores.locator(".scatterlayer .point").count()
    assert all(0 < point.bounding_box()["x"] < 380 for point in points.all())
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(names).to_have_count(0)


def test_without_a_network_the_demo_says_what_failed_and_offers_a_retry(page, tmp_path):
    nowhere = closed_port_url()
    offline = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": nowhere, "PIP_EXTRA_INDEX_URL": ""}
    with serving(tmp_path / "home", demo=True, GAZELENS_GITHUB_MIRROR=nowhere, **offline) as server:
        page.goto(server.url)
        expect(page.locator("#demo")).to_contain_text("Could not download scanpath-studio")

        def failures():
            return [job["finished_at"] for job in server.jobs() if job["status"] == "failed"]

        (first,) = failures()
        page.get_by_role("button", name="Retry the demo").click()
        wait_for(lambda: failures() not in ([], [first]))
        assert len(failures()) == 1
        page.goto("about:blank")
