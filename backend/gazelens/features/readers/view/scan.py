"""One pass over the selected trials, which gathers what the page's tables are made from."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from gazelens.arrays import Ints
from gazelens.features.readers.compute.agreement import (
    ALL_PAIRS_LIMIT,
    Agreement,
    kendall_agreement,
    reader_totals,
)
from gazelens.features.readers.compute.tallies import Tally
from gazelens.saliency.maps import Maps
from gazelens.saliency.selection import no_trials
from gazelens.saliency.sources import Source


@dataclass(frozen=True, eq=False)
class Scan:
    """What the selected trials say of each reader and item. Readers are in the corpus's order."""

    agreement: Agreement
    reader_totals: Tally  # of the measure over words, in its unit
    items_per_reader: Ints
    readers_per_item: Ints
    memberships: set[tuple[str, str]]  # a reader's key, and the group of one of their trials or ""

    @property
    def items_in_panels(self) -> int:
        """How many items have too many readers to compare all pairs."""
        return int((self.readers_per_item > ALL_PAIRS_LIMIT).sum())

    def concatenate(self, later: "Scan") -> "Scan":
        """With the items of the next part."""
        return Scan(
            self.agreement.concatenate(later.agreement),
            self.reader_totals + later.reader_totals,
            self.items_per_reader + later.items_per_reader,
            np.append(self.readers_per_item, later.readers_per_item),
            self.memberships | later.memberships,
        )


def scan_trials(maps: Maps, source: Source) -> Scan:
    """Reads the trials of a gaze source part by part. Raises `NothingToShow` if there are none."""
    scan = reduce(Scan.concatenate, (_scan_part(part, source) for part in maps.parts()))
    if not scan.memberships:
        raise no_trials()
    return scan


def _scan_part(part: Maps, source: Source) -> Scan:
    reader_maps, n_readers = part.reader_maps(source), len(part.corpus.readers)
    return Scan(
        kendall_agreement(reader_maps, n_readers),
        reader_totals(reader_maps, n_readers),
        items_per_reader=np.bincount(reader_maps.reader, minlength=n_readers),
        readers_per_item=np.bincount(reader_maps.item, minlength=len(part.rows)),
        memberships={(trial.reader, trial.group or "") for trial in part.selected_trials(source)},
    )
