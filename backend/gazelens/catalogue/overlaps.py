"""Public data that models are trained on, and which texts it holds.

sst.safetensors has hashes of SST's sentences, so that they are known in any corpus and with no
download. `sst_fingerprints` makes its content.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from gazelens.arrays import Ints
from gazelens.catalogue.entries import CATALOGUE
from gazelens.catalogue.loaders.published import SPLITS
from gazelens.text.fingerprints import Fingerprints
from gazelens.text.words import Item

SST_FINGERPRINTS = Path(__file__).with_name("sst.safetensors")


@dataclass(frozen=True)
class PublicData:
    """A data set that models are known to be trained on."""

    title: str
    pattern: str  # in the name of a model or of a data set
    sst_splits: tuple[str, ...] = ()  # the splits of SST whose sentences it holds
    # The catalogue's corpora that it holds: one split, or with None the whole.
    entries: Mapping[str, str | None] = field(default_factory=dict)

    @cached_property
    def _fingerprints(self) -> Fingerprints:
        return Fingerprints.load(SST_FINGERPRINTS, self.sst_splits)

    def may_hold(self, entry: str | None) -> bool:
        """Whether it could hold any item of a corpus. `entry` is what `entry_of` gives for that."""
        return bool(self.sst_splits) or entry in self.entries

    def holds(self, item: Item, entry: str | None) -> bool:
        """Whether it holds this item of that corpus."""
        if entry and entry in self.entries:
            return self.entries[entry] in (None, item.variables.get("split"))
        return bool(self.sst_splits) and self._fingerprints.contains(item.text.content)


_XQUAD = {"squad": "test", **dict.fromkeys(("webqamgaze", "webqamgaze-es", "webqamgaze-de"))}
PUBLIC_DATA = (
    # Of GLUE's tasks, only SST-2 has labels that a sentiment corpus shares.
    PublicData("SST's training split", r"sst[-_]?[25]?|glue", ("train",)),
    # SST was made from these reviews, and split anew.
    PublicData("the Rotten Tomatoes reviews", r"rotten[-_]?tomatoes", tuple(SPLITS)),
    # XQuAD, and so WebQAmGaze, is from SQuAD's development split, which shares no article.
    PublicData("SQuAD's training split", r"squad(v?[12])?", entries={"squad": "train"}),
    PublicData("XQuAD", r"xquad", entries=_XQUAD),
    PublicData("MCTest's training split", r"mctest", entries={"mctest": "train"}),
    PublicData(
        "OneStopQA", r"onestop[-_]?qa", entries=dict.fromkeys(("onestopqa", "onestop-sample"))
    ),
)


def public_data_named(names: Iterable[str]) -> list[PublicData]:
    """The data sets that any of these names of models or data sets mentions."""
    joined = " ".join(names).lower()
    return [
        data
        for data in PUBLIC_DATA
        if re.search(rf"(?<![a-z0-9])({data.pattern})(?![a-z0-9])", joined)
    ]


def entry_of(about: Mapping[str, Any]) -> str | None:
    """The catalogue's name of a corpus, from its stored `About`. None if it is no entry."""
    for name, entry in CATALOGUE.items():
        if (entry.about.title, entry.about.credit) == (about["title"], about.get("credit")):
            return name
    return None


def sst_fingerprints(items: Sequence[Item]) -> dict[str, Ints]:
    """By split, the hashes of the sentences of the catalogue's SST."""
    return {
        split: Fingerprints.of(
            item.text.content for item in items if item.variables["split"] == split
        ).hashes
        for split in SPLITS
    }
