"""Processor time of the HMM tagger's training against the number of tokens.

    python benchmarks/hmm.py [FOLDER]

FOLDER holds CoNLL-2000's files, as for `gazelens corpus add --from`; without it they are
downloaded. Each word type has 24 random features, as many as gaze, length and frequency give.
"""

import argparse
import time
from itertools import accumulate
from pathlib import Path

import numpy as np

from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.fetch import download, read_folder
from gazelens.features.language.compute.dictionary import TagDictionary
from gazelens.features.language.compute.hmm import Hmm, UntaggedText
from gazelens.settings import Settings
from gazelens.text.word_tables import COARSE_TAGS, coarse_tag

SIZES, ITERATIONS = (12_500, 25_000, 50_000, 100_000), 30


def main() -> None:
    """Prints the time of one training for each of the sizes."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder, entry = parser.parse_args().folder, CATALOGUE["conll2000"]
    files = (
        read_folder(entry.files, folder)
        if folder
        else download(entry.files, Settings(), lambda _: None)
    )
    sentences = [sentence for parse in entry.read(files).parses.values() for sentence in parse]
    for size in SIZES:
        ends = accumulate(map(len, sentences))
        sample = [sentence for sentence, end in zip(sentences, ends, strict=True) if end <= size]
        tokens = [token for sentence in sample for token in sentence]
        forms = [token.form for token in tokens]
        tags = [COARSE_TAGS.index(coarse_tag(token.tag) or "X") for token in tokens]
        types, of_token = np.unique(forms, return_inverse=True)
        text = UntaggedText(
            forms,
            np.array([len(sentence) for sentence in sample]),
            TagDictionary.from_tagged_text(forms, np.array(tags)).allowed_tags(forms),
            np.random.default_rng(0).normal(size=(len(types), 24))[of_token],
        )
        began = time.process_time()
        Hmm(text, seed=1).train(ITERATIONS)
        seconds = time.process_time() - began
        print(
            f"{len(forms):>7,} tokens  {seconds:5.1f} s  {1e6 * seconds / len(forms):4.0f} µs each"
        )


if __name__ == "__main__":
    main()
