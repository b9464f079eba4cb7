import csv
import io
import re
from dataclasses import replace

import pytest

from gazelens.features.recording import routes as recording
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.trials import load_trials
from tests import made_up
from tests.features.writing.conftest import client_of
from tests.support import add_corpus

pytestmark = pytest.mark.both_databases
API = "/api/v1/corpora/reviews"
PARTICIPANT = "a-participant-s-secret"


def make_link(owner, corpus="reviews", **design):
    response = owner.post(
        f"/api/v1/corpora/{corpus}/links", json={"consent": "<i>I agree</i>", **design}
    )
    return {**response.json(), "secret": response.json()["path"].partition("=")[2]}


def submission(client, link, participant=PARTICIPANT, **changes):
    """Word 0 for 300 ms, a pass over word 1, word 2 for 250 ms, a pause, and word 0 again."""
    credentials = {"link": link["secret"], "participant": participant}
    text = client.post("/api/v1/record/next", json=credentials).json()["text"]
    path = [[0, 5, 5], [100, 35, 5], [300, 60, 5], [350, 110, 5], [600, None, None], [900, 9, 9]]
    edits = [[700, 0, 0, "a😀 dig"], [950, 4, 1, "o"]] if link["task"] else []
    boxes = [[50 * n, 0, 50 * n + 50, 20] for n in range(len(text["words"]))]
    recorded = {"item": text["item"], "end": 1000, "boxes": boxes, "path": path, "edits": edits}
    return {**credentials, "recording": recorded | changes}


def send(client, body):
    return client.post("/api/v1/record/recordings", json=body)


def table(site, name):
    content = site.get(f"{API}/export?table={name}").content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(content)))


@pytest.fixture
def site(store):
    return client_of(store)


def test_a_recording_is_an_ordinary_trial_that_is_marked_and_kept_apart(site):
    link = make_link(site, task="Sum up.")
    page = site.get(link["path"]).text
    assert "&lt;i&gt;I agree" in page and "/jobs" not in page
    body = submission(site, link)
    assert [send(site, body).status_code for _ in range(2)] == [201, 201]
    stays = [row for row in table(site, "fixations") if row["pointer_data"] == "TRUE"]
    rows = [(row["onset"], row["duration"], row["word_index"], row["x"]) for row in stays]
    assert rows == [
        ("0.0", "300.0", "0", "25.0"),
        ("350.0", "250.0", "2", "110.0"),
        ("900.0", "100.0", "0", "9.0"),
    ]
    marked = {row["source"] for row in table(site, "words") if row["pointer_data"] == "TRUE"}
    assert marked and all(source.endswith("condition=pointer") for source in marked)
    steps = site.get(f"{API}/steps").json()
    assert steps["facts"]["output"] == "a😀 dog"
    assert [word["last_key"] for word in steps["tables"]["words"]] == [700, 950]
    for page in ("/", *(f"/corpora/reviews/{name}" for name in ("", "steps", "writers", "trials"))):
        assert "pointer data" in site.get(page.rstrip("/") or "/").text, page
    for view in ("overview", "macro"):
        assert (
            "pointer data"
            in site.get(f"{API}/{view}?condition=pointer").json()["facts"]["reference"]
        )
        assert "pointer data" not in site.get(f"{API}/{view}").json()["facts"]["reference"]
    assert site.get(f"{API}/writers").json()["tables"]["total"][0]["pointer_data"]
    assert site.get(f"{API}/micro").status_code == 200


def test_a_participant_gets_their_texts_once_and_can_be_deleted(site, store):
    link = make_link(site, texts=2)
    for _ in range(2):
        body = submission(site, link)
        assert send(site, body).status_code == 201
    end = site.post(
        "/api/v1/record/next", json={"link": body["link"], "participant": PARTICIPANT}
    ).json()
    assert (end["text"], end["done"]) == (None, 2)
    done = {trial["item"] for trial in site.get(f"{API}/trials?condition=pointer").json()["trials"]}
    body["recording"]["item"] = min({f"r{n}" for n in range(8)} - done)
    assert send(site, body).status_code == 404
    counts = site.get(API).json()["imports"][-1]["counts"]
    assert (counts["readers"], counts["trials"], counts["items"]) == (1, 2, 2)
    assert len(list(store.settings.originals.glob("*/*"))) == 2
    assert site.delete(f"{API}/readers", params={"reader": end["code"]}).is_success
    assert not list(store.settings.originals.glob("*/*"))


