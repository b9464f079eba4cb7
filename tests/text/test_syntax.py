"""Dependency trees."""

import numpy as np

from gazelens.text.syntax import Token, integration_cost, plain_parse
from gazelens.text.words import Text


def test_integration_cost_follows_the_errata():
    text = Text.split("t", "The reporter who attacked the senator admitted it")
    tags = ["DET", "NOUN", "PRON", "VERB", "DET", "NOUN", "VERB", "PRON"]
    columns = zip(text.spans.tolist(), text.words, tags, [2, 7, 4, 2, 6, 4, 0, 7], strict=True)
    parse = [[Token(*span, form, tag, head) for span, form, tag, head in columns]]
    assert integration_cost(parse, text).tolist() == [0, 3, 0, 1, 0, 1, 1, 0]
    # As in Gibson's (2000) own example.
    assert integration_cost(parse, text, at_dependent=False).tolist() == [0, 1, 0, 1, 0, 1, 3, 0]
    assert np.isnan(integration_cost(plain_parse(text), text)).all()
