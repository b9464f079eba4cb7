"""Attention by head and attention flow, against the model's own weights and NetworkX."""

import networkx
import numpy as np
import pytest
import transformers

from gazelens.text.words import Item, Text
from tests.attribution.helpers import assert_close, explained

ITEM = Item("", Text.split("", "the film is light and she did row"))


@pytest.fixture(scope="module")
def weights(classifier):
    """(layers, heads, queries, tokens)"""
    network = transformers.AutoModel.from_pretrained(classifier, attn_implementation="eager")
    inputs = transformers.AutoTokenizer.from_pretrained(classifier)(
        ITEM.text.content, return_tensors="pt"
    )
    return np.array([w[0].detach() for w in network(**inputs, output_attentions=True).attentions])


def test_every_head_is_kept(classifier, weights):
    (explanation,) = explained(classifier, [ITEM], method="attention-heads")
    expected = weights[:, :, 1:-1].mean(axis=2)
    assert_close(explanation.scores.values, expected)
    assert_close(
        explanation.scores.on_words(ITEM.text.spans, layer=2, head=1), expected[1, 0, 1:-1]
    )
    assert_close(explanation.scores.on_words(ITEM.text.spans), expected[2, :, 1:-1].mean(axis=0))


@pytest.mark.parametrize(("layer", "query"), [(-1, "decision"), (2, "all"), (1, "all")])
def test_flow_is_the_maximum_flow(classifier, weights, layer, query):
    tokens, top = weights.shape[-1], layer % 4
    graph = networkx.DiGraph()
    for (level, upper, lower), weight in np.ndenumerate(weights[:top].mean(axis=1)):
        graph.add_edge((level + 1, upper), (level, lower), capacity=(weight + (upper == lower)) / 2)
    queries = [0] if query == "decision" else range(1, tokens - 1)
    graph.add_edges_from(("source", (top, token)) for token in queries)
    flows = [networkx.maximum_flow_value(graph, "source", (0, token)) for token in range(tokens)]
    (explanation,) = explained(
        classifier, [ITEM], method="attention-flow", layer=layer, query=query
    )
    assert_close(explanation.scores.values, np.array(flows) / len(queries))
