from collections import Counter

import pytest

from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import read_folder
from gazelens.text.syntax import has_heads


def read(real_data, name, folder):
    return CATALOGUE[name].read(read_folder(CATALOGUE[name].files, real_data / folder))


@pytest.mark.parametrize(
    ("name", "folder", "train", "test"),
    [
        ("ud-english", "ud", 25_147, 25_094),
        ("ud-german", "ud", 12_480, 16_499),
        ("conll2000", "conll2000", 211_727, 47_377),
    ],
)
def test_the_published_counts_of_tokens_hold(real_data, name, folder, train, test):
    dataset, tokens = read(real_data, name, folder), Counter()
    for item in dataset.items:
        (sentence,) = dataset.parses[item.text.key]
        tokens[item.variables["split"]] += sum(bool(token.tag) for token in sentence)
    assert tokens == {"train": train, "test": test} and not dataset.warnings


def test_the_german_dictionary(real_data):
    (table,) = read(real_data, "wiktionary-de", "ud").word_tables
    # Of the 68,060 published pairs, three repeat others but for a byte-order mark.
    assert (len(table.words), table.values.sum()) == (67_637, 68_057)


def test_onestop_has_a_tree_for_each_sentence(dataset):
    onestop = dataset("onestop-sample")
    sentences = [sentence for parse in onestop.parses.values() for sentence in parse]
    assert onestop.parser and sum(map(len, sentences)) == 1307
    for sentence in sentences:
        assert has_heads(sentence) and max(token.head for token in sentence) <= len(sentence)
        assert [token.relation for token in sentence if token.head == 0] == ["root"]
