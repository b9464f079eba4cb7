"""Walks the application's own list of routes, so that a new one is covered without being named."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts

from gazelens.attribution.models.hub import TRAINING_KEY
from gazelens.registry import job_kinds, view_kinds
from gazelens.store.schema import Base
from tests.features.recording.test_recording import make_link, send, submission
from tests.features.upload.test_upload import upload
from tests.importing.conftest import BOXES, asc
from tests.support import drain

pytestmark = pytest.mark.both_databases
OPEN = {"GET /healthz", "GET /sign-in", "POST /api/v1/sign-in", "GET /static/plotly.min.js"}
# These need a recording link's secret in place of a sign-in.
OPEN |= {"GET /record", "POST /api/v1/record/next", "POST /api/v1/record/recordings"}
# These change something, but nothing that is ada's.
NOBODYS = {"POST /api/v1/catalogue/{name}", "POST /api/v1/uploads", "POST /api/v1/sign-in"}
NOTE = {"family": "CNN on secrets", "seed": 1, "task": "classification", "preset": "quick"}
NOTE |= {"metric": "accuracy", "baseline_name": "", "beats_baseline": True, "exact_match": None}
NOTE |= dict.fromkeys(("score", "score_low", "score_high", "baseline", "removed"), 0)
PIN = {"address": "/corpora/reviews/overview", "table": "scores"}
FILES = {"secret-reader.asc": asc([50, 250]), "keeper.csv": BOXES}


class Walk:
    """Fills each route in with ada's private things."""

    def __init__(self, people):
        self.people, self.ada = people, people.script("ada")
        ada, api = self.ada, "/api/v1/corpora/reviews"
        imported = ada.post(f"{upload(ada, **FILES)}/import", json={"corpus": "pilot"}).json()["id"]
        drain(people.store)
        run = ada.get(api).json()["runs"][0]["id"]
        ranked = {"corpus": "reviews", "criterion": ["random"]}
        self.pairs = ada.post("/api/v1/jobs/preference-pairs", json=ranked).json()["id"]
        drain(people.store)
        waiting = ada.post("/api/v1/jobs/tag", json={"corpus": "reviews"}).json()["id"]
        (trained := people.store.settings.models / "adas-own").mkdir()
        note = {"job": run, "owner": None, "corpus": "reviews", **NOTE}
        (trained / "config.json").write_text(json.dumps({TRAINING_KEY: note}))
        link = make_link(ada, task="Sum up.", texts=8)
        body = submission(people.stranger(), link)
        assert send(people.stranger(), body).status_code == 201
        self.link, self.item = link["secret"], body["recording"]["item"]
        self.values = {
            "link_id": link["id"],
            "pin_id": ada.post("/api/v1/pins", json=PIN).json()["id"],
            "view": "overview",
            "name": "reviews",
            "import_id": imported,
            "kept_as": "0",
            "run_id": run,
            "result_id": run,
            "job_id": waiting,
            "trial_id": ada.get(f"{api}/trials").json()["trials"][0]["id"],
            "index": "0",
            "upload_id": upload(ada, **FILES).rsplit("/", 1)[1],
            "file_id": "0",
            "token_id": ada.get("/api/v1/account").json()["tokens"][0]["id"],
            "kind": "attribute",
            "table": "summary",
            "model": "adas-own",
        }
        self.secrets = [
            '"reviews',
            "/reviews",
            "on reviews",
            "Reviews",
            "pilot",
            "CNN on secrets",
            "secret-reader",
            "gardeners",
            run,
        ]

    def routes(self):
        for route in iter_route_contexts(self.people.app.routes):
            for method in sorted((route.methods or set()) - {"HEAD"}):
                yield f"{method} {route.path}"

    def ask(self, client, route):
        method, path = route.split()
        values, query = dict(self.values), {"item": self.item, "reader": "ana", "corpus": "reviews"}
        if "/imports/" in path:
            values["name"] = "pilot"
        if path.endswith("/control"):
            values["job_id"] = values["run_id"]
        if "/preference-pairs/" in path:
            values["result_id"] = self.pairs
        if "/{view}/" in path:
            values["table"] = "scores"
        if "/readers/" in path:
            values["name"], query = "pilot", {"reader": "secret-reader"}
        if "/catalogue/" in path:
            values["name"] = "etsa2"
        if path == "/record" and client is self.ada:
            query = {"link": self.link}
        if "/uploads/" in path:
            query = {"name": "more.csv"}
        if view := next((view for view in view_kinds() if f"/{view}/{{table}}" in path), None):
            tables = self.ada.get(f"/api/v1/corpora/reviews/{view}", params=query).json()["tables"]
            values["table"] = next(iter(tables))
        body = {
            **{kind: {"corpus": "reviews"} for kind in job_kinds()},
            "attribute": {"corpus": "reviews", "model": "models/tiny"},
            "ablation": {"corpus": "reviews", "model": "models/tiny"},
            "macro-ablation": {"corpus": "reviews", "model": "models/tiny"},
            "micro-ablation": {"corpus": "reviews", "model": "models/tiny"},
            "segment": {"corpus": "reviews", "by": "punctuation"},
            "pins": PIN,
            "preflight": {
                "kind": "process",
                "parameters": {"corpus": "reviews", "period_start": "x"},
            },
            "links": {"consent": "Yes."},
            "check": {"corpus": "reviews", "model": "models/tiny"},
            "train": {"corpus": "reviews", "data": ["sst"]},
            "study": {"corpus": ["reviews"], "model": ["models/tiny"]},
            "estimate": {"corpus": ["reviews"], "model": ["models/tiny"]},
            "language-transfer": {"corpus": "reviews", "other": "story"},
            "simulate": {"corpus": "reviews", "model": "models/adas-own"},
            "misreading-risk": {"corpus": "reviews", "model": "models/adas-own"},
            "preference-pairs": {"corpus": "reviews", "criterion": ["random"]},
            "preference-tuning": {"corpus": "reviews", "criterion": ["random"]},
            "preference-prompt": {"tuned": "models/adas-own", "prompt": "The"},
            "import": {"corpus": "taken over"},
            "sharing": {"shared": True},
            "regions": {"lines": ""},
            "allowed-models": {"lines": "none"},
            "{trial_id}": {"excluded": True},
            "{index}": {"discard": True},
        }.get(path.rsplit("/", 1)[1], {})
        sent = None if method == "GET" else body
        return client.request(method, path.format(**values), params=query, json=sent)

    def stored(self):
        with self.people.store.read() as session:
            tables = [table for table in Base.metadata.sorted_tables if table.name != "summaries"]
            rows = {
                table.name: sorted(map(repr, session.execute(table.select()))) for table in tables
            }
        settings = self.people.store.settings
        return rows, sorted([*settings.uploads.rglob("*"), *settings.models.rglob("*")])


