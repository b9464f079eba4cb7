"""What happens to links, corpora and the server when someone leaves."""

import pytest

from tests.features.recording.test_recording import make_link
from tests.privacy.conftest import add_model, share

pytestmark = pytest.mark.both_databases


def collects(lab, link):
    who = {"link": link["secret"], "participant": "a-participant-s-secret"}
    return lab.stranger().post("/api/v1/record/next", json=who).status_code == 200


@pytest.mark.parametrize("change", [["--disable"], ["--role", "viewer"]])
def test_a_leavers_links_stop_collecting(lab, cli, change):
    ada, root = lab.script("ada"), lab.script("root")
    share(ada)
    links = [make_link(ada), make_link(ada, "story"), make_link(root)]
    assert all(collects(lab, link) for link in links)
    code, out, _ = cli(lab.store, "user", "change", "ada", *change)
    assert code == 0 and ("pauses 3 recording links" in out) == (change == ["--disable"])
    cli(lab.store, "user", "change", "ada", "--enable", "--role", "member")
    assert not any(collects(lab, link) for link in links)
    lab.script("ada").post(f"/api/v1/corpora/reviews/links/{links[0]['id']}/reopen")
    assert [collects(lab, link) for link in links] == [True, False, False]


def test_a_link_stops_when_its_maker_loses_the_corpus(lab, cli):
    share(ada := lab.script("ada"))
    hers, admins = make_link(ada), make_link(lab.script("root"))
    share(ada, shared=False)
    assert (collects(lab, hers), collects(lab, admins)) == (True, False)
    cli(lab.store, "corpus", "access", "reviews", "--owner", "ben")
    assert not collects(lab, hers)


def test_an_admin_lists_and_revokes_links_without_getting_in(lab, cli):
    root, link = lab.script("root"), make_link(lab.script("ada"))
    (row,) = root.get("/api/v1/admin/links").json()
    assert (row["corpus"], row["owner"], row["state"]) == (None, "ada", "open")
    page = root.get("/admin").text
    assert "a private corpus" in page and "reviews" not in page and link["secret"] not in page
    root.post(f"/api/v1/admin/links/{link['id']}/revoke")
    assert not collects(lab, link)
    reopened = lab.script("ada").post(f"/api/v1/corpora/reviews/links/{link['id']}/reopen")
    assert "revoked for good" in reopened.text
    other = make_link(lab.script("ada"))
    _, out, _ = cli(lab.store, "links", "--revoke", other["id"], "--yes")
    assert "1 recording link of ada's" in out and not collects(lab, other)


def test_an_admin_hands_over_only_what_a_disabled_account_owns(lab, cli):
    ada, ben, root = (lab.script(name) for name in ("ada", "ben", "root"))
    link, models = make_link(ada), [add_model(lab, "ada", name) for name in ("reviews", "story")]
    ada.delete("/api/v1/corpora/story")  # which leaves that model without a job
    route = "/api/v1/admin/leavers/ada/hand-over"
    assert root.get("/api/v1/admin/leavers").json() == []
    assert root.post(route, json={"to": "root"}).status_code == 403
    assert (
        "1 corpus (reviews), 2 trained models and 1 recording link"
        in cli(lab.store, "user", "owns", "ada")[1]
    )
    cli(lab.store, "user", "change", "ada", "--disable")
    assert root.get("/api/v1/admin/leavers").json() == [
        {"name": "ada", "corpora": [{"name": "reviews", "shared": False}], "models": 2, "links": 1}
    ]
    for unfit in ("ada", "vera"):
        assert root.post(route, json={"to": unfit}).status_code == 400
    assert root.post(route, json={"to": "ben"}).status_code == 200
    assert root.get("/api/v1/admin/leavers").json() == root.get("/api/v1/corpora").json() == []
    assert {model["name"] for model in ben.get("/api/v1/models").json() if model["may_delete"]} == {
        *models
    }
    assert not collects(lab, link)
    ben.post(f"/api/v1/corpora/reviews/links/{link['id']}/reopen")
    assert collects(lab, link)


def test_an_admin_cannot_lock_themselves_out(lab, cli):
    root = lab.script("root")
    share(lab.script("ada"))
    assert "Make it private" not in root.get("/corpora/reviews").text
    assert "Make it private" in lab.script("ada").get("/corpora/reviews").text
    assert "you would lose sight" in share(root, shared=False).text
    assert root.get("/api/v1/corpora/reviews").json()["shared"]
    cli(lab.store, "user", "change", "ben", "--disable")
    assert "ben is disabled" in cli(lab.store, "corpus", "access", "story", "--owner", "ben")[2]


@pytest.mark.parametrize("change", [["--disable"], ["--role", "member"]])
def test_the_last_admin_stays(lab, cli, change):
    cli(lab.store, "user", "change", "ben", "--role", "admin", "--disable")
    code, _, error = cli(lab.store, "user", "change", "root", *change)
    assert code == 1 and "root is the last admin" in error
    assert lab.script("root").get("/admin").status_code == 200
    cli(lab.store, "user", "change", "ben", "--enable")
    assert cli(lab.store, "user", "change", "root", *change)[0] == 0
