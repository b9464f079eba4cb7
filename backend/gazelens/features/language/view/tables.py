"""The tables that the language experiments leave.

Accuracies, and differences between them, are shares from 0 to 1. `low` and `high` bound a 95%
interval. A `system` is a key of `SYSTEMS`, or else a title.
"""

from collections.abc import Iterable
from typing import NotRequired, TypeVar

from typing_extensions import TypedDict

from gazelens.saliency.findings.significance import DifferenceColumns, PValueColumns
from gazelens.tables import AnyRow, FindingRow, Statistic, WarningRow

# The five systems that every experiment compares, by their extra features.
SYSTEMS = {
    "none": "No extra features",
    "lexical": "Length and frequency",
    "gaze": "Gaze",
    "both": "Gaze, length and frequency",
    "shuffled": "Shuffled gaze",
}
_Row = TypeVar("_Row", bound=AnyRow)
_ClassColumn = TypedDict("_ClassColumn", {"class": str})  # a part of speech, function or chunk


class FactRow(TypedDict):
    """A fact about the data, in words."""

    what: str
    value: str


class FeatureRow(TypedDict):
    """One of Barrett's (2018) gaze features, and whether the corpus could give it."""

    feature: str
    title: str
    group: str
    used: bool


class SystemRow(TypedDict):
    """A system's accuracy, as the mean over seeds."""

    comparison: str
    system: str
    title: str
    mean: Statistic
    low: Statistic
    high: Statistic
    worst_seed: Statistic
    best_seed: Statistic


class ContrastRow(DifferenceColumns):
    """The paired difference between two systems' accuracies."""

    comparison: str
    title: str
    units: int  # the independent ones in the test set
    seeds: int


class PairRow(PValueColumns):
    """How well gaze tells two classes apart. The test is against the majority class."""

    first: str
    second: str
    error_reduction: Statistic  # (accuracy - majority) / (1 - majority)
    low: Statistic
    high: Statistic
    accuracy: Statistic
    majority: float  # the larger class's share of the words
    words: int
    # The error reductions of the other systems.
    lexical: Statistic
    both: Statistic
    shuffled: Statistic


class SelectionRow(TypedDict):
    """A gaze feature in stability selection."""

    feature: str
    selected: float  # the share of fits that keep it
    share_of_votes: float  # its share of all that the fits keep


class DistributionRow(_ClassColumn):
    """A gaze feature's percentiles and mean over a class's words, in the feature's unit."""

    feature: str
    words: int
    p5: float
    q1: float
    median: float
    q3: float
    p95: float
    mean: float


class ChangeColumns(PValueColumns):
    """A tested change in accuracy."""

    change: Statistic
    low: Statistic
    high: Statistic


class ClassRow(_ClassColumn, ChangeColumns):
    """Each system's accuracy on one class's test tokens. The change is `both` minus `lexical`."""

    tokens: int
    none: Statistic
    lexical: Statistic
    gaze: Statistic
    both: Statistic
    shuffled: Statistic


class LikelihoodRow(TypedDict):
    """The training text's log-likelihood in nats before an iteration of EM, for the first seed."""

    system: str
    iteration: int
    log_likelihood: Statistic
    with_prior: Statistic


class GroupRow(ChangeColumns):
    """A group of features "alone" against no features, or "left out" against all groups."""

    group: str
    use: str
    accuracy: Statistic


class DictionarySizeRow(TypedDict):
    """A system's accuracy with a tag dictionary of so many entries."""

    entries: int
    system: str
    title: str
    accuracy: Statistic
    low: Statistic
    high: Statistic


class SimilarityRow(_ClassColumn):
    """The cosine between two languages' mean gaze on a class, and its mean with gaze shuffled."""

    cosine: Statistic
    cosine_shuffled: Statistic
    centred: Statistic  # of standardised features, measured from the average class
    centred_shuffled: Statistic


class RetrievalRow(TypedDict):
    """How well a signal's held-out words are found in the largest signal after rotation."""

    signal: str
    reference: str
    words: int
    first: float  # the share of words that rank first
    beaten: float  # the mean share of other words that rank lower


class NeighbourRow(TypedDict):
    """A frequent noun's nearest neighbour among the other frequent nouns."""

    space: str
    word: str
    nearest: str
    cosine: float


class MapRow(_ClassColumn):
    """A word's place in the t-SNE map of a space."""

    space: str
    word: str
    x: float
    y: float


class ReportTables(TypedDict):
    """What every experiment leaves."""

    findings: list[FindingRow]
    warnings: list[WarningRow]
    data: list[FactRow]


class ExperimentTables(ReportTables):
    """Each experiment leaves some of these, and its page shows those that are there."""

    features: NotRequired[list[FeatureRow]]
    systems: NotRequired[list[SystemRow]]
    contrasts: NotRequired[list[ContrastRow]]
    # pos-discrimination and function-discrimination
    pairs: NotRequired[list[PairRow]]
    selection: NotRequired[list[SelectionRow]]
    distributions: NotRequired[list[DistributionRow]]
    # hmm-tagger
    classes: NotRequired[list[ClassRow]]
    likelihood: NotRequired[list[LikelihoodRow]]
    groups: NotRequired[list[GroupRow]]
    dictionary_sizes: NotRequired[list[DictionarySizeRow]]
    # language-transfer
    similarity: NotRequired[list[SimilarityRow]]
    # combine-signals
    retrieval: NotRequired[list[RetrievalRow]]
    neighbours: NotRequired[list[NeighbourRow]]
    map: NotRequired[list[MapRow]]


def grouped(rows: Iterable[_Row], column: str) -> dict[str, list[_Row]]:
    """The rows by their value in a column, in the order of first appearance."""
    groups: dict[str, list[_Row]] = {}
    for row in rows:
        groups.setdefault(row[column], []).append(row)
    return groups
