from playwright.sync_api import expect

from tests.attribution import zoo
from tests.support import add_corpus, serving
from tests.training.made_up_tasks import made_up_task


def test_from_a_training_to_a_study_with_no_command(page, store, classifier, tmp_path):
    add_corpus(store, "moods", made_up_task("classification", 600))
    (design := tmp_path / "study.toml").write_text(
        f"corpus = 'reviews'\ndata = 'moods'\narchitecture = 'cnn'\nmethod = 'gradient'\n"
        f"base = '{classifier}'\n"
    )
    with serving(store.settings.home) as server:
        page.goto(f"{server.url}/launch/train?corpus=reviews")
        page.get_by_label("Architecture").select_option("cnn")
        page.get_by_label("moods").check()
        page.get_by_text("More options").click()
        page.get_by_label("Pretrained model").fill(classifier)
        page.get_by_role("button", name="Launch").click()
        expect(page.get_by_role("link", name="Run it")).to_be_visible()
        # Drawn with no reload, and kept up to date.
        points = server.http.get(f"/api/v1/results/{page.url.rsplit('/', 1)[1]}").json()
        loss = page.locator(".canvas").first.locator(".scatterlayer .point")
        expect(loss).to_have_count(len(points["tables"]["curve"]))

        page.get_by_role("link", name="Run it").click()
        expect(page.get_by_text("without attention")).to_be_visible()
        expect(page.locator("option[value=attention]")).to_be_disabled()
        expect(page.get_by_label("Prompt")).to_be_hidden()
        page.get_by_label("Model", exact=True).fill(zoo.save_causal(tmp_path / "causal"))
        page.keyboard.press("Tab")
        expect(page.locator("option[value=surprisal]")).to_be_enabled()
        page.get_by_label("Prompt").fill("{text} Mood:")
        page.get_by_label("Answers").fill("POSITIVE; NEGATIVE")
        page.keyboard.press("Tab")
        expect(page.get_by_label("NEGATIVE means")).to_have_value("negative")
        expect(page.locator("option[value=surprisal]")).to_be_disabled()

        page.goto(f"{server.url}/launch/study")
        page.get_by_label("from a TOML file").set_input_files(design)
        page.wait_for_url("**/study?*")
        page.get_by_role("button", name="Estimate the cost").click()
        expect(page.get_by_role("status")).to_contain_text("0 trainings and 1 run")
        page.get_by_role("button", name="Launch").click()
        expect(page.get_by_text("By saliency distance, “Gradient · CNN” is at")).to_be_visible()
        expect(page.locator(".canvas svg").first).to_be_visible()
