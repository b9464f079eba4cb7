import csv

import numpy as np
import pytest
import torch

from gazelens.attribution.generation.generator import TextGenerator
from gazelens.attribution.methods.attention import eager_attention
from gazelens.attribution.models.hub import describe_model
from gazelens.attribution.models.loading import load_model
from gazelens.attribution.options import MethodOptions
from gazelens.catalogue.entries import CATALOGUE
from gazelens.features.annotate.compute.edus import Segmenter
from gazelens.features.annotate.params import ENCODER, REVISION
from gazelens.features.attribute.params import Attribute
from gazelens.features.demo.job import SUMMARY_MODEL
from gazelens.formats.contents import Hints
from gazelens.formats.files import InputFile
from gazelens.formats.translog import translog
from gazelens.formats.unpacking import unpack
from gazelens.gaze.keystrokes import word_times
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source
from gazelens.saliency.writings import step_matrices
from gazelens.text.units import at_punctuation, sentences, starts_of
from gazelens.text.words import Text
from tests.features.writing.conftest import client_of
from tests.support import run_job


def test_copying_lies_near_the_diagonal_and_matches_cross_attention(
    empty_store, cli, real_data, from_hub
):
    store, logs = empty_store, real_data / "translog"
    assert cli(store, "import", *sorted(logs.glob("ACS08/*.gz")), "--corpus", "copying")[0] == 0
    with store.read() as session:
        (part,) = Maps(session, open_corpus(session, "copying")).parts()
        gaps = []
        for _, counts in step_matrices(part, Source("gaze", "key")):
            looked = [(step, np.flatnonzero(row)) for step, row in enumerate(counts) if row.any()]
            gaps.append(np.median([abs(np.median(words) - step) for step, words in looked]))
        item = part.items[0]
    assert len(gaps) == 16 and np.median(gaps) <= 5  # words; by chance, over 40
    model = from_hub(SUMMARY_MODEL)
    run_job(store, Attribute(corpus="copying", model=model, method="attention", decoding="forced"))
    site = client_of(store)
    view = site.get("/api/v1/corpora/copying/micro").json()
    scores = view["tables"]["scores"]
    assert "In 16 of 16 written texts" in view["warnings"][0]  # they are too long for t5-small
    run_scores = [row for row in scores if (row["kind"], row["segmentation"]) == ("run", "key")]
    # The interval allows for other texts, and there are only two, so only words are clear.
    assert [row["z_above_random"] > 0 for row in run_scores] == [True, True]
    assert run_scores[0]["z_above_random_low"] > 0
    with (logs / "counts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "ACS08" in row["file"]]
    total = site.get("/api/v1/corpora/copying/writers").json()["tables"]["total"][0]
    assert total["inserted"] - total["deleted"] == pytest.approx(
        sum(int(r["final_chars"]) for r in rows), abs=16
    )

    generator = TextGenerator(load_model(describe_model(model), "cpu"))
    explained = generator.explain(
        *generator.forced(item, item.text.content), MethodOptions(method="attention")
    )
    texts = {"text": f"summarize: {item.text.content}", "text_target": item.text.content}
    with eager_attention(generator.model), torch.no_grad():
        inputs = generator.model.tokenizer(**texts, return_tensors="pt")
        expected = generator.model.network(**inputs, output_attentions=True).cross_attentions[-1]
    steps = len(explained.scores.values)  # as far as the model follows the text
    assert 90 < steps <= 114
    np.testing.assert_allclose(explained.scores.values, expected[0].mean(dim=0)[:steps], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "least"), [("KTHJ08/P01_T1", 1), ("KTHJ08/P05_T2", 1), ("BML12/P03_T5", 0.9)]
)
def test_the_keys_of_a_translation_give_its_words_their_times(real_data, tmp_path, name, least):
    (file,) = unpack([("P01_T1.xml.gz", real_data / "translog" / f"{name}.xml.gz")], tmp_path)
    (recording,) = translog.read(InputFile(file.name, file.open), Hints()).recordings
    first, last = word_times(Text.split("", recording.written), recording.keystrokes).T
    known = ~np.isnan(first)
    assert known.mean() >= least and (first <= last)[known].all()
    assert np.corrcoef(np.flatnonzero(known), first[known])[0, 1] > 0.8


def test_the_segmenter_on_gum_documents_that_it_has_not_seen(published, from_hub):
    gum = CATALOGUE["gum"].read(published("gum"))
    assert sum(units[-1] + 1 for units in gum.units["sentence"].values()) == 765
    assert sum(len(item.references) for item in gum.items) == 40
    texts = [item.text for item in gum.items if item.key.endswith(("nasa", "sensitive"))]

    def f1(segment):
        def inside(find):
            return np.concatenate([starts_of(np.array(find(text))) for text in texts])

        among = ~inside(lambda text: gum.units["sentence"][text.key])
        predicted = inside(lambda text: segment(text, sentences(text)))[among]
        gold = inside(lambda text: gum.units["edu"][text.key])[among]
        return 2 * (predicted & gold).sum() / (predicted.sum() + gold.sum())

    assert f1(Segmenter(from_hub(ENCODER), REVISION, "cpu")) > 0.8 > 0.5 > f1(at_punctuation)


def test_the_writers_summaries(published):
    items = CATALOGUE["writer-summaries"].read(published("writer-summaries")).items
    assert (len(items), sum(len(item.references) for item in items)) == (109, 302)
