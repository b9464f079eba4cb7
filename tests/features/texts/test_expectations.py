"""What a model expected at a word equals what plain Transformers gives."""

import math
import shutil

import pytest
import torch
from sqlalchemy import select
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from gazelens.features.attribute.params import Attribute
from gazelens.importing.dataset import Dataset
from gazelens.store.schema import RequestRow
from gazelens.text.words import Item, Text
from tests import made_up
from tests.features.texts.language_models import save_causal, save_masked
from tests.lab.conftest import People
from tests.support import add_corpus, run_job

REVIEW = made_up.REVIEWS[0][0]  # "A wonderful, generous film about … and their goat."
WORDS = {0: "A", 1: "wonderful", 3: "film", 10: "goat"}


def run_of(store, model, method="attention", corpus="reviews", **settings):
    return run_job(store, Attribute(corpus=corpus, model=model, method=method, **settings)).id


def expected(site, run, word, status=200, corpus="reviews", item="r0"):
    place = {"corpus": corpus, "item": item, "word": word, "run": run}
    response = site.post("/api/v1/expectations", json=place)
    assert response.status_code == status, response.text
    return response.json()


def tokens_of(tokenizer, text, word):
    """The text's ids, and the positions of the word's."""
    encoding, start = tokenizer(text, return_offsets_mapping=True), text.index(word)
    offsets = enumerate(encoding["offset_mapping"])
    own = [at for at, (a, b) in offsets if a < start + len(word) and b > start]
    return encoding["input_ids"], own


@torch.no_grad()
def distribution(network, ids, position, with_types=False):
    """GPT-2 embeds token types if it gets any, and the tiny model's tokenizer gives them."""
    inputs = {"input_ids": torch.tensor([ids])}
    if with_types:
        inputs["token_type_ids"] = torch.zeros_like(inputs["input_ids"])
    return network(**inputs).logits[0, position].double().softmax(-1)


def assert_equal(answer, tokenizer, rows, actual):
    top = rows[0].topk(5)
    assert [each["token"] for each in answer["likeliest"]] == [
        tokenizer.decode([token], clean_up_tokenization_spaces=False) for token in top.indices
    ]
    likeliest = [each["probability"] for each in answer["likeliest"]]
    assert likeliest == pytest.approx(top.values.tolist(), rel=1e-3)
    own = [float(row[token]) for row, token in zip(rows, actual, strict=True)]
    assert [each["probability"] for each in answer["pieces"]] == pytest.approx(own, rel=1e-3)
    assert answer["bits"] == pytest.approx(-math.log2(math.prod(own)), abs=1e-2)
    assert answer["probability"] == pytest.approx(2 ** -answer["bits"])
    assert (
        answer["pieces"][0]["rank"]
        == rows[0].argsort(descending=True).tolist().index(actual[0]) + 1
    )


@pytest.mark.parametrize("limit", [128, 24])
def test_a_causal_model_sees_the_words_before(store, site, answering, tmp_path, limit):
    folder = save_causal(tmp_path / "causal", limit)
    run = run_of(store, folder, "surprisal", spacing="plain")
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForCausalLM.from_pretrained(folder).eval()
    for index, word in WORDS.items():
        answer = expected(site, run, index)
        ids, own = tokens_of(tokenizer, REVIEW, word)
        first = max(0, own[-1] - limit)
        rows = [distribution(network, ids[first:at], -1, with_types=True) for at in own]
        assert_equal(answer, tokenizer, rows, [ids[at] for at in own])
        assert (answer["word"], answer["task"], answer["is_cut"]) == (word, "causal", first > 0)
    words = site.get(f"/api/v1/corpora/reviews/text?item=r0&run=run:{run}").json()["tables"][
        "words"
    ]
    surprisal = [row["value"] for row in words if row["source"] == f"run:{run}"]
    assert expected(site, run, 3)["bits"] == pytest.approx(surprisal[3], abs=1e-3)
    with store.read() as session:
        assert session.scalars(select(RequestRow)).all() == []


