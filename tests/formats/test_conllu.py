import gzip

import pytest

from gazelens.formats.annotations import conllu
from gazelens.formats.contents import Hints
from gazelens.formats.files import BadFile, InputFile
from gazelens.text.syntax import word_tags


def word(number, form, tag="_", misc="_", head="_", relation="_"):
    return "\t".join([str(number), form, "_", tag, *"__", str(head), relation, "_", misc])


WORDS = [
    word(1, "(", "PUNCT", "SpaceAfter=No"),
    word(2, "Geh", "VERB"),
    word("2.1", "du", "PRON"),
    word("3-4", "zum"),
    word(3, "zu", "ADP"),
    word(4, "dem", "DET"),
    word(5, "1 000", "NUM", "SpaceAfter=No"),
    word(6, ")", "PUNCT"),
    word(7, "!", "PUNCT"),
]


def read(*lines):
    file = InputFile.of("bank.conllu", "\r\n".join(lines).encode("utf-8-sig"))
    assert conllu.recognises(file)
    return conllu.read(file, Hints())


def test_tags_attach_to_white_space_words():
    contents = read("# sent_id = s1", "# text = (Geh  zum 1 000) !", *WORDS)
    assert contents.items[0].text.content == "(Geh  zum 1 000) !"
    tags = word_tags(contents.parses["s1"], contents.items[0].text)
    assert tags == ["VERB", "ADP", "NUM", "NUM", "PUNCT"]
    assert [token[:3] for token in contents.parses["s1"][0][2:4]] == [(6, 9, "zu"), (6, 9, "dem")]


def test_the_text_is_made_from_tokens_if_it_is_absent_or_wrong():
    contents = read(*WORDS, "", "# text = Something else", *WORDS)
    assert [item.key for item in contents.items] == ["bank-1", "bank-2"]
    assert {item.text.content for item in contents.items} == {"(Geh zum 1 000) !"}
    assert "in 1 sentence" in contents.warnings[0]
    assert "line 11" in contents.warnings[0]


def test_sentences_without_blank_lines_or_tags():
    contents = read(word("1-2", "Im"), word(1, "In"), word(2, "dem"), word(1, "Ja"))
    assert [item.text.content for item in contents.items] == ["Im", "Ja"]


def test_two_spaces_in_a_form_do_not_shift_the_columns():
    contents = read(word(1, "1  000", "NUM", head=0, relation="root"))
    assert contents.parses["bank-1"][0][0][2:6] == ("1  000", "NUM", 0, "root")


def test_documents_become_articles():
    one = word(1, "Ja")
    contents = read(one, "", "# newdoc id = a", one, "", one, "", "# newdoc", one)
    assert [item.variables.get("article") for item in contents.items] == [None, "a", "a", "bank-3"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([(1, 0), (2, 3)], "line 2: the head is word 3, in a sentence of 2 words"),
        ([(1, 0), (2, "x")], "line 2: the head 'x' is no word's number"),
        ([(1, 0), (2, -1)], "line 2: the head '-1' is no word's number"),
        ([(1, 0), (2, "9" * 5000)], "line 2: the head '9+' is no word's number"),
        ([(1, 0), ("2.0", 1)], "line 2: this is not a line of CoNLL-U"),
        ([(1, 0), (2, 3), (3, 2)], "line 2: the heads lead from “w” back to it"),
        ([(1, 1)], "line 1: the heads lead"),
        ([(1, 0), (3, 1)], "line 2: word 2 of the sentence has the number 3"),
    ],
)
def test_a_broken_tree_is_refused(words, message):
    with pytest.raises(BadFile, match=message):
        read(*(word(number, "w", head=head) for number, head in words))


def test_a_faulty_line_is_named():
    with pytest.raises(BadFile, match="line 2: this is not a line of CoNLL-U"):
        read(WORDS[0], "2 Geh _ VERB")


def test_a_table_of_ten_numbers_is_not_recognised():
    assert not conllu.recognises(InputFile.of("a.tsv", b"\t".join([b"1"] * 10)))


@pytest.mark.parametrize("name", ["en_ewt-ud-dev", "de_gsd-ud-test"])
def test_real_treebanks_against_their_raw_lines(real_data, name):
    """The expectation is cut from the lines, as the parser itself uses the conllu library."""
    content = gzip.decompress((real_data / f"ud/{name}.conllu.gz").read_bytes()).decode()
    contents = read(content)
    assert not contents.warnings
    for item, block in zip(contents.items, content.strip().split("\n\n"), strict=True):
        lines = block.split("\n")
        assert f"# text = {item.text.content}" in lines
        rows = [line.split("\t") for line in lines if not line.startswith("#")]
        expected = [(row[1], row[3], int(row[6]), row[7]) for row in rows if row[0].isdigit()]
        [words] = contents.parses[item.key]
        assert [token[2:6] for token in words] == expected
        # A word's span spells its form, or that of the multiword token which holds it.
        surface_forms = [form for form, *_ in expected]
        for row in rows:
            if "-" in row[0]:
                first, last = map(int, row[0].split("-"))
                surface_forms[first - 1 : last] = [row[1]] * (last - first + 1)
        assert [item.text.content[token.start : token.end] for token in words] == surface_forms
