import html
import json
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


def commands(client):
    found = re.search('id="commands">(.*)</pre>', client.get("/report").text, re.DOTALL)
    return html.unescape(found[1]).split("\n")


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
    ours = [web.get("/api/v1/corpora/my%20study/overview/scores.csv?condition=a").text]
    assert cli(empty_store, "run", "process", "--corpus", "my study")[0] == 0
    pin(web, address="/corpora/my%20study/overview?condition=a", table="scores")
    ours.append(web.get("/api/v1/corpora/my%20study/overview/scores.csv?condition=a").text)
    again = Store(Settings(home=tmp_path / "again"))
    other, theirs, job = TestClient(create_app(again), base_url="http://localhost"), [], ""
    for line in commands(web):
        wrapped = re.fullmatch(r"job1=\$\((.*) \| jq -r .id\)", line)
        words = shlex.split((wrapped[1] if wrapped else line).replace("${job1}", job), True)
        if words[:1] == ["curl"]:
            theirs.append(other.get(words[-1].removeprefix("http://127.0.0.1:8765")).text)
        elif words:
            code, output, _ = cli(again, *words[1:])
            assert code == 0
            job = json.loads(output)["id"] if wrapped else job
    ours, theirs = ([re.sub("run:[0-9a-f]+", "", t) for t in own] for own in (ours, theirs))
    assert "LIME" in ours[0] and ours[0] != ours[1] and ours == theirs
    page = web.get("/report").text
    assert "For pin 1: The gaze is" in page and "For pin 2: The gaze is" in page
    again.engine.dispose()


def test_a_pin_of_an_outdated_job_does_not_describe_todays_recipe(client, filled):
    run = client.get("/api/v1/corpora/reviews").json()["runs"][0]["id"]
    run_job(filled, Process(corpus="reviews", min_duration=170))
    pin(client, address=f"/jobs/{run}", table="predictions")
    page = client.get("/report").text
    assert "cannot be stated" in page and not re.search(r"170 ms|--min-duration", page)


def test_an_imported_map_is_found_by_its_title_and_was_not_pooled(cli, client, filled, tmp_path):
    rows = "".join(f"r{text},{word},{word % 3}\n" for text in range(8) for word in range(5))
    (tmp_path / "mine.csv").write_text(f"text_id,word_index,value\n{rows}")
    assert cli(filled, "import", tmp_path / "mine.csv", "--corpus", "reviews")[0] == 0
    jobs = json.loads(cli(filled, "jobs", "--json")[1])["jobs"]
    [run] = (job["id"] for job in jobs if job["title"] == "mine on reviews")
    pin(client, address=f"/corpora/reviews/text?item=r0&run=run:{run}", picture=SVG)
    assert "attributions were summed" not in client.get("/report").text
    pin(client, address=f"/corpora/reviews/overview?run=run:{run}", table="scores")
    script = "\n".join(commands(client))
    assert 'select(.title == "mine on reviews")' in script and run not in script


def test_later_commands_get_the_new_ids_of_earlier_jobs():
    one, two = "0123456789abcdef", "fedcba9876543210"
    steps = [
        (["train"], one),
        (["attribute", f"models/m-{one[:8]}-seed1", "$HOME"], two),
        (["curl", f"http://x/?a=1&run=run:{two}"], ""),
    ]
    own = [{"words": words, "job": job, "remark": "", "pick": ".id"} for words, job in steps]
    assert script([own, own]).split("\n") == [
        "# curl needs `gazelens serve --no-demo` running.",
        "job1=$(train --json | jq -r .id)",
        "job2=$(attribute models/m-${job1:0:8}-seed1 '$HOME' --json | jq -r .id)",
        "curl -o pin-1.csv 'http://x/?a=1&run=run:'${job2}",
        "curl -o pin-2.csv 'http://x/?a=1&run=run:'${job2}",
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


def test_means_by_metric_are_printed_side_by_side():
    rows = [
        {"title": title, "metric": metric, "mean": mean, "low": 0.0, "high": 1.0, "texts": texts}
        for title, metric, mean, texts in (
            ("a", "sd", 0.1, 8),
            ("a", "js", 0.2, 8),
            ("b", "sd", 0.3, 8),
            ("b", "js", 0.4, 7),
        )
    ]
    printed = for_print(rows)
    assert printed.headings == ["", "sd [95%]", "js [95%]", "js texts"]
    assert printed.rows[1] == ["b", "0.300 [0.000, 1.000]", "0.400 [0.000, 1.000]", "7"]
    assert printed.notes == ["sd texts: 8"] and len(for_print(rows[:3]).rows) == 3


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
