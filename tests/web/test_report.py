import html
import re
import shlex
import shutil

import pytest
from fastapi.testclient import TestClient

from gazelens.jobs.kinds.process import Process
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.views.printing import for_print
from gazelens.web.app import create_app
from gazelens.web.latex import latex_table
from gazelens.web.report.commands import script
from tests.importing.conftest import BOXES, asc
from tests.support import run_job

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
OVERVIEW = {"address": "/corpora/reviews/overview?gaze=gaze:total_time", "table": "scores"}


def pin(client, **body):
    answer = client.post("/api/v1/pins", json=body)
    assert answer.status_code == 201, answer.text
    return answer.json()["id"]


@pytest.mark.both_databases
def test_a_report_keeps_what_was_pinned_and_says_how_it_was_made(client, filled):
    first = pin(client, **OVERVIEW, picture=SVG, caption="<b>Mine</b>")
    pin(client, address="/corpora/reviews/ablation", table="areas")
    view = client.get("/api/v1" + OVERVIEW["address"]).json()
    report = client.get("/api/v1/report", params={"title": "<i>Draft"}).text
    assert not re.search("<script|<link|<b>Mine|<i>Draft|(src|href)=.(?!data:)", report)
    text = html.unescape(report)
    row = view["tables"]["scores"][0]
    assert view["finding"] in text and "(simulated)" in text
    assert f"{row['mean']:.3f} [{row['low']:.3f}, ".replace("-", "−") in text
    assert text.count("24 trials of 3 readers on 8 items") == 1
    for expected in (
        "mean total reading time",
        "baseline: pad",
        "Axiomatic",
        "gazelens run ablation",
    ):
        assert expected in text
    assert "pin" not in {job["kind"] for job in client.get("/api/v1/jobs").json()}

    run_job(filled, Process(corpus="reviews", min_duration=170))
    later = html.unescape(client.get("/report").text)
    assert view["finding"] in later and "The corpus has changed" in later
    stale = client.post("/api/v1/pins", json=OVERVIEW | {"finding": view["finding"]})
    assert "out of date" in stale.json()["detail"]
    assert client.delete(f"/api/v1/pins/{first}").status_code == 200
    assert [each["title"] for each in client.get("/api/v1/pins").json()] == ["Reviews: Ablation"]
    client.delete("/api/v1/corpora/reviews")
    assert "Nothing is pinned" in client.get("/report").text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"picture": "<html/>"}, "no SVG"),
        ({"table": None}, "a picture or a table"),
        ({"table": "none"}, "no table 'none'"),
        ({"address": "/models"}, "have figures to pin"),
        ({"address": "//elsewhere/jobs/1"}, "address"),
        ({"address": "/corpora/reviews/overview?metric=x"}, "metric"),
    ],
)
def test_what_cannot_be_pinned_is_refused(client, changes, message):
    assert message in client.post("/api/v1/pins", json=OVERVIEW | changes).json()["detail"]


def test_the_commands_give_the_same_numbers_in_an_empty_folder(
    cli, empty_store, classifier, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ana's.asc").write_text(asc([50, 250, 250, 450, 150], [150, 350, 350]))
    (tmp_path / "keeper.csv").write_text(BOXES)
    model = shutil.copytree(classifier, tmp_path / "my model")
    for arguments in (
        ["import", "ana's.asc", "--areas", "keeper.csv", "--condition-from", "frame"],
        ["run", "process", "--min-duration", "110"],
        [
            "run",
            "attribute",
            "--model",
            model,
            "--method",
            "lime",
            "--samples",
            "20",
            "--seed",
            "3",
        ],
    ):
        assert cli(empty_store, *arguments, "--corpus", "my study")[0] == 0
    web = TestClient(create_app(empty_store), base_url="http://localhost")
    pin(web, address="/corpora/my%20study/overview?condition=a", table="scores")
    commands = re.search('id="commands">(.*)</pre>', web.get("/report").text, re.DOTALL)[1]
    *making, fetching = filter(
        None, (shlex.split(c, True) for c in html.unescape(commands).split("\n"))
    )
    again = Store(Settings(home=tmp_path / "again"))
    assert [cli(again, *words[1:])[0] for words in making] == [0, 0, 0]
    path = fetching[-1].removeprefix("http://127.0.0.1:8765")
    other = TestClient(create_app(again), base_url="http://localhost")
    ours, theirs = (re.sub("run:[0-9a-f]+", "", each.get(path).text) for each in (web, other))
    assert "LIME" in ours and ours == theirs
    again.engine.dispose()


def test_later_commands_get_the_new_ids_of_earlier_jobs():
    one, two = "0123456789abcdef", "fedcba9876543210"
    steps = [
        (3, ["curl", f"http://x/?a=1&run=run:{two}"], ""),
        (2, ["train"], one),
        (2, ["attribute", f"models/m-{one[:8]}-seed1", "$HOME"], two),
    ]
    assert script([(n, {"words": w, "job": job, "remark": ""}) for n, w, job in steps]).split(
        "\n"
    ) == [
        "job1=$(train --json | jq -r .id)",
        "job2=$(attribute models/m-${job1:0:8}-seed1 '$HOME' --json | jq -r .id)",
        "# With `gazelens serve --no-demo` running:",
        "curl 'http://x/?a=1&run=run:'${job2}",
    ]


def test_a_printed_table_joins_intervals_and_escapes_text():
    rows = [
        {"source": "run:1", "title": "[a] 5% \\input{x}", "mean": -0.25, "low": -0.5, "high": 0.0},
        {"source": "run:2", "title": "b_c", "mean": None, "low": None, "high": None},
    ]
    printed = for_print(
        [row | {"texts": 8, "p": p} for row, p in zip(rows, (1e-5, 0.04), strict=True)]
    )
    assert (printed.headings, printed.notes) == (["", "mean [95%]", "p"], ["texts: 8"])
    assert printed.rows[0][1:] == ["−0.250 [−0.500, 0.000]", "< 0.001"]
    latex = latex_table(printed, "R&D.")
    assert r"{[}a{]} 5\% \textbackslash{}input\{x\} & $-$0.250" in latex
    assert r"b\_c &  & 0.040 \\" in latex and r"\caption{R\&D. In all rows, texts: 8.}" in latex


def test_views_and_results_have_latex_twins(client):
    assert "scores.tex?metric=sd" in client.get("/corpora/reviews/overview?metric=sd").text
    assert "Word length &" in client.get("/api/v1/corpora/reviews/overview/scores.tex").text
    run = client.get("/api/v1/corpora/reviews").json()["runs"][0]["id"]
    assert r"\toprule" in client.get(f"/api/v1/results/{run}/predictions.tex").text


def test_a_form_learns_before_the_launch_why_a_job_cannot_run(client):
    def problem(kind, **parameters):
        plan = {"kind": kind, "parameters": {"corpus": "reviews", **parameters}}
        return client.post("/api/v1/preflight", json=plan).json()["problem"]

    assert "no labels of misread words" in problem("misreadings")
    assert problem("tag") is None and problem("simulate") is None
    assert "Predict misreadings" in client.get("/corpora/reviews/train").text
