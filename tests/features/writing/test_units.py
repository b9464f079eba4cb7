import json

import numpy as np
import pytest

from gazelens.saliency.maps import open_corpus
from gazelens.saliency.metrics.units import fisher_mean, unit_means
from gazelens.store.corpora.annotations import load_tags
from gazelens.store.corpora.items import load_items
from gazelens.text.rouge import Rouge
from gazelens.text.units import at_punctuation, sentences
from gazelens.text.words import Text

STORY = "Mara rowed out, although it rained. “She didn't mind.”"
UNITS = ["Mara rowed out ,", "although it rained .", "“ She did n't mind . ”"]
NUMBERS = [0, 0, 0, 1, 1, 1, 2, 2, 2]


def pieces(text, numbers):
    return [" ".join(np.array(text.words)[numbers == n]) for n in range(numbers[-1] + 1)]


@pytest.mark.parametrize(
    "marked",
    [
        "Dr. Li of the U.S. Navy left at 3 p.m. on Monday.| “Why?” he asked.| (Nobody knew.)",
        "A headline\n|The text begins.| No. 4 won!",
        "A line that\nwraps, says\nMara Li.\n\n|A heading\n\n|The end",
    ],
)
def test_sentences(marked):
    text = Text.split("", marked.replace("|", ""))
    assert pieces(text, sentences(text)) == [" ".join(piece.split()) for piece in marked.split("|")]


def test_the_split_at_punctuation():
    text = Text.split("", "She rowed (slowly) home, wet. It rained")
    expected = ["She rowed", "(slowly)", "home,", "wet.", "It rained"]
    assert pieces(text, at_punctuation(text, sentences(text))) == expected


def test_deleting_words_leaves_single_spaces_and_paragraphs():
    text = Text.split("", "a b c.\n\nd e f")
    assert text.without({0, 2, 5}).content == "b\n\nd e"
    assert text.without({0, 2, 5}).words == ["b", "d", "e"]


def test_equal_means_of_units_stay_tied():
    means = unit_means(np.array([0.1, 0.1, 0.1, 0.1, np.nan, np.nan]), np.array([0, 0, 0, 1, 1, 2]))
    assert means[0] == means[1] == pytest.approx(0.1) and np.isnan(means[2])


def test_a_perfect_correlation_does_not_swallow_the_others():
    expected = np.tanh((np.arctanh(0.999) + np.arctanh(-0.5)) / 2)
    assert fisher_mean(np.array([1, -0.5, np.nan])) == pytest.approx(expected)


def test_rouge_averages_over_references_and_reads_any_script():
    scores = Rouge("en")("The cats sat.", ["the cat sat", "a cat ran off"])
    assert scores == pytest.approx(
        {"rouge1": (1 + 2 / 7) / 2, "rouge2": 0.5, "rougeL": (1 + 2 / 7) / 2}
    )
    assert Rouge("da")("på ø", ["PÅ æ"])["rouge1"] == Rouge("zh")("猫跑", ["猫坐"])["rouge1"] == 0.5


def conllu(mark):
    lines = ["# newdoc id = story"]
    for sentence in (UNITS[:2], UNITS[2:]):
        tokens = [(word, n == 0) for unit in sentence for n, word in enumerate(unit.split())]
        lines += [
            f"{n}\t{word}\t_\tX\t_\t_\t0\t_\t_\t{mark if starts else '_'}"
            for n, (word, starts) in enumerate(tokens, 1)
        ] + [""]
    return "\n".join(lines).encode()


FILES = {
    "story.edus": "\n".join(UNITS).encode(),
    "STORY.EDUS.txt": ("\r\n\r\n".join(UNITS) + "\r\n").encode("utf-16"),
    "story.rsd": "".join(f"{n}\t{u}\t0\t_\n" for n, u in enumerate(UNITS, 1)).encode("cp1252"),
    "gum.conllu": conllu("Entity=x|Discourse=joint:1"),
    "disrpt.conllu": conllu("BeginSeg=Yes"),
}


def stored(store):
    with store.read() as session:
        corpus = open_corpus(session, "mine")
        units = {
            key: numbers for key, (_, numbers) in load_tags(session, corpus.id, None, "edu").items()
        }
        return load_items(session, corpus.id), units


@pytest.mark.parametrize("name", FILES)
def test_a_file_s_units_go_onto_the_corpus_s_text_and_stay(empty_store, cli, tmp_path, name):
    (tmp_path / "text.txt").write_text(STORY, encoding="utf-8")
    (tmp_path / name).write_bytes(FILES[name])
    for file in ("text.txt", name):
        assert cli(empty_store, "import", tmp_path / file, "--corpus", "mine")[0] == 0
    output = cli(empty_store, "run", "segment", "--corpus", "mine", "--by", "punctuation")[1]
    items, units = stored(empty_store)
    assert ([item.key for item in items], units) == (["text"], {"text": NUMBERS})
    assert "1 text kept" in output


def test_units_of_an_unknown_text_become_a_text_with_a_warning(empty_store, cli, tmp_path):
    (tmp_path / "text.txt").write_text("Another text.")
    for name in ("story.edus", "gum.conllu"):
        (tmp_path / name).write_bytes(FILES[name])
    files = (tmp_path / "text.txt", tmp_path / "gum.conllu")
    cli(empty_store, "import", *files, "--corpus", "mine", "--language", "en")
    assert stored(empty_store)[1] == {"gum-1": [0] * 4 + [1] * 4, "gum-2": [0] * 7}
    output = cli(empty_store, "import", tmp_path / "story.edus", "--corpus", "mine")[1]
    assert "spell no text of the corpus" in output and "story" in stored(empty_store)[1]


def test_a_broken_rsd_names_its_line(empty_store, cli, tmp_path):
    (tmp_path / "a.rsd").write_text("1\tMara rowed\nout again\n")
    code, _, error = cli(empty_store, "inspect", tmp_path / "a.rsd")
    assert code and "a.rsd" in error and "line 2" in error


def test_a_table_with_a_row_for_each_summary_keeps_them_all(empty_store, cli, tmp_path):
    rows = [{"article_id": "a", "article": STORY, "summary": s} for s in ("She rowed.", "Rain.")]
    (tmp_path / "news.json").write_text(json.dumps(rows))
    assert cli(empty_store, "import", tmp_path / "news.json", "--corpus", "mine")[0] == 0
    assert [item.references for item in stored(empty_store)[0]] == [("She rowed.", "Rain.")]
