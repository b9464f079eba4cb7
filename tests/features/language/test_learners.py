import itertools

import numpy as np
import pytest
from sklearn.cross_decomposition import CCA

from gazelens.features.language.compute import chains, combining
from gazelens.features.language.compute.dictionary import CHUNKS, TagDictionary, allowed_chunks
from gazelens.features.language.compute.discrimination import correct_when_held_out, selection_rates
from gazelens.features.language.compute.hmm import Hmm, UntaggedText
from gazelens.features.language.compute.parser import Parser, heads_of
from gazelens.features.language.compute.tagger import Tagger, best_path
from gazelens.features.language.compute.transitions import is_projective, oracle
from gazelens.text.syntax import Token
from gazelens.text.word_tables import WordTable


@pytest.mark.parametrize("seed", range(4))
def test_forward_backward_and_viterbi_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(chains, "_BATCH_SIZE", 4)
    rng, lengths = np.random.default_rng(seed), np.array([3, 1, 5, 2, 3, 4])
    transitions = rng.dirichlet(np.ones(4), (4, 4))
    emissions = rng.random((18, 3))
    if seed % 2 == 0:
        emissions[:, 2] = 0  # a tag that no token may have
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
    computed = chains.forward_backward(transitions, emissions, lengths)
    for actual, expected in zip(computed, (likelihood, posteriors, counts), strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-12)
    assert chains.viterbi(transitions, emissions, lengths).tolist() == best


def test_the_tagger_s_viterbi_equals_brute_force():
    rng = np.random.default_rng(0)
    for length in (1, 2, 5):
        scores, transitions = rng.normal(size=(length, 3)), rng.normal(size=(4, 4))
        totals = {
            path: scores[range(length), path].sum() + transitions[(3, *path), (*path, 3)].sum()
            for path in itertools.product(range(3), repeat=length)
        }
        assert tuple(best_path(scores, transitions)) == max(totals, key=totals.get)


def trees(length):
    for heads in itertools.product(range(length + 1), repeat=length):
        ancestors = np.array([*heads, length])
        for _ in range(3):
            ancestors = ancestors[ancestors]
        if (ancestors == length).all():
            yield list(heads)


@pytest.mark.parametrize(("length", "n_trees"), [(1, 1), (2, 3), (3, 12), (4, 55), (5, 273)])
def test_the_oracle_rebuilds_every_projective_tree(length, n_trees):
    projective = list(filter(is_projective, trees(length)))
    assert len(projective) == n_trees  # the ternary numbers count them
    for heads in projective:
        for state, move, _ in oracle(heads, range(length)):
            assert state.legal_moves()[move]
        assert (state.heads[:-2], state.labels[:-2]) == (heads, list(range(length)))


def planted(size, signal, classes=3):
    """Tags that nothing tells but a feature, if that."""
    rng = np.random.default_rng(0)
    tags = rng.integers(classes, size=size)
    extra = rng.normal(size=(size, classes)) * 0.3 + signal * np.eye(classes)[tags]
    forms = ["".join(word) for word in rng.choice(list("abcdefgh"), (size, 6))]
    return forms, tags, extra - extra.mean(axis=0)


SIGNAL_AND_NOISE = pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.85, 1), (0, 0, 0.43)])


@SIGNAL_AND_NOISE
def test_the_tagger_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    forms, tags, extra = planted(900, signal)
    sentences = [slice(n, n + 6) for n in range(0, 900, 6)]
    tagger = Tagger(forms, sentences[:100], sentences[100:])
    predicted = tagger.train_and_tag(tags, np.ones((900, 3), bool), extra, 5, 1)
    assert low <= (predicted == tags[600:]).mean() <= high
    assert (
        tagger.train_and_tag(tags, np.eye(3, dtype=bool)[tags], extra, 1, 1) == tags[600:]
    ).all()


