"""What a model that writes cannot take in, or cannot follow."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sqlalchemy import select

from gazelens.attribution.generation import matrices
from gazelens.attribution.generation.capacity import capacity_from_files
from gazelens.attribution.generation.generator import TextGenerator
from gazelens.attribution.models.fit import for_generation, with_prompt
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.tasks import NoScores
from gazelens.features.attribute.params import Attribute
from gazelens.features.rouge.params import MacroAblation, MicroAblation
from gazelens.importing.dataset import Dataset
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.saliency.writings import trial_matrix
from gazelens.store.schema import ScoreRow
from gazelens.text.words import Item, Text
from tests import made_up
from tests.features.writing.conftest import client_of
from tests.support import add_corpus, run_job

ESSAY = next(iter(made_up.ESSAYS.values()))
PARAGRAPH = (
    "The town council met on Monday to discuss the new bridge over the river. Engineers said that "
    "the old one would not last another winter, and that repairs would cost more than a new one. "
    "Several shop owners asked how long the road would be closed, but nobody could tell them."
)
LONG = " ".join([ESSAY] * 8)
ITEMS = [
    Item(key, Text.split(key, content), references=references)
    for key, content, references in (
        ("fits", ESSAY, ("the music", LONG)),
        ("long", LONG, ("the music",)),
    )
]
SOURCE, BOTH = "160 tokens: 1 of 2 sources.", "1 of 2 sources and 1 of 3 written texts."
SMALL = {"k": [1], "unit": ["sentence"], "beams": 1, "source": ["baseline:random"]}


@pytest.fixture
def web(empty_store):
    add_corpus(empty_store, "news", Dataset(ITEMS))
    return client_of(empty_store)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (Attribute, {}, SOURCE),
        (Attribute, {"decoding": "forced"}, BOTH),
        (MacroAblation, {}, SOURCE),
        (MicroAblation, {}, BOTH),
    ],
)
def test_the_count_comes_before_the_launch(web, empty_store, writer, kind, options, message):
    parameters = {"corpus": "news", "model": writer, **options}
    refusal = web.post(f"/api/v1/jobs/{kind.kind}", json=parameters)
    assert refusal.is_client_error and message in refusal.text and "--too-long" in refusal.text
    plan = {"kind": kind.kind, "parameters": parameters}
    assert message in web.post("/api/v1/preflight", json=plan).json()["problem"]
    assert message in run_job(empty_store, kind(**parameters), "failed").error
    plan["parameters"] = parameters | {"too_long": "cut"}
    assert web.post("/api/v1/preflight", json=plan).json()["problem"] is None


def test_the_user_cuts_them_or_leaves_them_out(web, empty_store, writer, cli):
    def tables(*arguments):
        options = ["--corpus", "news", "--model", writer, "--json"]
        return json.loads(cli(empty_store, "run", *arguments, *options)[1])["tables"]

    forced = ["attribute", "--method", "attention", "--decoding", "forced", "--too-long"]
    cut = tables(*forced, "cut")["outputs"]
    assert [bool(row["unread_words"] + row["unread_output_words"]) for row in cut] == [0, 1, 1]
    whole = tables(*forced, "leave-out")
    assert whole["outputs"] == cut[:1]
    assert "Left out 1 text: the written text is longer" in whole["warnings"][0]["warning"]
    assert whole["left_out"] == [
        {"item_id": "long", "because": "the source is longer than the model takes"}
    ]
    for kind, more in ((MacroAblation, {"length": 4}), (MicroAblation, {})):
        parameters = kind(corpus="news", model=writer, too_long="leave-out", **SMALL, **more)
        cases = web.get(f"/api/v1/results/{run_job(empty_store, parameters).id}").json()["tables"]
        assert sum(not row["left_out_because"] for row in cases["cases"]) == 1


@pytest.mark.parametrize(
    ("model", "prompt"),
    [("google-t5/t5-small", None), ("distilgpt2", "{text} TL;DR:"), ("Bart", None)],
)
def test_the_files_give_the_loaded_models_counts(from_hub, tmp_path, model, prompt):
    model = made_up.save_writer(tmp_path, model) if model == "Bart" else from_hub(model)
    card = with_prompt(for_generation(describe_model(model), prompt), prompt, ())
    from_files, exact = (
        capacity_from_files(card),
        TextGenerator(load_model(card, "cpu")).texts.capacity,
    )
    item = Item("", Text.split("", " ".join([PARAGRAPH] * 20)))
    assert (from_files.limit, from_files.has_encoder) == (exact.limit, exact.has_encoder)
    assert from_files.input_length(item) == exact.input_length(item) > exact.limit
    assert from_files.length(PARAGRAPH) == exact.length(PARAGRAPH)


def test_counting_loads_neither_torch_nor_transformers(writer):
    program = (
        "import sys; from gazelens.jobs.too_long import capacity_from_files;"
        "from gazelens.attribution.models.hub import describe_model;"
        f"assert capacity_from_files(describe_model({writer!r})).length('the music');"
        "assert not {'torch', 'transformers'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_t5_small_is_explained_only_as_far_as_it_follows(from_hub):
    generator = TextGenerator(load_model(describe_model(from_hub("google-t5/t5-small")), "cpu"))
    text = " ".join([PARAGRAPH] * 3)
    item = Item("", Text.split("", text))
    source, output = generator.forced(item, text)
    assert generator.texts.length(text) > 150 and 90 < len(output) <= 114
    explanation = generator.explain(source, output, MethodOptions(method="attention"))
    has_row = np.isfinite(explanation.scores.on_words(item.text.spans, len(item.text))).any(axis=1)
    assert (~has_row).sum() == explanation.diagnostics[
        "lost_words"
    ] and not explanation.diagnostics["lost"]
    assert generator.forced(item, " ".join(text.split()[:50]))[1].lost_words == 0


def test_a_lost_text_of_an_old_run_counts_nowhere(written, ids):
    with written.write() as session:
        for row in session.scalars(select(ScoreRow).filter_by(run_id=ids["forced"])):
            if row.diagnostics.pop("lost_words", None) is not None:
                row.diagnostics = row.diagnostics | {"lost": True}
    with written.read() as session:
        maps = Maps(session, open_corpus(session, "essays"))
        assert np.isnan(maps.get(Source("run", ids["forced"])).values).all()
    assert "Run it again" in client_of(written).get("/corpora/essays/micro").text


def test_ig_takes_more_points_until_it_is_complete_or_gives_no_scores(writer, monkeypatch):
    generator = TextGenerator(load_model(describe_model(writer)))
    options = MethodOptions(method="integrated-gradients")
    source, output = generator.forced(ITEMS[0], "the music")
    monkeypatch.setattr(matrices, "IG_STEPS", (2, 192))
    diagnostics = generator.explain(source, output, options).diagnostics
    assert (
        diagnostics["steps"] == 192
        and diagnostics["completeness_error"] < 0.05 * diagnostics["target_change"]
    )
    monkeypatch.setattr(matrices, "IG_STEPS", (2,))
    with pytest.raises(NoScores, match="did not converge"):
        generator.explain(source, output, options)


def test_a_text_without_spaces_has_no_gaze_for_each_word():
    essays = made_up.essays()
    trial, item = essays.trials[0], essays.items[0]
    for content, has_matrix in (
        ("灯台守は夜明けに漕ぎ出した。", False),
        ("to 灯台 we rowed", True),
    ):
        keys, written = made_up.typed((3000, 0, content))
        typed = replace(trial, keystrokes=keys, written=written)
        assert (trial_matrix(typed, item, "fix", "omit") is not None) == has_matrix
