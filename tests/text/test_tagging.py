import gzip
import os

import pytest
import spacy

from gazelens.errors import GazelensError, NoTagger
from gazelens.text.tagging import find_tagger, hanta_tagger
from gazelens.text.words import Text


@pytest.fixture(scope="module", params=["HanTa", "spaCy"])
def tagger(request):
    if request.param == "HanTa":
        return hanta_tagger()
    installed = [name for name in spacy.util.get_installed_models() if name.startswith("en_")]
    model = os.environ.get("GAZELENS_TEST_SPACY_MODEL") or min(installed, default=None)
    if not model:
        pytest.skip("no spaCy model is installed or named by GAZELENS_TEST_SPACY_MODEL")
    tagger = find_tagger("en", model)
    assert tagger.name.startswith("spaCy")
    return tagger


@pytest.fixture
def installed_models(tmp_path, monkeypatch):
    """Untrained models for English and German, installed as packages are."""
    for language in ("en", "de"):
        name = f"{language}_tiny"
        (tmp_path / f"{name}.py").write_text(
            f"import spacy\n\ndef load(**overrides):\n    return spacy.blank({language!r})\n"
        )
        (metadata := tmp_path / f"{name}-1.dist-info").mkdir()
        (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(spacy.util, "get_installed_models", lambda: ["de_tiny", "en_tiny"])


def test_an_installed_model_runs_only_when_it_is_named(installed_models):
    assert find_tagger("en").name.startswith("HanTa")
    assert find_tagger("en", "en_tiny").name.startswith("spaCy en_")
    with pytest.raises(NoTagger, match="set GAZELENS_SPACY_MODEL"):
        find_tagger("de")


def test_a_named_folder_serves_its_language_only(tmp_path):
    spacy.blank("de").to_disk(tmp_path)
    assert find_tagger("de", str(tmp_path)).name.startswith("spaCy de_")
    assert find_tagger("en", str(tmp_path)).name.startswith("HanTa")
    with pytest.raises(NoTagger, match="language 'fr'"):
        find_tagger("fr", str(tmp_path))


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
