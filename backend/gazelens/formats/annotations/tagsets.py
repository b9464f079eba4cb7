"""The part-of-speech tags of Universal Dependencies, and the Penn Treebank's in those terms."""

_FROM_PENN = {
    "ADJ": "JJ JJR JJS AFX",
    "ADP": "IN RP",
    "ADV": "RB RBR RBS WRB",
    "AUX": "MD",
    "CCONJ": "CC",
    "DET": "DT PDT WDT",
    "INTJ": "UH",
    "NOUN": "NN NNS",
    "NUM": "CD",
    "PART": "POS TO",
    "PRON": "PRP PRP$ WP WP$ EX",
    "PROPN": "NNP NNPS",
    "PUNCT": ". , : ( ) `` '' \" -LRB- -RRB- HYPH NFP",
    "SCONJ": "",
    "SYM": "# $",
    "VERB": "VB VBD VBG VBN VBP VBZ",
    "X": "FW LS ADD GW XX",
}
_TAGS = {
    tag: universal for universal, penn in _FROM_PENN.items() for tag in (universal, *penn.split())
}
_TAGS["CONJ"] = "CCONJ"  # its name in the first version


def universal_tag(tag: str) -> str:
    """The Universal Dependencies tag for one of its own or a Penn tag; empty for any other."""
    return _TAGS.get(tag, "")
