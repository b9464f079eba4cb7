import itertools

import numpy as np
import pytest
from sklearn.cross_decomposition import CCA

from gazelens.features.language.compute import chains, combining
from gazelens.features.language.compute.dictionary import CHUNKS, Dictionary, allowed_chunks
from gazelens.features.language.compute.discrimination import cross_validated, selection_rates
from gazelens.features.language.compute.hmm import Hmm, Untagged
from gazelens.features.language.compute.parser import Parser, heads_of
from gazelens.features.language.compute.tagger import Tagger, best_path
from gazelens.features.language.compute.transitions import is_projective, oracle
from gazelens.stats.mixed import MixedModel, linearly_independent
from gazelens.text.syntax import Token
from gazelens.text.word_tables import WordTable


@pytest.mark.parametrize("seed", range(4))
def test_forward_backward_and_viterbi_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(chains, "_SENTENCES_AT_ONCE", 4)
    random, lengths = np.random.default_rng(seed), np.array([3, 1, 5, 2, 3, 4])
    transitions = random.dirichlet(np.ones(4), (4, 4))
    emissions = random.random((18, 3)) * [1, 1, seed % 2]
    likelihood, posteriors, counts, best = 0, np.zeros((18, 3)), np.zeros((4, 4, 4)), []
    for tokens in np.split(np.arange(18), np.cumsum(lengths)[:-1]):
        paths = np.array(list(itertools.product(range(3), repeat=len(tokens))))
        edged = np.pad(paths, ((0, 0), (2, 1)), constant_values=3)
        trigrams = edged[:, :-2], edged[:, 1:-1], edged[:, 2:]
        joint = transitions[trigrams].prod(1) * emissions[tokens, paths].prod(1)
        likelihood += np.log(joint.sum())
        np.add.at(posteriors, (tokens, paths), joint[:, None] / joint.sum())
        np.add.at(counts, trigrams, joint[:, None] / joint.sum())
        best += paths[joint.argmax()].tolist()
    found = chains.forward_backward(transitions, emissions, lengths)
    for ours, expected in zip(found, (likelihood, posteriors, counts), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-12)
    assert chains.viterbi(transitions, emissions, lengths).tolist() == best


def test_the_tagger_s_viterbi_equals_brute_force():
    random = np.random.default_rng(0)
    for length in (1, 2, 5):
        scores, moves = random.normal(size=(length, 3)), random.normal(size=(4, 4))
        totals = {
            path: scores[range(length), path].sum() + moves[(3, *path), (*path, 3)].sum()
            for path in itertools.product(range(3), repeat=length)
        }
        assert tuple(best_path(scores, moves)) == max(totals, key=totals.get)


def trees(length):
    for heads in itertools.product(range(length + 1), repeat=length):
        above = np.array([*heads, length])
        for _ in range(3):
            above = above[above]
        if (above == length).all():
            yield list(heads)


@pytest.mark.parametrize(("length", "how_many"), [(1, 1), (2, 3), (3, 12), (4, 55), (5, 273)])
def test_the_oracle_rebuilds_every_projective_tree(length, how_many):
    projective = list(filter(is_projective, trees(length)))
    assert len(projective) == how_many  # the ternary numbers count them
    for heads in projective:
        for state, move, _ in oracle(heads, range(length)):
            assert state.possible()[move]
        assert (state.heads[:-2], state.labels[:-2]) == (heads, list(range(length)))


def planted(size, signal, classes=3):
    """Tags that nothing tells but a feature, if that."""
    random = np.random.default_rng(0)
    tags = random.integers(classes, size=size)
    extra = random.normal(size=(size, classes)) * 0.3 + signal * np.eye(classes)[tags]
    forms = ["".join(word) for word in random.choice(list("abcdefgh"), (size, 6))]
    return forms, tags, extra - extra.mean(axis=0)


BOTH = pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.85, 1), (0, 0, 0.43)])


@BOTH
def test_the_tagger_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    forms, tags, extra = planted(900, signal)
    sentences = [slice(n, n + 6) for n in range(0, 900, 6)]
    tagger = Tagger(forms, sentences[:100], sentences[100:])
    assert (
        low <= (tagger.tag(tags, np.ones((900, 3), bool), extra, 5, 1) == tags[600:]).mean() <= high
    )
    assert (tagger.tag(tags, np.eye(3, dtype=bool)[tags], extra, 1, 1) == tags[600:]).all()