@pytest.fixture
def walk(people):
    return Walk(people)


def test_the_walk_reaches_what_the_owner_can_see(walk):
    """Or else its refusals below would prove nothing."""
    routes = list(walk.routes())
    assert len(routes) > 80
    for route in routes:
        if route.startswith("GET") and "admin" not in route and route != "GET /sign-in":
            assert walk.ask(walk.ada, route).status_code == 200, route
    mounts = [
        route.path for route in iter_route_contexts(walk.people.app.routes) if not route.methods
    ]
    assert mounts == ["/static"]


def test_a_stranger_gets_nothing_but_the_sign_in_page(walk):
    before = walk.stored()
    for headers in ({}, {"authorization": "Bearer guess"}, {"cookie": "gazelens_session=guess"}):
        stranger, let_in = walk.people.stranger(headers=headers), set()
        for route in walk.routes():
            answer = walk.ask(stranger, route)
            to_sign_in = answer.headers.get("location", "").startswith("/sign-in?then=")
            if answer.status_code != 401 and not to_sign_in:
                let_in.add(route)
        assert let_in == OPEN
    assert walk.stored() == before


@pytest.mark.parametrize("name", ["ben", "vera", "root"])
def test_nobody_else_sees_or_changes_what_is_private(walk, name):
    client = walk.people.script(name)
    before = walk.stored()
    for route in set(walk.routes()) - NOBODYS - OPEN:
        if name == "root" and re.match("(PUT|POST) /api/v1/admin", route):
            continue
        answer = walk.ask(client, route)
        if "{" in route and route != "GET /launch/{kind}":
            assert answer.status_code in (403, 404), route
        if answer.status_code < 400:
            assert [secret for secret in walk.secrets if secret in answer.text] == [], route
    assert walk.stored() == before


@pytest.mark.parametrize("name", ["ben", "vera"])
def test_what_is_shared_can_be_read_but_not_changed(walk, name):
    for corpus in ("reviews", "pilot"):
        walk.ada.put(f"/api/v1/corpora/{corpus}/sharing", json={"shared": True})
    client = walk.people.script(name)
    kinds = {*job_kinds(), "{job_id}/control"} - {"process"}
    deriving = {f"POST /api/v1/jobs/{kind}" for kind in kinds}
    deriving.add("POST /api/v1/pins")
    before = walk.stored()
    for route in set(walk.routes()) - NOBODYS - OPEN - (deriving if name == "ben" else set()):
        answer = walk.ask(client, route)
        if route.endswith("/deletion"):  # it tells what others have made
            assert answer.status_code == 403, route
        elif re.match("GET (/api/v1)?/(corpora|jobs|results|preference-pairs)", route):
            assert answer.status_code == 200 and walk.link not in answer.text, route
        elif "admin" in route or re.match("(?!GET).*/(corpora|jobs)/|DELETE .*/models/", route):
            assert answer.status_code == 403, route
    assert walk.stored() == before


def test_a_browser_changes_nothing_without_its_csrf_token(walk):
    browser, other = walk.people.browser("ada"), walk.people.browser("ada")
    before = walk.stored()
    for token in ("", other.headers["x-csrf-token"]):
        browser.headers["x-csrf-token"] = token
        for route in set(walk.routes()) - OPEN:
            if not route.startswith("GET"):
                assert walk.ask(browser, route).status_code == 403, route
    assert walk.stored() == before
