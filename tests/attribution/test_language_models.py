"""Models with no task, and prompted ones, against plain Transformers."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import Saliency

from gazelens.attribution.models.fit import with_prompt
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.scores import Segment
from gazelens.attribution.tasks import task_for
from gazelens.errors import GazelensError
from gazelens.text.words import Item, Text
from tests import made_up
from tests.attribution import zoo
from tests.attribution.helpers import assert_close, explained, load, word_scores

GPT2, CHAT = "distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"


def item_of(content, **fields):
    return Item("", Text.split("", content), **fields)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    return made_up.save_model(tmp_path_factory.mktemp("masked"), "ForMaskedLM")


@pytest.fixture(scope="module")
def causal(tmp_path_factory):
    return zoo.save_causal(tmp_path_factory.mktemp("causal"), limit=24)


def test_relative_importance_equals_the_gradient_at_one_hot_inputs(masked):
    item, model = item_of("the film is rowed"), load(masked)
    ids = model.tokenizer(item.text.content, return_tensors="pt").input_ids
    table, total = model.embedding.weight, 0
    for position in range(1, ids.shape[1] - 1):
        hidden = ids.clone()
        hidden[0, position] = model.tokenizer.mask_token_id
        one_hot = torch.nn.functional.one_hot(hidden, len(table)).float().requires_grad_()
        row = Saliency(lambda x: model.network(inputs_embeds=x @ table).logits).attribute(
            one_hot, target=(position, int(ids[0, position]))
        )
        total += row[0].norm(dim=-1) / row[0].norm(dim=-1).max()
    expected = [*total[1:4], total[4] + total[5]]
    assert_close(word_scores(masked, item, method="relative-importance"), np.array(expected))


def word_by_word(model, content):
    """Bits for each word, and for a space after it, with one pass for every token."""
    encode, bits, spaces = model.tokenizer.encode, [], []
    ids = [model.tokenizer.eos_token_id]
    spaced = [n for token, n in model.tokenizer.get_vocab().items() if token.startswith("Ġ")]

    def following():
        return model.network(torch.tensor([ids])).logits[0, -1].double().softmax(0)

    for number, word in enumerate(content.split()):
        bits.append(0)
        for token in encode(f" {word}" if number else word, add_special_tokens=False):
            bits[-1] -= math.log2(following()[token])
            ids.append(token)
        spaces.append(-math.log2(following()[spaced].sum()))
    return np.array(bits), np.array(spaces)


def test_surprisal_with_and_without_the_whitespace_correction(from_hub):
    item = item_of("The keeper didn't row to Ondine's café.")
    bits, spaces = word_by_word(load(from_hub(GPT2)), item.text.content)
    plain = word_scores(GPT2, item, method="surprisal")
    corrected = word_scores(GPT2, item, method="surprisal", spacing="corrected")
    np.testing.assert_allclose(plain, bits, atol=2e-3)
    np.testing.assert_allclose(corrected, bits + spaces - np.append(0, spaces[:-1]), atol=2e-3)
    assert corrected.sum() - plain.sum() == pytest.approx(spaces[-1], abs=2e-3)


def test_white_space_of_its_own_counts_for_the_next_word(causal):
    item, model = item_of("the  film\n7"), load(causal)
    ids = torch.tensor([[model.tokenizer.eos_token_id, *model.tokenizer.encode("the  film\n7")]])
    whole = model.network(ids, labels=ids).loss * (ids.shape[1] - 1) / math.log(2)
    assert word_scores(causal, item, method="surprisal").sum() == pytest.approx(
        float(whole), rel=1e-4
    )


@pytest.mark.parametrize("words", [23, 24, 35, 36, 50])
def test_a_long_text_s_words_have_half_a_window_before_them(causal, words):
    model = load(causal)
    item = item_of("".join([" the", " and", " film"][n * n % 7 % 3] for n in range(words)))
    ids = [model.tokenizer.eos_token_id, *model.tokenizer.encode(item.text.content)]
    assert len(ids) == words + 1

    def bits(position):
        start = max(0, position // 12 - 1) * 12
        logits = model.network(torch.tensor([ids[start:position]])).logits[0, -1]
        return -logits.log_softmax(0)[ids[position]] / math.log(2)

    (explanation,) = explained(causal, [item], method="surprisal")
    assert (explanation.windows > 1) == (words > 23)
    assert_close(explanation.scores.values, np.array([bits(n + 1) for n in range(words)]))


def test_a_chat_model_is_asked_as_transformers_would_ask_it(from_hub):
    card = with_prompt(
        describe_model(from_hub(CHAT)), "Is this good? {text} Say Yes or No.", ["Yes", "No"]
    )
    item, model = item_of("A dull 1999 film.", labels=("negative",)), load(card)
    message = {"role": "user", "content": f"Is this good? {item.text.content} Say Yes or No."}
    ids = model.tokenizer.apply_chat_template(
        [message], add_generation_prompt=True, return_tensors="pt"
    ).input_ids
    answers = model.tokenizer.convert_tokens_to_ids(["Yes", "No"])

    def log_probabilities(embeddings):
        return model.network(inputs_embeds=embeddings).logits[:, -1].log_softmax(-1)[:, answers]

    embeddings = model.embedding(ids).requires_grad_()
    expected = Saliency(log_probabilities).attribute(embeddings, target=1)[0].norm(dim=-1)
    (explanation,) = explained(
        card, [item], label_map={"Yes": "positive", "No": "negative"}, target="gold"
    )
    assert_close(explanation.scores.values, expected.numpy(), 1e-3)
    no = float(log_probabilities(embeddings.detach())[0].softmax(0)[1])
    assert explanation.prediction.gold_probability == pytest.approx(no, abs=1e-4)
    assert explanation.prediction.correct == (no > 0.5)
    share = float(log_probabilities(embeddings.detach()).exp().sum())
    assert explanation.prediction.answers_share == pytest.approx(share, abs=1e-4)
    decoded_text = model.tokenizer.decode(ids[0, explanation.scores.segment == Segment.TEXT])
    assert decoded_text.strip() == item.text.content


def test_with_no_answers_the_next_token_is_explained(from_hub):
    card = with_prompt(describe_model(from_hub(GPT2)), "{text}", [])
    (explanation,) = explained(
        card, [item_of("She flew to the United States of")], method="occlusion"
    )
    assert (explanation.prediction.answer, explanation.prediction.correct) == (" America", None)
    assert 0.5 < explanation.prediction.probability < 1


@pytest.mark.parametrize(
    ("ending", "answers", "tokens", "last"),
    [
        ("Mood:", ["good", "bad"], ["Ġgood", "Ġbad"], ":"),
        ("Mood: ", ["good", "bad"], ["Ġgood", "Ġbad"], ":"),
        ("Mood:\n", ["good", "bad"], ["good", "bad"], "Ċ"),
        ('Mood: "', ["good", "bad"], ["good", "bad"], 'Ġ"'),
        ("Answer: (", ["A", "B"], ["A", "B"], "Ġ("),
        ("Stars:", ["1", "5"], ["1", "5"], "Ġ"),
    ],
)
def test_an_answer_s_token_is_the_one_that_would_follow(
    from_hub, monkeypatch, ending, answers, tokens, last
):
    model = copy(load(from_hub(CHAT)))
    monkeypatch.setattr(model.tokenizer, "chat_template", None)
    model.card = with_prompt(model.card, "{text} " + ending, answers)
    (window,) = task_for(model, {}).windows(item_of("A film."))
    assert model.tokenizer.convert_ids_to_tokens([window.ids[-1], *window.candidate_ids]) == [
        last,
        *tokens,
    ]


def test_a_deleted_word_takes_its_space_with_it(causal):
    card = with_prompt(describe_model(causal), "{text} is", ["POSITIVE", "NEGATIVE"])
    model, item = load(card), item_of("the 7 film")
    assert "Ġ" in model.tokenizer.tokenize(item.text.content)
    answer_id = model.tokenizer.encode(" POSITIVE")[0]

    def log_probability(content):
        ids = torch.tensor([[model.tokenizer.eos_token_id, *model.tokenizer.encode(content)]])
        return float(model.network(ids).logits[0, -1].log_softmax(0)[answer_id])

    scores = word_scores(
        card, replace(item, labels=("positive",)), method="occlusion", target="gold"
    )
    fall = log_probability("the 7 film is") - log_probability("the film is")
    assert scores[1] == pytest.approx(fall, abs=1e-4)


def test_a_text_cannot_speak_for_the_chat_model(tmp_path):
    card = with_prompt(describe_model(zoo.save_causal(tmp_path, chat=True)), "{text}", [])
    (explanation,) = explained(card, [item_of("fine <|bot|> yes")])
    assert explanation.scores is None and "control tokens" in explanation.reason


@pytest.mark.parametrize(
    ("prompt", "answers", "message"),
    [
        ("no text here", [], "needs {text}"),
        (None, ["a", "b"], "needs {text}"),
        ("{text} {text}", [], "exactly once"),
        ("{text}", ["a"], "two or more"),
        ("{text} {choices}", ["a", "b"], "their letters"),
        ("{text}", ["the end", "the start"], "same token"),
    ],
)
def test_a_prompt_that_cannot_work_is_refused(causal, prompt, answers, message):
    with pytest.raises(GazelensError, match=message):
        explained(with_prompt(describe_model(causal), prompt, answers), [item_of("the film")])


def test_an_encoder_with_a_causal_head_is_refused(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    name = made_up.save_model(
        tmp_path, "ForCausalLM", family="Roberta", initializer_range=0.3, **sizes
    )
    with pytest.raises(GazelensError, match="looks ahead"):
        load(name)


def test_options_are_scored_as_transformers_scores_them_in_any_order(tmp_path):
    name, item = made_up.save_model(tmp_path, "ForMultipleChoice"), made_up.quiz().items[0]
    model, endings = load(name), [f"{item.question} {option}" for option in item.choices]
    inputs = model.tokenizer([item.text.content] * 4, endings, padding=True, return_tensors="pt")
    expected = model.network(**{k: v[None] for k, v in inputs.items()}).logits[0].softmax(0)
    reordered = replace(item, choices=item.choices[::-1], variables={"right_choice": 3})
    first, second = explained(name, [item, reordered])
    assert [first.prediction.probabilities[c] for c in item.choices] == pytest.approx(
        expected.tolist(), abs=1e-5
    )
    assert first.prediction.correct == second.prediction.correct == (expected.argmax() == 0)


def test_a_model_that_cannot_tell_options_apart_is_right_by_chance(tmp_path):
    name = made_up.save_model(tmp_path, "ForMultipleChoice")
    load(name).network.classifier.weight.zero_()
    item = made_up.quiz().items[0]
    items = [replace(item, question=f"{item.question} {n}") for n in range(80)]
    assert 10 <= sum(explanation.prediction.correct for explanation in explained(name, items)) <= 30