@SIGNAL_AND_NOISE
def test_the_hmm_finds_a_planted_signal_and_its_likelihood_never_falls(signal, low, high):
    forms, tags, extra = planted(1200, signal)
    allowed = np.eye(3, dtype=bool)[tags] | (np.arange(1200) >= 300)[:, None]
    train, test = (
        UntaggedText(forms[part], np.full(len(tags[part]) // 6, 6), allowed[part], extra[part])
        for part in (slice(900), slice(900, None))
    )
    model = Hmm(train, seed=1).train(12)
    assert (np.diff(model.curve, axis=0) > -1e-8).all()
    assert low <= (model.tag(test) == tags[900:]).mean() <= high


@pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.93, 1), (0, 0, 0.6)])
def test_the_parser_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    forms, first_is_head, extra = planted(400, signal, classes=2)
    heads = [head for is_head in first_is_head[::2] for head in ((0, 1) if is_head else (2, 0))]
    tokens = [
        Token(0, 0, form, "X", head, "dep" if head else "root")
        for form, head in zip(forms, heads, strict=True)
    ]
    sentences = [slice(n, n + 2) for n in range(0, 400, 2)]
    predicted, _ = Parser(tokens, sentences[:100]).train_and_parse(sentences[100:], 2 * extra, 5, 1)
    gold = [head for sentence in sentences[100:] for head in heads_of(tokens[sentence])]
    assert low <= (predicted == gold).mean() <= high


@pytest.mark.parametrize(("signal", "low", "high"), [(2, 0.97, 1), (0, 0.4, 0.58)])
def test_logistic_regression_finds_a_planted_signal_and_none_in_noise(signal, low, high):
    _, tags, extra = planted(400, signal, classes=2)
    features = np.column_stack([extra[:, 0], np.random.default_rng(1).normal(size=(400, 5))])
    assert low <= correct_when_held_out(features, tags == 0, np.arange(400) % 5).mean() <= high
    assert (selection_rates(features, tags == 0, 1) > 0.5).tolist() == [signal > 0, *[False] * 5]


def test_cca_finds_scikit_learn_s_correlations():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 5))
    y = x[:, :2] @ rng.normal(size=(2, 4)) + rng.normal(size=(500, 4))
    project_x, project_y = combining.cca_projections(x, y, 2)
    pairs = (project_x(x), project_y(y)), CCA(2).fit_transform(x, y)
    actual, expected = (np.corrcoef(a.T, b.T).diagonal(2) for a, b in pairs)
    np.testing.assert_allclose(actual, expected, atol=1e-3)


@pytest.mark.parametrize("method", ["cca", "svd"])
def test_a_word_of_one_signal_lands_where_the_other_would_put_it(method):
    rng = np.random.default_rng(0)
    values, words = rng.normal(size=(400, 6)), [f"w{n}" for n in range(400)]
    rotated = values @ np.linalg.qr(rng.normal(size=(6, 6)))[0]
    large = WordTable("features", "a", "abcdef", words, values)
    small = WordTable("features", "b", "abcdef", ["twin", *words[1:300]], rotated[:300])
    space = combining.combine([small, large], method)
    assert combining.nearest_neighbours(space, ["twin", *words])[0][1] == "w0"
    assert combining.retrieval_ranks(large, small, 1).mean() > 0.98
    noise = WordTable("features", "c", "abcdef", words, rng.normal(size=(400, 6)))
    assert 0.4 < combining.retrieval_ranks(large, noise, 1).mean() < 0.6


def test_a_dictionary_constrains_tags_and_chunks():
    dictionary = TagDictionary.from_tagged_text(
        ["Run", "run", "the", "rare"], np.array([0, 1, 5, 2])
    )
    allowed = dictionary.allowed_tags(["RUN", "new", "?!"])
    assert allowed.sum(axis=1).tolist() == [2, 12, 1]
    assert [np.array(CHUNKS)[mask].tolist() for mask in allowed_chunks(allowed)[::2]] == [
        ["NP", "VP"],
        ["O"],
    ]
    assert list(
        dictionary.most_frequent(1, ["new", "new", "new", "the", "The", "run"]).entries
    ) == ["the"]