@BOTH
def test_the_hmm_finds_a_planted_signal_and_its_likelihood_never_falls(signal, low, high):
    forms, tags, extra = planted(1200, signal)
    allowed = np.eye(3, dtype=bool)[tags] | (np.arange(1200) >= 300)[:, None]
    train, test = (
        Untagged(forms[own], np.full(len(tags[own]) // 6, 6), allowed[own], extra[own])
        for own in (slice(900), slice(900, None))
    )
    model = Hmm(train, seed=1).train(12)
    assert (np.diff(model.curve, axis=0) > -1e-8).all()
    assert low <= (model.tag(test) == tags[900:]).mean() <= high


@pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.93, 1), (0, 0, 0.6)])
def test_the_parser_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    forms, first_is_head, extra = planted(400, signal, classes=2)
    heads = [head for own in first_is_head[::2] for head in ((0, 1) if own else (2, 0))]
    tokens = [
        Token(0, 0, f, "X", h, "dep" if h else "root") for f, h in zip(forms, heads, strict=True)
    ]
    sentences = [slice(n, n + 2) for n in range(0, 400, 2)]
    found, _ = Parser(tokens, sentences[:100]).parse(sentences[100:], 2 * extra, 5, 1)
    assert (
        low <= (found == [h for s in sentences[100:] for h in heads_of(tokens[s])]).mean() <= high
    )


@pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.97, 1), (0, 0.4, 0.58)])
def test_logistic_regression_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    _, tags, extra = planted(400, signal, classes=2)
    features = np.column_stack([extra[:, 0], np.random.default_rng(1).normal(size=(400, 5))])
    assert low <= cross_validated(features, tags == 0, np.arange(400) % 5).mean() <= high
    assert (selection_rates(features, tags == 0, 1) > 0.5).tolist() == [signal > 0, *[False] * 5]


def test_the_mixed_model_recovers_planted_coefficients():
    random = np.random.default_rng(0)
    item, reader = np.divmod(np.flatnonzero(random.random(600 * 30) < 0.7), 30)
    cost, noise = random.normal(size=(2, 600))[:, item]
    landing = random.normal(size=len(item))
    time = 200 + (8 + random.normal(0, 4, 30)[reader]) * cost - 5 * landing
    time += random.normal(0, 20, 600)[item] + random.normal(0, 30, 30)[reader]
    time += random.normal(0, 50, len(item))
    predictors = {"cost": cost, "landing": landing, "noise": noise}
    model = MixedModel(time, predictors, item, reader, slope="cost")
    fit = model.fit(list(predictors))
    for name, truth in {"intercept": 200, "cost": 8, "landing": -5, "noise": 0}.items():
        assert abs(fit.coefficients[name] - truth) < 2.5 * fit.standard_errors[name]
    truth = {"residual": 50, "item": 20, "reader": 30, "slope": 4}
    assert fit.standard_deviations == pytest.approx(truth, rel=0.3)
    assert model.effect(fit).p < 1e-4
    model = MixedModel(time, predictors, item, reader, slope="noise")
    assert model.effect(model.fit(list(predictors))).p > 0.05
    assert linearly_independent({"a": cost, "b": 2 * cost + 1, "c": 0 * cost, "d": noise}) == [
        "a",
        "d",
    ]


def test_cca_finds_scikit_learn_s_correlations():
    random = np.random.default_rng(0)
    one = random.normal(size=(500, 5))
    other = one[:, :2] @ random.normal(size=(2, 4)) + random.normal(size=(500, 4))
    first, second = combining.canonical(one, other, 2)
    pairs = (first(one), second(other)), CCA(2).fit_transform(one, other)
    ours, theirs = (np.corrcoef(a.T, b.T).diagonal(2) for a, b in pairs)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("method", ["cca", "svd"])
def test_a_word_of_one_signal_lands_where_the_other_would_put_it(method):
    random = np.random.default_rng(0)
    values, words = random.normal(size=(400, 6)), [f"w{n}" for n in range(400)]
    turned = values @ np.linalg.qr(random.normal(size=(6, 6)))[0]
    large = WordTable("features", "a", "abcdef", words, values)
    small = WordTable("features", "b", "abcdef", ["twin", *words[1:300]], turned[:300])
    space = combining.combine([small, large], method)
    assert combining.nearest(space, ["twin", *words])[0][1] == "w0"
    assert combining.retrieval(large, small, 1).mean() > 0.98
    noise = WordTable("features", "c", "abcdef", words, random.normal(size=(400, 6)))
    assert 0.4 < combining.retrieval(large, noise, 1).mean() < 0.6


def test_a_dictionary_constrains_tags_and_chunks():
    dictionary = Dictionary.of_text(["Run", "run", "the", "rare"], np.array([0, 1, 5, 2]))
    allowed = dictionary.allowed(["RUN", "new", "?!"])
    assert allowed.sum(axis=1).tolist() == [2, 12, 1]
    assert [np.array(CHUNKS)[own].tolist() for own in allowed_chunks(allowed)[::2]] == [
        ["NP", "VP"],
        ["O"],
    ]
    assert list(
        dictionary.most_frequent(1, ["new", "new", "new", "the", "The", "run"]).entries
    ) == ["the"]
