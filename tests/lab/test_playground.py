"""A member uses the playground during a colleague's run, on PostgreSQL, Redis and Celery."""

import shutil
from urllib.parse import urlencode

import httpx2
import numpy as np
import pytest
from playwright.sync_api import expect
from sqlalchemy import select, text, update

from gazelens.features.attribute.params import Attribute
from gazelens.store.accounts import credentials
from gazelens.store.accounts.allowed_models import allow_models
from gazelens.store.jobs import queue
from gazelens.store.schema import CorpusRow, JobRow, RequestRow
from tests import made_up, services
from tests.browser import conftest as browser_fixtures
from tests.browser.test_lab import sign_in
from tests.lab.conftest import People
from tests.lab.processes import Lab
from tests.lab.test_faults import row, under_way, values
from tests.support import add_corpus, wait_for

LONG = Attribute(corpus="reviews", model="models/tiny", method="lime", samples=1000)
ASKED = {"model": "models/tiny", "method": "gradient", "text": "the secret lighthouse is dull"}
# For this module alone: Playwright cannot be started twice, and tests/browser starts its own.
browser = pytest.fixture(scope="module")(browser_fixtures.browser.__wrapped__)
page = browser_fixtures.page


@pytest.fixture(scope="module")
def lab(tmp_path_factory, classifier):
    """The corpus is ada's, and private. Of its two models, the server allows one."""
    with services.Postgres() as postgres, services.Redis() as redis:
        lab = Lab(tmp_path_factory.mktemp("lab"), postgres, redis)
        for name in ("tiny", "barred"):
            shutil.copytree(classifier, lab.store.settings.models / name)
        add_corpus(lab.store, "reviews", made_up.reviews())
        lab.ids = People(lab.store).ids
        with lab.store.write() as session:
            allow_models(session, ["models/tiny"])
            session.execute(update(CorpusRow).values(owner_id=lab.ids["ada"]))
        try:
            lab.ordinary()
            yield lab
        finally:
            lab.close()


@pytest.fixture
def call(lab):
    """Calls the API as one of the lab's people."""
    with lab.store.write() as session:
        tokens = {
            name: credentials.issue(session, user_id, "token", "tests")[1]
            for name, user_id in lab.ids.items()
        }
    with httpx2.Client(base_url=f"{lab.web.url}/api/v1", trust_env=False, timeout=180) as http:

        def call(name, path, body=None):
            headers = {"authorization": f"Bearer {tokens[name]}"}
            return http.request("POST" if body else "GET", path, json=body, headers=headers)

        yield call


def is_held_up(lab):
    with lab.store.read() as session:
        return session.scalar(text("SELECT count(*) FROM pg_locks WHERE NOT granted"))


def open_as(page, lab, name, **query):
    page.goto(f"{lab.web.url}/playground?{urlencode(query)}")
    sign_in(page, name)
    expect(page.get_by_role("heading", name="Playground")).to_be_visible()


def test_a_member_is_answered_during_a_colleague_s_run(lab, call, page):
    def launch():
        return call("ada", "/jobs/attribute", LONG.model_dump(mode="json")).json()["id"]

    def scores_and_log(job_id):
        wait_for(lambda: row(lab, job_id).status not in queue.ACTIVE, every=0.25)
        assert row(lab, job_id).status == "done"
        log = call("ada", f"/jobs/{job_id}/log").json()
        return values(lab.store, job_id), [line["message"] for line in log]

    alone = launch()
    expected_scores, expected_log = scores_and_log(alone)
    open_as(page, lab, "ben", text="a film")
    words = page.locator("#panel-a [data-map=now] .word:not([data-value=''])")
    expect(words).to_have_text(["a", "film"])

    disturbed = launch()
    with under_way(lab, disturbed):
        wait_for(lambda: is_held_up(lab))
        page.get_by_label("Text", exact=True).fill(ASKED["text"])
        expect(page.locator("#panel-a").get_by_text("a running job's next batch")).to_be_visible()
    expect(words).to_have_text(ASKED["text"].split())
    assert row(lab, disturbed).status == "running"

    scores, log = scores_and_log(disturbed)
    np.testing.assert_array_equal(scores, expected_scores)
    assert log == expected_log
    idle = [word["value"] for word in call("ben", "/explain", ASKED).json()["words"]]
    shown = [float(word.get_attribute("data-value")) for word in words.all()]
    np.testing.assert_allclose(shown, idle, rtol=5e-3)  # the page gives three digits

    assert call("ben", "/jobs").json() == []
    assert {job["id"] for job in call("ada", "/jobs").json()} == {alone, disturbed}
    with lab.store.read() as session:
        assert set(session.scalars(select(JobRow.id))) == {alone, disturbed}
        assert session.scalars(select(RequestRow)).all() == []
    assert "secret" not in str(lab.process_log())


def test_a_viewer_and_a_model_that_is_not_allowed_are_refused(lab, call, page):
    reading = {"corpus": "reviews", "text": ASKED["text"]}
    barred = {"model": "models/barred"}
    for name, path, body, status, message in [
        ("vera", "/explain", ASKED, 403, "A viewer can only look"),
        ("vera", "/predict-reading", reading, 403, "A viewer can only look"),
        ("ben", "/explain", ASKED | barred, 403, "only these models: models/tiny"),
        ("ben", "/explain/model", barred, 403, "only these models: models/tiny"),
        ("ben", "/predict-reading", reading, 404, "private to its owner"),
    ]:
        answer = call(name, path, body)
        assert answer.status_code == status and message in answer.json()["detail"], (name, path)
    open_as(page, lab, "vera")
    expect(page.get_by_text("a viewer can only look and export")).to_be_visible()
    expect(page.get_by_label("Text", exact=True)).to_have_count(0)
