"""The files that taggers and parsers learn from: treebanks and a tag dictionary."""
# ruff: noqa: E501

from gazelens.catalogue.origins import Repository, files_in

TREEBANKS = {
    "en": files_in(
        Repository(
            "UniversalDependencies/UD_English-EWT", "15d613d8447b3478787d4c278730a1e48a945efb"
        ),
        "",
        {
            "en_ewt-ud-dev.conllu": "531a54ff90d6ab12201c5a50c3e78e6ddac4de69abc4bce5d275d3cd29efe2b6",
            "en_ewt-ud-test.conllu": "e266e515a0a7547657ed3d90d9ba46487d6bd251f27ad4269d4e8a427c8555cd",
        },
    ),
    "de": files_in(
        Repository(
            "UniversalDependencies/UD_German-GSD", "297fcf350481058d0737a27f0f8fd03b2eadd67a"
        ),
        "",
        {
            "de_gsd-ud-dev.conllu": "00431f2624cbbf66796c097a9303bbc8f8e8ca88ef35c4c5664aa396b2d674c9",
            "de_gsd-ud-test.conllu": "bceb8e867ba3ee7f1449d44fb31538d63a514f07e6763e7d9a5ffe794407bed4",
        },
    ),
}
CONLL2000 = files_in(
    Repository("teropa/nlp", "f89bc5a15b516208de1cfe2abe9692b7ed9a43e2"),
    "resources/corpora/conll2000",
    {
        "train.txt": "82033cd7a72b209923a98007793e8f9de3abc1c8b79d646c50648eb949b87cea",
        "test.txt": "73b7b1e565fa75a1e22fe52ecdf41b6624d6f59dacb591d44252bf4d692b1628",
    },
)

WIKTIONARY_DE = files_in(
    Repository(
        "napsternxg/wikily-supervised-pos-tagger", "99ad78c168b2e0c17fd66ffc00431c86a4ee6d0a"
    ),
    "derived-dicts",
    {"de-wik-20120320.dic": "a659c31a773619d8b8c364d98753ce1153b6caf97ac0475fc29ba9c535ac5f1f"},
)