@pytest.mark.parametrize("limit", [128, 24])
def test_a_masked_model_sees_both_sides_but_no_later_piece(store, site, answering, tmp_path, limit):
    folder = save_masked(tmp_path / "masked", limit)
    run = run_of(store, folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    network = AutoModelForMaskedLM.from_pretrained(folder).eval()
    for index, word in WORDS.items() if limit == 128 else [(0, "A"), (10, "goat")]:
        ids, own = tokens_of(tokenizer, REVIEW, word)
        rows = []
        for at in own:
            masked = [
                tokenizer.mask_token_id if n in own and n >= at else t for n, t in enumerate(ids)
            ]
            dropped = max(0, len(ids) - limit)
            if index == 0:
                rows.append(distribution(network, [*masked[: -1 - dropped], ids[-1]], at))
            else:
                rows.append(distribution(network, [ids[0], *masked[1 + dropped :]], at - dropped))
        answer = expected(site, run, index)
        assert_equal(answer, tokenizer, rows, [ids[at] for at in own])
        assert (answer["task"], answer["is_cut"]) == ("masked", limit == 24)


def test_gpt2_with_its_start_token_and_its_spaces(store, site, answering, from_hub):
    text, name = "The cat sat on the “mat”, unimpressed.", from_hub("distilgpt2")
    add_corpus(store, "cat", Dataset([Item("cat", Text.split("cat", text))]))
    run = run_of(store, name, "surprisal", "cat")
    tokenizer = AutoTokenizer.from_pretrained(name)
    network = AutoModelForCausalLM.from_pretrained(name).eval()
    for index, word in {0: "The", 3: "on", 5: "mat", 6: "unimpressed"}.items():
        ids, own = tokens_of(tokenizer, text, word)
        rows = [distribution(network, [tokenizer.bos_token_id, *ids[:at]], -1) for at in own]
        answer = expected(site, run, index, corpus="cat", item="cat")
        assert_equal(answer, tokenizer, rows, [ids[at] for at in own])


def test_it_says_why_it_cannot_answer(store, site, answering, classifier, tmp_path):
    def section(query=""):
        page = site.get(f"/corpora/reviews/text?item=r0&word=3{query}").text
        return page.partition('id="expected"')[2].partition("</section>")[0]

    labelling = run_of(store, classifier, "gradient")
    assert "has no run of one" in section() and "data-place" not in section()
    assert "no causal or masked" in expected(site, labelling, 3, 400)["detail"]
    causal = run_of(store, save_causal(tmp_path / "causal"))
    masked = run_of(store, save_masked(tmp_path / "masked"))
    assert causal in section() and "from another run" in section()
    assert masked in section(f"&run=run:{masked}")
    assert "another run" not in section(f"&run=run:{masked}")
    assert "data-place" not in site.get("/corpora/reviews/text?item=r0").text
    assert "11 words" in expected(site, causal, 11, 404)["detail"]
    assert "no finished run" in expected(site, "gone", 1, 404)["detail"]
    shutil.rmtree(tmp_path / "causal")
    assert "no config.json" in expected(site, causal, 1, 400)["detail"]


def test_a_member_may_ask_about_a_shared_corpus_and_a_viewer_may_not(store, answering):
    save_causal(store.settings.models / "tiny")
    run = run_of(store, "models/tiny")
    people = People(store)
    root, ben, vera = map(people.script, ("root", "ben", "vera"))
    sharing = "/api/v1/corpora/reviews/sharing"
    root.put(sharing, json={"shared": False}).raise_for_status()
    expected(ben, run, 1, 404)
    root.put(sharing, json={"shared": True}).raise_for_status()
    assert len(expected(ben, run, 1)["likeliest"]) == 5
    assert "viewer" in expected(vera, run, 1, 403)["detail"]
    page = vera.get("/corpora/reviews/text?item=r0&word=1").text
    assert "a viewer cannot start" in page and "data-place" not in page
