import io
import zipfile

import pytest
from playwright.sync_api import expect

from gazelens.store.accounts import members
from gazelens.store.accounts.users import user_row
from tests.browser.test_lab import sign_in
from tests.features.recording.test_recording import make_link
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.privacy.conftest import lab, share  # noqa: F401 (a fixture)
from tests.support import serving, wait_for


@pytest.fixture
def served(lab):  # noqa: F811
    with serving(lab.store.settings.home) as server:
        yield lab, server.url


def test_a_deletion_asks_with_what_would_go(page, served):
    people, url = served
    ada, asked, answers = people.script("ada"), [], []
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as file:
        file.writestr("cy.asc", asc([50, 250]))
        file.writestr("di.asc", asc([250, 50]))
    path = upload(ada, **{"keeper.csv": BOXES})
    ada.put(f"{path}/files", params={"name": "all.zip"}, content=packed.getvalue())
    job = ada.post(f"{path}/import", json={"corpus": "pilot"}).json()["id"]
    wait_for(lambda: ada.get(f"/api/v1/jobs/{job}").json()["status"] == "done", every=0.25)
    share(ada, "pilot")
    pin = {"address": "/corpora/pilot/readers", "table": "readers"}
    people.script("ben").post("/api/v1/pins", json=pin)

    def answer(dialog):
        asked.append(dialog.message)
        dialog.accept() if answers.pop(0) else dialog.dismiss()

    page.on("dialog", answer)
    page.goto(f"{url}/corpora/pilot")
    sign_in(page, "ada")
    answers[:] = [False]
    with page.expect_event("dialog"):
        page.get_by_role("button", name="Delete the corpus").click()
    expect(page.get_by_role("button", name="Delete the corpus")).to_be_enabled()
    assert asked[0].startswith("Delete pilot for good?") and "1 pin of ben's" in asked[0]

    page.goto(f"{url}/corpora/pilot/readers")
    answers[:] = [True, True]
    page.get_by_role("button", name="Delete cy").click()
    expect(page.get_by_role("button", name="Delete cy")).to_have_count(0)
    assert "1 pin of ben's" in asked[1] and "all.zip" in asked[2]
    files = ada.get("/api/v1/corpora/pilot").json()["imports"][0]["files"]
    assert [file["name"] for file in files] == ["keeper.csv"]


def test_a_participant_keeps_their_code_when_the_owner_leaves(page, served):
    people, url = served
    link = make_link(people.script("ada"))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(url + link["path"])
    expect(page.locator("#code")).to_be_hidden()
    page.click("#agree")
    expect(page.locator("#place")).to_have_text("Text 1 of 3.")
    expect(page.locator("#code")).to_be_visible()
    code = page.locator("#code").inner_text()
    with people.store.write() as session:
        members.change_standing(session, user_row(session, "ada"), None, disabled=True)
    page.refusals = 1
    page.reload()
    expect(page.get_by_text("This link is closed")).to_be_visible()
    expect(page.locator("#code")).to_have_text(code)

    page.goto(f"{url}/admin")
    sign_in(page, "root")
    page.get_by_label("New owner").select_option("root")
    page.get_by_role("button", name="Hand over").click()
    page.get_by_role("link", name="reviews").click()
    page.get_by_role("button", name="Reopen").wait_for()
    page.get_by_role("button", name="Reopen").click()
    expect(page.get_by_role("button", name="Reopen")).to_have_count(0)
    page.goto(url + link["path"])
    expect(page.locator("#agree")).to_be_visible()
    expect(page.locator("#code")).to_have_text(code)
