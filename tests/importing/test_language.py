import csv

import numpy as np
import pytest

from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import baseline
from gazelens.text.baselines import zipf
from gazelens.text.languages import identify_languages, standard_code
from tests.formats.test_translog import TYPED, log
from tests.importing.conftest import asc

GERMAN = "Der alte Leuchtturm wurde im letzten Winter von einem Sturm schwer beschädigt."
ENGLISH = "The old lighthouse was badly damaged by a storm during the last winter."


def language(lab):
    return lab.corpus()[0].about.language


def frequency_of_wurde(lab):
    with lab.store.read() as session:
        (part,) = Maps(session, open_corpus(session, "study")).parts()
        return -part.get(baseline("frequency")).values[3]


def test_german_is_identified_and_gets_german_frequencies(lab):
    code, out, _ = lab.run("import", lab.write("a.txt", GERMAN), "--corpus", "study")
    assert code == 0 and "language de, identified from the texts" in " ".join(out.split())
    assert frequency_of_wurde(lab) == pytest.approx(6.2, abs=0.05)


def test_a_wrong_language_is_corrected_and_frequencies_follow(lab):
    lab.add(lab.write("a.txt", GERMAN), "--language", "en")
    revision = lab.corpus()[0].revision
    assert frequency_of_wurde(lab) == pytest.approx(1.8, abs=0.05)
    assert "now in de, not en" in lab.run("corpus", "language", "study")[1]
    assert frequency_of_wurde(lab) == pytest.approx(6.2, abs=0.05)
    assert lab.corpus()[0].revision > revision  # which makes stored results stale
    assert "no language code" in lab.run("corpus", "language", "study", "german")[2]
    assert lab.run("corpus", "language", "study", "dut")[0] == 0 and language(lab) == "nl"


@pytest.mark.parametrize(
    ("text", "question"),
    [("Die Hand", "too short"), (f"{GERMAN}\n\n{ENGLISH}", "several languages (de, en)")],
)
def test_what_the_texts_do_not_tell_is_asked(lab, text, question):
    file = lab.write("a.txt", text)
    refusal = lab.refusal(file)
    assert question in refusal and "--language" in refusal and not lab.originals()
    lab.add(file, "--language", "DE")
    assert language(lab) == "de"


def test_a_files_own_statement_comes_before_its_text(lab):
    lab.add(
        lab.write("P01_T1.xml", log(TYPED).replace('source="en"', 'source="DA-dk"')), language=None
    )
    assert language(lab) == "da"


def test_a_later_import_must_be_in_the_corpuss_language(lab):
    lab.add(lab.write("a.txt", GERMAN), language=None)
    lab.add(lab.write("short.txt", "Die Hand"), language=None)
    english = lab.write("b.txt", ENGLISH)
    assert "corpus is in de, and this import is in en" in lab.refusal(english)
    assert "corpus is in de" in lab.refusal(english, "--language", "en")
    assert lab.add(english, "--language", "de")["items"] == 1 and language(lab) == "de"


def test_the_language_waits_for_the_words(lab):
    gaze = lab.write("anna.asc", asc([50, 150, 250]))
    lab.add(gaze, language=None)
    assert language(lab) == "und"
    rows = (f"{word},{100 * n},80,{100 * n + 100},120" for n, word in enumerate(GERMAN.split()))
    boxes = lab.write("keeper.csv", "\n".join(["word,left,top,right,bottom", *rows]))
    lab.add(gaze, "--areas", boxes, language=None)
    assert language(lab) == "de"


def test_a_language_without_frequencies_does_not_borrow_a_neighbours(lab):
    basque = "Itsasargi zaharra ekaitz batek larriki kaltetu zuen joan den neguan."
    assert (
        "no word frequencies for the language eu"
        in lab.add(lab.write("a.txt", basque), language=None)["warnings"]
    )
    assert np.isnan([zipf("de", "eu"), zipf("the", "cy"), zipf("the", "und")]).all()
    assert zipf("og", "no") > 7 and zipf("je", "hr") > 7


@pytest.mark.parametrize("written", ["xx", "", "english", "e1"])
def test_what_is_no_code_is_refused(written):
    with pytest.raises(ValueError, match="no language code"):
        standard_code(written)


def test_each_of_mecos_texts_is_identified(real_data):
    codes = {"Dutch": "nl", "English": "en", "Estonian": "et", "Finnish": "fi", "German": "de"}
    codes |= {"Greek": "el", "Hebrew": "he", "Italian": "it", "Korean": "ko", "Norwegian": "no"}
    codes |= {"Russian": "ru", "Spanish": "es", "Turkish": "tr"}
    (table,) = (real_data / "meco").rglob("supp_texts.csv")
    with table.open(encoding="utf-8", newline="") as file:
        rows = {name: cells[:12] for name, *cells in csv.reader(file) if name in codes}
    assert rows.keys() == codes.keys()
    for name, texts in rows.items():
        assert [identify_languages([text]) for text in texts] == [[codes[name]]] * 12, name
