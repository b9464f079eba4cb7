"""Against Captum and plain Transformers, one step and one text at a time."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from captum.attr import FeatureAblation, IntegratedGradients, Saliency

from gazelens.attribution.generation import matrices
from gazelens.attribution.generation.generator import TextGenerator
from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.methods.attention import eager_attention
from gazelens.attribution.models.fit import for_generation, offered_methods, with_prompt
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Segment, StepScores
from gazelens.features.rouge import compute as ablation
from gazelens.text.words import Item, Text, split_words
from tests import made_up
from tests.attribution import zoo
from tests.attribution.helpers import assert_close

ITEM = Item("harbour", Text.split("harbour", made_up.ESSAYS["harbour"]))
SUMMARY = "  Mara ate  his café roll.\n"


@pytest.fixture(scope="module", params=["T5", "Bart", "causal", "chat"])
def card(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    if request.param in ("T5", "Bart"):
        return describe_model(made_up.save_writer(folder, request.param))
    card = describe_model(zoo.save_causal(folder, chat=request.param == "chat"))
    return with_prompt(for_generation(card, "{text} In short:"), "{text} In short:", [])


@pytest.fixture
def generator(card):
    return TextGenerator(load_model(card, "cpu"))


def matrix(generator, **options):
    return generator.explain(*generator.forced(ITEM, SUMMARY), MethodOptions(**options))


def plain_pass(generator, source, before, **more):
    """The network as its documentation calls it. `source` is ids or embeddings."""
    network, before = generator.model.network, torch.tensor([list(before)] * len(source)).long()
    if source.ndim == 2:
        source = generator.model.embedding(source)
    if generator.model.card.task == "causal":
        return network(
            inputs_embeds=torch.cat([source, generator.model.embedding(before)], 1), **more
        )
    start = [1, 3] if "Bart" in type(network).__name__ else [0]
    before = torch.cat([torch.tensor([start] * len(source)), before], 1)
    return network(inputs_embeds=source, decoder_input_ids=before, **more)


def each_step(generator, explain):
    source, output = generator.forced(ITEM, SUMMARY)
    ids, rows = torch.as_tensor(source.window.ids)[None], []
    for step, token in enumerate(output.ids.tolist()):

        def target(inputs, step=step, token=token):
            return (
                plain_pass(generator, inputs, output.ids[:step])
                .logits[:, -1]
                .log_softmax(-1)[:, token]
            )

        rows.append(explain(target, ids, source.window).detach().numpy())
    return np.array(rows)


def test_a_forced_text_keeps_its_words(generator):
    _, output = generator.forced(ITEM, SUMMARY)
    spelled = [generator.texts.decode(output.ids[output.word == n]).strip() for n in range(5)]
    assert spelled == SUMMARY.split()
    again = generator.texts.generated(output.ids)
    assert (again.content, again.word.tolist()) == (SUMMARY.strip(), output.word.tolist())


def test_gradients_are_captum_s_however_they_are_grouped(generator, monkeypatch):
    def saliency(target, ids, _):
        inputs = generator.model.embedding(ids).requires_grad_()
        return Saliency(target).attribute(inputs, abs=False)[0].norm(dim=-1)

    expected = each_step(generator, saliency)
    gradient, attention = matrix(generator).scores, matrix(generator, method="attention").scores
    assert_close(gradient.values, expected, 1e-4)
    assert_close(gradient.log_probability, attention.log_probability, 1e-4)
    monkeypatch.setattr(matrices, "_MAX_GRADIENT_ELEMENTS", 5000)
    monkeypatch.setattr(generator.model, "batch_tokens", 1)
    assert_close(matrix(generator).scores.values, expected, 1e-4)


def test_integrated_gradients_are_captum_s(generator):
    def integrated(target, ids, window):
        fixed = torch.as_tensor(np.isin(window.segment, (Segment.SPECIAL, Segment.PROMPT)))
        ends = map(
            generator.model.embedding, (ids, ids.where(fixed, generator.model.token_id("pad")))
        )
        return IntegratedGradients(target).attribute(*ends, n_steps=4)[0].sum(dim=-1)

    coarse = matrix(generator, method="integrated-gradients", steps=4)
    assert_close(coarse.scores.values, each_step(generator, integrated), 1e-3)
    finer = matrix(generator, method="integrated-gradients", steps=40).diagnostics
    assert finer["completeness_error"] < coarse.diagnostics["completeness_error"] / 2


def test_occlusion_is_captum_s(generator):
    def ablated(target, ids, window):
        words = np.where(window.segment == Segment.TEXT, window.word, -1)
        mask = torch.as_tensor(words + 1)[None]
        effects = FeatureAblation(target).attribute(ids, stand_in, feature_mask=mask)
        return effects[0, [words.tolist().index(word) for word in range(len(ITEM.text))]]

    if generator.model.card.task == "causal":
        generator.model.tokenizer.unk_token = "<|user|>"
    stand_in = generator.model.token_id("unknown")
    values = matrix(generator, method="occlusion", removal="unknown").scores.values
    generator.model.tokenizer.unk_token = None if generator.model.card.task == "causal" else "<unk>"
    assert_close(values, each_step(generator, ablated), 1e-3)


@pytest.mark.parametrize("layer", [1, -1])
def test_attention_is_the_network_s_own(generator, layer):
    def attention(_, ids, window):
        steps.append(len(steps))
        with eager_attention(generator.model):
            result = plain_pass(generator, ids, output.ids[: steps[-1]], output_attentions=True)
        layers = result.get("cross_attentions") or result.attentions
        return layers[layer - 1 if layer > 0 else layer][0, :, -1, : len(window)].mean(dim=0)

    output, steps = generator.forced(ITEM, SUMMARY)[1], []
    values = matrix(generator, method="attention", layer=layer).scores.values
    assert_close(values, each_step(generator, attention), 1e-4)


def test_a_word_has_the_mean_of_its_steps_and_the_sum_of_its_pieces():
    spans = np.array([[0, 0], [0, 1], [1, 2], [3, 5]])
    values = np.array([[9, 1, 2, 4], [9, 3, 4, 0], [9, 9, 9, 9], [9, 0, -5, 1]], dtype=float)
    scores = StepScores(np.array([0, 1, 1, 1]), spans, values, np.array([0, 0, -1, 2]), np.zeros(4))
    on_words = scores.on_words(split_words("ab cd ef"), 3)
    np.testing.assert_array_equal(on_words, [[5, 2, np.nan], [np.nan] * 3, [-5, 1, np.nan]])


def test_a_batch_decodes_like_transformers_on_each_text(generator):
    source, lengths = generator.source_and_lengths(ITEM, [], DecodingOptions(length=9, slack=2))
    removals = [frozenset(), frozenset({0, 1}), frozenset(range(4, 20))]
    ours = ablation.decode_without(generator, source, removals, lengths, 3)
    assert len(set(ours)) > 1 or "T5" in type(generator.model.network).__name__
    for words, text in zip(removals, ours, strict=True):
        assert ablation.decode_without(generator, source, [words], lengths, 3) == [text]
    ids = generator.free(ITEM, [], DecodingOptions(length=9, slack=2, beams=3))[1].ids.tolist()
    assert 7 <= len(ids) <= 11 and len(set(zip(ids, ids[1:], strict=False))) == len(ids) - 1  # noqa: RUF007
    if "T5" in type(generator.model.network).__name__:
        inputs = generator.model.tokenizer(f"sum: {ITEM.text.content}", return_tensors="pt")
        rules = {"min_new_tokens": 7, "max_new_tokens": 11, "no_repeat_ngram_size": 2}
        (expected_ids,) = generator.model.network.generate(**inputs, num_beams=3, **rules)
        assert generator.texts.decode(expected_ids.numpy()).strip() == ours[0]


def test_the_length_follows_the_references(generator):
    references = ["Mara rowed.", "Mara rowed to the lighthouse at dawn, so she ate his roll."]
    mean = round(sum(map(generator.texts.length, references)) / 2)
    assert generator.source_and_lengths(ITEM, references, DecodingOptions())[1] == (
        mean - 5,
        mean + 5,
    )


@pytest.mark.parametrize("removal", ["delete", "mask"])
def test_each_forced_word_is_predicted_from_its_own_ablated_source(generator, removal):
    removal = ablation.masking(generator.model) if removal == "mask" else removal
    source, output = generator.forced(ITEM, SUMMARY)
    plan = [frozenset(words) for words in ([0, 5], [], [0, 5], range(7, 15), [25])]
    expected = []
    for step, (token, word) in enumerate(zip(output.ids, output.word, strict=True)):
        window = source.window
        gone = np.isin(window.word, list(plan[word])) & (window.segment == Segment.TEXT)
        if removal == "delete":
            kept = " ".join(w for n, w in enumerate(ITEM.text.words) if n not in plan[word])
            ids = generator.texts.prompt.encoded(Item("", Text.split("", kept))).ids
        else:
            ids = np.where(gone, generator.model.token_id(removal), window.ids)
        logits = plain_pass(generator, torch.as_tensor(ids)[None], output.ids[:step]).logits[0, -1]
        expected.append(logits.log_softmax(-1)[token].item())
    (forced,) = ablation.force_without(generator, source, output, [plan], removal, 4)
    assert forced.log_probability == pytest.approx(np.mean(expected), abs=1e-4)


def test_the_best_path_gives_up_its_cheapest_repeated_bigram():
    tokens = np.array([[1, 7], [2, 8], [1, 7], [2, 8]])
    scores = np.array([[0, -5], [0, -1], [0, -4], [0, -3]], dtype=float)
    assert ablation.best_path(tokens, scores, 4).tolist() == [1, 8, 1, 2]


def test_what_is_beyond_the_limit_has_no_value(generator):
    long = replace(ITEM, text=Text.split("", " ".join([ITEM.text.content] * 8)))
    source, output = generator.forced(long, long.text.content)
    output_in_input = len(output) if generator.model.card.task == "causal" else 0
    assert len(source.window) + output_in_input <= 160
    explained = generator.explain(source, output, MethodOptions(method="attention"))
    values = explained.scores.on_words(long.text.spans, len(long.text))
    rows = len(long.text) - explained.diagnostics["unread_output_words"]
    columns = len(long.text) - explained.diagnostics["unread_words"]
    assert (
        np.isfinite(values[:rows, :columns]).all() and np.isfinite(values).sum() == rows * columns
    )


def test_a_deletion_that_adds_tokens_still_fits(generator):
    text = Text.split("", " ".join(["a", "music", *["a"] * 200]))
    source, lengths = generator.source_and_lengths(
        Item("", text), [], DecodingOptions(length=2, slack=0)
    )
    assert len(ablation._without(generator, source, frozenset({0}), "delete")) <= len(source.window)
    assert len(ablation.decode_without(generator, source, [frozenset({0})], lengths, 1)) == 1


def test_out_of_memory_halves_the_backward_batch(generator, monkeypatch):
    def scarce(function):
        def batched(seeds):
            if len(seeds) > 2:
                raise torch.OutOfMemoryError
            return real(function)(seeds)

        return batched

    expected, real = matrix(generator).scores.values, torch.vmap
    monkeypatch.setattr(generator.model, "batch_tokens", 768)
    monkeypatch.setattr(torch, "vmap", scarce)
    assert_close(matrix(generator).scores.values, expected, 1e-4)
    assert generator.model.batch_tokens < 768


def test_a_mask_token_that_the_model_lacks_is_not_used(tmp_path):
    generator = TextGenerator(
        load_model(describe_model(made_up.save_writer(tmp_path, "Bart")), "cpu")
    )
    assert ablation.masking(generator.model) == generator.model.resolve_removal("auto") == "mask"
    generator.model.tokenizer.add_special_tokens({"mask_token": "<beyond the embeddings>"})
    assert ablation.masking(generator.model) == "unknown"
    assert np.isfinite(matrix(generator, method="occlusion").scores.values).all()


def test_every_offered_method_has_a_matrix(card):
    assert set(offered_methods(card)) == set(matrices._METHODS)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_cuda_agrees_with_the_cpu(card):
    sides = [TextGenerator(load_model(card, device)) for device in ("cpu", "cuda")]
    for method in offered_methods(card):
        expected, ours = (matrix(side, method=method).scores.values for side in sides)
        assert_close(ours, expected, 5e-3)
    assert len({side.free(ITEM, [], DecodingOptions())[1].content for side in sides}) == 1
