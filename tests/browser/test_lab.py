import shutil

import pytest
from playwright.sync_api import expect

from gazelens.settings import Settings
from gazelens.store.database import Store
from tests.importing.conftest import BOXES, asc
from tests.lab.conftest import PASSWORD, People
from tests.support import serving


@pytest.fixture(scope="module")
def lab(tmp_path_factory, classifier):
    store = Store(Settings(home=tmp_path_factory.mktemp("lab") / "home"))
    People(store)
    store.engine.dispose()
    shutil.copytree(classifier, store.settings.models / "tiny")
    with serving(store.settings.home) as server:
        yield server


def sign_in(page, name, password=PASSWORD):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def switch_to(page, name):
    page.get_by_role("link", name="Your account").click()
    page.get_by_role("button", name="Sign out").click()
    sign_in(page, name)
    expect(page.get_by_role("link", name=f"Your account, {name}")).to_be_visible()


def test_a_member_uploads_runs_and_shares_and_a_viewer_only_looks(page, lab):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{lab.url}/upload")
    page.refusals = 1
    sign_in(page, "ada", "not her password")
    expect(page.get_by_role("alert")).to_contain_text("is wrong")
    sign_in(page, "ada")
    files = {"pilot.asc": asc([50, 250]), "keeper.csv": BOXES}
    page.locator("input[type=file]").first.set_input_files(
        [{"name": n, "mimeType": "text/plain", "buffer": c.encode()} for n, c in files.items()]
    )
    page.get_by_label("Language code").fill("en")
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Import").click()
    page.get_by_role("link", name="Run a model on it").wait_for()
    page.goto(f"{lab.url}/jobs")
    expect(page.locator(".worker")).to_contain_text("cpu: ")

    switch_to(page, "vera")
    expect(page.get_by_text("Nobody has shared a corpus")).to_be_visible()
    switch_to(page, "ada")
    page.locator(".card h3 a").click()
    page.get_by_role("link", name="Data and export").click()
    page.get_by_role("button", name="Share with the lab").click()
    expect(page.get_by_role("button", name="Make it private")).to_be_visible()

    switch_to(page, "vera")
    page.locator(".card h3 a").click()
    page.get_by_role("link", name="Data and export").click()
    expect(page.locator("h1")).to_contain_text("shared by ada")
    expect(page.locator("main").get_by_role("button")).to_have_text(["Download"])
    expect(page.get_by_role("link", name="Run a model")).to_have_count(0)


def test_a_token_is_shown_once_and_an_admin_restricts_models(page, lab):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{lab.url}/account")
    sign_in(page, "root")
    page.get_by_label("What it is for").fill("<b>R</b> script")
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_role("cell", name="<b>R</b> script", exact=True)).to_be_visible()
    headers = {"authorization": f"Bearer {page.locator('.secret').inner_text()}"}

    page.get_by_role("link", name="Admin").click()
    page.get_by_label("Allowed models").fill("models/*")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Only models that match this line")).to_be_visible()
    allowed = lab.http.get("/api/v1/admin/allowed-models", headers=headers)
    assert allowed.json() == {"lines": "models/*"}

    page.get_by_role("link", name="Your account").click()
    expect(page.locator(".secret")).to_be_hidden()
    page.get_by_role("button", name="Revoke").click()
    expect(page.get_by_role("table")).to_have_count(0)
    assert lab.http.get("/api/v1/account", headers=headers).status_code == 401
