"""The default names of runs: short, distinct, and without a prompt's text."""

import re
from itertools import count

from gazelens.saliency.runs import name_runs
from gazelens.store.schema import RunRow

SST = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
PROMPT = "{text} Question: {question} Answer:"
_ids = count(1)


def run(method="gradient", model="m", options=None, name=None, **provenance):
    return RunRow(
        id=f"{next(_ids):06x}0000000000",
        model=model,
        method=method,
        options={"method": method, **(options or {})},
        provenance={"task": "classification", "revision": "1", **provenance},
        name=name,
    )


def titles(*rows):
    return [run.title for run in name_runs(rows)]


def test_a_name_has_only_what_tells_the_run_from_others():
    decision = {"query": "decision"}
    heads = run("attention-heads", options=decision, prompt=PROMPT, layers=30, heads=9)
    assert titles(heads, run()) == ["Attention by head", "Gradient"]
    by_all = run("attention-heads", prompt=PROMPT, layers=30, heads=9)
    assert titles(heads, by_all) == ["Attention by head, query decision", "Attention by head"]
    assert titles(run(), run(revision="sha256:2"))[1] == "Gradient, revision 2"
    settings = name_runs([heads])[0].settings
    assert PROMPT in settings and "query decision" in settings and "Model: m," in settings


def test_a_prompt_keeps_its_code_whatever_other_runs_come_and_go():
    first, second, third = (run(prompt=f"{PROMPT} {number}") for number in range(3))
    assert titles(run(), first) == ["Gradient", "Gradient, own prompt"]
    all_three = titles(first, second, third)
    assert all(re.fullmatch("Gradient, prompt [0-9a-f]{4}", title) for title in all_three)
    assert titles(third, second) == [all_three[2], all_three[1]]


def test_models_are_shortened_only_as_far_as_they_stay_apart():
    assert titles(run(model=SST), run("lime", "bert-base-uncased")) == [
        "Gradient · distilbert-sst-2",
        "LIME · bert-base-uncased",
    ]
    cased = SST.replace("uncased", "cased")
    assert [title.split(" · ")[1] for title in titles(run(model=SST), run(model=cased))] == [
        SST.split("/")[1],
        cased.split("/")[1],
    ]
    assert titles(run(model="a/m"), run(model="b/m")) == ["Gradient · a/m", "Gradient · b/m"]


def test_names_are_distinct_and_a_given_one_comes_first():
    plain, named, twin = run(), run("lime", name="Gradient"), run("occlusion", name="Gradient")
    assert titles(plain, named, twin) == [
        f"Gradient · run {plain.id[:6]}",
        "Gradient",
        f"Gradient · run {twin.id[:6]}",
    ]


def test_a_control_says_so_under_any_name():
    assert titles(run(random_weights=0)) == ["Gradient, random weights"]
    assert titles(run(random_weights=0, name="Mine")) == ["Mine, random weights"]
    assert titles(run(random_weights=0, name="Random weights")) == ["Random weights"]


def test_a_given_name_is_not_cut_by_a_layer():
    (named,) = name_runs([run("attention", name="A · B")])
    assert named.title_with(["layer 2"]) == "A · B, layer 2"
