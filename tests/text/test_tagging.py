import gzip
import os

import pytest

from gazelens.errors import GazelensError
from gazelens.text.tagging import find_tagger, hanta_tagger
from gazelens.text.words import Text


@pytest.fixture(scope="module", params=["HanTa", "spaCy"])
def tagger(request):
    if request.param == "HanTa":
        return hanta_tagger()
    found = find_tagger("en", os.environ.get("GAZELENS_TEST_SPACY_MODEL"))
    if not found.name.startswith("spaCy"):
        pytest.skip("no spaCy model is installed or named by GAZELENS_TEST_SPACY_MODEL")
    return found


def test_a_word_takes_the_tag_of_its_first_real_token(tagger):
    tags = tagger.tag(Text.split("", "She didn’t  buy the “expensive” house , sadly."))
    assert tags == ["PRON", "AUX", "VERB", "DET", "ADJ", "NOUN", "PUNCT", "ADV"]


def test_a_parse_has_sentences_without_white_space_and_spacy_finds_heads(tagger):
    text = Text.split("", "  Dogs   chase\ncats.\n\nShe didn’t sleep.")
    parse = tagger.parse(text)
    forms = [[text.content[token.start : token.end] for token in sentence] for sentence in parse]
    assert forms == [["Dogs", "chase", "cats", "."], ["She", "did", "n’t", "sleep", "."]]
    assert forms == [[token.form for token in sentence] for sentence in parse]
    heads = [token.head for token in parse[1]]
    assert heads == ([4, 4, 4, 0, 4] if tagger.name.startswith("spaCy") else [-1] * 5)


def test_accuracy_on_a_treebank(tagger, real_data):
    with gzip.open(real_data / "ud" / "en_ewt-ud-test.conllu.gz", "rt", encoding="utf-8") as file:
        blocks = file.read().strip().split("\n\n")
    hits = []
    for block in blocks:
        rows = [row for line in block.splitlines() if (row := line.split("\t"))[0].isdigit()]
        tags = tagger.tag(Text.split("", " ".join(row[1] for row in rows)))
        hits += [tag == row[3] for tag, row in zip(tags, rows, strict=True)]
    print(f"{tagger.name}: {sum(hits) / len(hits):.3f}")
    assert sum(hits) / len(hits) > (0.90 if tagger.name.startswith("spaCy") else 0.86)


def test_no_tagger_guesses_at_a_language_that_it_does_not_know():
    with pytest.raises(GazelensError, match="language 'yo'"):
        find_tagger("yo")
    with pytest.raises(GazelensError, match="GAZELENS_SPACY_MODEL"):
        find_tagger("en", "no-such-folder")