@pytest.mark.parametrize(
    "changes",
    [
        {"boxes": [[0, 0, 1, 1]]},
        {"path": []},
        {"path": [[500, 5, 5], [100, 5, 5]]},
        {"edits": [[10, 3, 0, "a"]]},
        {"edits": [[10, 0, 0, "\0"]]},
        {"item": "no such text"},
    ],
)
def test_a_broken_recording_stores_nothing(site, changes):
    link, before = make_link(site, task="Sum up."), site.get(API).json()
    assert send(site, submission(site, link, **changes)).status_code in (400, 404, 422)
    assert site.get(API).json() == before


def test_a_link_closes_when_it_is_full_or_revoked(site):
    link = make_link(site, max_recordings=1)
    first, second = (submission(site, link, f"{PARTICIPANT}-{n}") for n in range(2))
    assert [send(site, body).status_code for body in (first, second)] == [201, 403]
    assert site.delete(f"/api/v1/corpora/story/links/{link['id']}").status_code == 404
    site.delete(f"{API}/links/{link['id']}")
    assert send(site, first).status_code == site.get(link["path"]).status_code == 404
    assert site.get(f"{API}/links").json()[0]["recordings"] == 1


def test_requests_are_limited_whether_their_link_is_right_or_not(store, monkeypatch):
    monkeypatch.setattr(recording, "PER_ADDRESS", 3)
    site = client_of(store)
    paths = ["/record?link=guess"] * 2 + [make_link(site)["path"]] * 2
    assert [site.get(path).status_code for path in paths] == [404, 404, 200, 429]
    assert site.get("/corpora/reviews/record").status_code == 200


@pytest.mark.parametrize("condition", ["", "reading"])
def test_a_recording_changes_no_number_of_the_eye_tracking(empty_store, condition):
    eyes = made_up.reviews()
    eyes.trials = [replace(trial, condition=condition) for trial in eyes.trials]
    add_corpus(empty_store, "reviews", eyes)
    site = client_of(empty_store)

    def numbers():
        views = [site.get(f"{API}/{view}").json() for view in ("overview", "macro", "readers")]
        words = site.get(f"{API}/export?source=gaze:total_time").text.splitlines()
        return [view["finding"] for view in views], [row.split(",")[:6] for row in words]

    before = numbers()
    assert send(site, submission(site, make_link(site, task="Sum up."))).status_code == 201
    assert numbers() == before
    for view in ("overview", "macro", "micro"):
        header, row = site.get(f"{API}/{view}/scores.csv?condition=pointer").text.split("\r\n")[:2]
        assert header.endswith("pointer_data") and row.endswith("TRUE")


def test_an_interest_period_is_for_the_tracker_s_trials_only(store, site):
    with store.write() as session:
        corpus_row(session, "reviews").recipe = {"period_start": "GO", "period_end": "STOP"}
    assert send(site, submission(site, make_link(site))).status_code == 201
    with store.read() as session:
        trials = load_trials(session, corpus_row(session, "reviews").id)
        (recorded,) = [trial for trial in trials if trial.condition == "pointer"]
    assert recorded.measures["total_time"][[0, 2]].tolist() == [400, 250]


def test_the_participant_s_page_loads_its_script_whether_the_link_is_open_or_not(site):
    for path in (make_link(site)["path"], "/record?link=unknown"):
        (script,) = re.findall(r'<script type="module" src="([^"]+)"', site.get(path).text)
        assert site.get(script).status_code == 200, script
