import numpy as np
import pytest

from gazelens.attribution.methods.lime import draw_patterns
from gazelens.attribution.methods.smoothgrad import draw_noise
from gazelens.attribution.models.defaults import SENTIMENT_MODEL
from gazelens.attribution.windows import WordFeatures, encode
from gazelens.text.words import Item, Text
from tests import made_up
from tests.attribution.helpers import assert_close, explained, load, word_scores
from tests.attribution.oracles import Oracle


def test_gradient(case):
    assert load(case[0]).shortcut, "a silent fallback would be right, but slow"
    assert_close(word_scores(*case, method="gradient"), Oracle(*case).gradient())


@pytest.mark.parametrize(
    ("variant", "baseline", "reduction"),
    [
        ("standard", "pad", "sum"),
        ("standard", "mask", "norm"),
        ("standard", "unknown", "sum"),
        ("thesis", "zero", "norm"),
    ],
)
def test_integrated_gradients(case, variant, baseline, reduction):
    name, item = case
    options = {"variant": variant, "baseline": baseline, "reduction": reduction, "steps": 9}
    (explanation,) = explained(name, [item], method="integrated-gradients", **options)
    oracle = Oracle(name, item)
    expected, delta = oracle.integrated(baseline, 9, variant == "standard", reduction)
    assert_close(explanation.scores.on_words(item.text.spans), expected, 1e-3)
    if variant == "thesis":  # the error is always that of the standard scores
        _, delta = oracle.integrated(baseline, 9, True, "sum")
    assert explanation.diagnostics["completeness_error"] == pytest.approx(delta, abs=5e-3)


def test_chosen_points_follow_a_real_model_s_steep_path(from_hub):
    name, item = from_hub(SENTIMENT_MODEL), Item("short", Text.split("short", "A dull, flat film."))
    (explanation,) = explained(name, [item], method="integrated-gradients")
    expected, _ = Oracle(name, item).integrated("pad", 80, True, "sum")
    assert_close(explanation.scores.on_words(item.text.spans), expected, 0.02)
    assert explanation.diagnostics["steps"] < 30


def test_gradient_times_input(case):
    assert_close(
        word_scores(*case, method="gradient-x-input"), Oracle(*case).gradient_times_input()
    )


def test_smoothgrad(case):
    name, item = case
    oracle, window = Oracle(name, item), encode(load(name).tokenizer, item, with_question=True)
    noises = [draw_noise(window, oracle.embeddings.shape[-1], 3, draw) for draw in range(4)]
    ours = word_scores(name, item, method="smoothgrad", draws=4, noise=0.05, seed=3)
    assert_close(ours, oracle.smoothgrad(noises, 0.05), 1e-3)


@pytest.mark.parametrize("content", ["The film is dull flat", "dull film", "dull"])
def test_kernel_shap_is_exact_on_a_short_text(classifier, content):
    item = Item("short", Text.split("short", content))
    ours = word_scores(classifier, item, method="kernel-shap")
    assert_close(ours, Oracle(classifier, item).shapley(), 1e-3)


def test_sampled_kernel_shap_adds_up_and_nears_the_exact_values(classifier):
    item = made_up.reviews().items[5]
    exact, *sampled = (
        word_scores(classifier, item, method="kernel-shap", samples=samples)
        for samples in (2 ** len(item.text), 60, 2000)
    )
    rough, fine = (np.linalg.norm(scores - exact) / np.linalg.norm(exact) for scores in sampled)
    assert fine < min(0.2, rough / 2)
    assert [scores.sum() for scores in sampled] == pytest.approx([exact.sum()] * 2, abs=1e-5)


@pytest.mark.parametrize("layers", [1, 3])
def test_rollout_equals_the_product_of_the_model_s_own_weights(case, layers):
    oracle = Oracle(*case)
    ours = word_scores(*case, layer=layers, method="attention-rollout")
    assert_close(ours, oracle.rollout(layers, oracle.word >= 0))


def test_occlusion(case):
    assert_close(word_scores(*case, method="occlusion"), Oracle(*case).occlusion())


def test_lime(case):
    name, item = case
    words = WordFeatures.of(encode(load(name).tokenizer, item, with_question=True))
    patterns = draw_patterns(words, 40, seed=3)
    question_first = np.argsort(-words.segment, kind="stable")
    expected = Oracle(name, item).lime(patterns[:, question_first])
    assert_close(word_scores(name, item, method="lime", samples=40, seed=3), expected, 1e-3)


@pytest.mark.parametrize(("layer", "index"), [(1, 0), (2, 1), (-1, -1)])
def test_attention_equals_the_model_s_own_weights(case, layer, index):
    """Captum has no attention method."""
    oracle = Oracle(*case)
    queries = {"all": oracle.word >= 0, "decision": [0]}
    if oracle.has_question:
        queries["decision"] = sorted(set(oracle.best_span()))
        queries["question"] = (oracle.word >= 0) & (oracle.word < oracle.question_words)
    for query, tokens in queries.items():
        ours = word_scores(*case, layer=layer, method="attention", query=query)
        assert_close(ours, oracle.attention(index, tokens))


@pytest.mark.parametrize(
    ("options", "pick"),
    [
        ({"target": "gold"}, lambda output: output.logits[:, 0]),
        ({"target": "contrast"}, lambda output: output.logits.diff().abs()[:, 0]),
        (
            {"target": "contrast", "contrast": ["POSITIVE", "NEGATIVE"]},
            lambda output: output.logits[:, 1] - output.logits[:, 0],
        ),
    ],
)
def test_targets_of_a_classifier(classifier, options, pick):
    item = made_up.reviews().items[1]
    assert_close(
        word_scores(classifier, item, **options), Oracle(classifier, item, pick).gradient()
    )
    if options.get("contrast"):  # a signed method shows the direction too
        ours = word_scores(classifier, item, method="occlusion", **options)
        assert_close(ours, Oracle(classifier, item, pick).occlusion())


@pytest.mark.parametrize("boundary", ["start", "end", "both"])
def test_the_gold_span_as_target(span_model, boundary):
    item = made_up.story().items[0]
    plain = Oracle(span_model, item)
    first, last = np.flatnonzero(np.isin(plain.word - plain.question_words, [3, 4]))[[0, -1]]

    def pick(output):
        start, end = output.start_logits[:, first], output.end_logits[:, last]
        return {"start": start, "end": end, "both": start + end}[boundary]

    ours = word_scores(span_model, item, target="gold", boundary=boundary)
    assert_close(ours, Oracle(span_model, item, pick).gradient())


def test_a_span_prediction_is_the_best_pair_of_logits(span_model):
    item = made_up.story().items[0]
    oracle = Oracle(span_model, item)
    inside = np.flatnonzero(oracle.word >= oracle.question_words)
    start, end = oracle.output.start_logits[0].numpy(), oracle.output.end_logits[0].numpy()
    mass = {(a, b): np.exp(start[a] + end[b]) for a in inside for b in inside if a <= b}
    word = oracle.word - oracle.question_words
    touching = {span for span in mass if word[span[0]] <= 4 and word[span[1]] >= 3}
    prediction = explained(span_model, [item])[0].prediction
    assert prediction.probability == pytest.approx(
        max(mass.values()) / sum(mass.values()), rel=1e-3
    )
    assert prediction.gold_probability == pytest.approx(
        sum(map(mass.get, touching)) / sum(mass.values()), rel=1e-3
    )
    assert prediction.correct == (oracle.best_span() in touching)
