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
_TAGS = {tag: own for own, penn in _FROM_PENN.items() for tag in (own, *penn.split())}
_TAGS["CONJ"] = "CCONJ"  # its name in the first version


def universal_tag(tag: str) -> str:
    """Empty for a tag of another set."""
    return _TAGS.get(tag, "")
