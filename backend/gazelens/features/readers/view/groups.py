"""Groups of readers against each other: in whom they agree with, and in their mean per word."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats
from gazelens.features.readers.compute.agreement import ALL_PAIRS_LIMIT, pairs_within
from gazelens.features.readers.compute.tallies import ReaderPairs
from gazelens.features.readers.view.scan import Scan
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import Source
from gazelens.stats.corrections import ALPHA
from gazelens.stats.minimum import MIN_UNITS, why_untested
from gazelens.stats.permutation import group_agreement_test, sparse_group_agreement_test
from gazelens.stats.relations import group_difference_test
from gazelens.tables import Statistic, as_float
from gazelens.wording import p_value

_GroupPair = tuple[str, str]  # two groups' names


class GroupTestRow(TypedDict):
    """Two groups, with the tests of their agreement and of their means."""

    first: str
    second: str
    readers_first: int  # those who have any value
    readers_second: int
    tau_within: Statistic  # the mean over pairs of readers from one group
    tau_between: Statistic
    tau_p: Statistic  # one-sided: whether it is higher within
    mean_first: Statistic  # of its readers' means per word, in the measure's unit
    mean_second: Statistic
    difference: Statistic  # second minus first
    mean_p: Statistic  # two-sided
    tau_p_holm: NotRequired[Statistic]  # both corrected over the pairs of groups
    mean_p_holm: NotRequired[Statistic]


class Groups(NamedTuple):
    """The groups that have a reader all of whose selected trials are in that group."""

    members: dict[str, list[int]]  # the numbers of those readers, with the names sorted
    mixed_readers: int  # how many readers are left out, as their trials are not all in one group


def find_groups(readers: Sequence[str], scan: Scan) -> Groups:
    """`readers` are the keys of the corpus's readers, which give them their numbers."""
    groups_by_reader: dict[str, set[str]] = {reader: set() for reader in readers}
    for reader, group in scan.memberships:
        groups_by_reader[reader].add(group)
    members: dict[str, list[int]] = {}
    mixed_readers = 0
    for number, groups in enumerate(groups_by_reader.values()):
        if len(groups) > 1:
            mixed_readers += 1
        elif groups and groups != {""}:
            (group,) = groups
            members.setdefault(group, []).append(number)
    return Groups(dict(sorted(members.items())), mixed_readers)


def group_tests(maps: Maps, source: Source, groups: Groups, scan: Scan) -> list[GroupTestRow]:
    """A row for every two groups. Each of the two tests is corrected over these rows."""
    tests = [
        _test_groups(names, groups, pairs, scan.reader_totals.mean)
        for names, pairs in _reader_pairs(maps, source, groups, scan).items()
    ]
    return with_holm(with_holm(tests, "tau_p"), "mean_p")


def _reader_pairs(
    maps: Maps, source: Source, groups: Groups, scan: Scan
) -> dict[_GroupPair, ReaderPairs]:
    """For every two groups, the taus to test them by.

    Panels of all readers hold few pairs from small groups. So two groups that together have under
    half of the readers are compared again, by themselves.
    """
    pairs = dict.fromkeys(combinations(groups.members, 2), scan.agreement.pairs)
    if not scan.items_in_panels:
        return pairs
    everyone = np.arange(len(maps.corpus.readers))
    masks_of_small = {}
    for first, second in pairs:
        readers = groups.members[first] + groups.members[second]
        if len(readers) < np.count_nonzero(scan.items_per_reader) / 2:
            masks_of_small[first, second] = np.isin(everyone, readers)
    if masks_of_small:
        pairs |= dict.fromkeys(masks_of_small, ReaderPairs.empty())
        for part in maps.parts():
            for names, mask in masks_of_small.items():
                pairs[names] += pairs_within(part.reader_maps(source), mask)
    return pairs


def _test_groups(
    names: _GroupPair, groups: Groups, pairs: ReaderPairs, reader_means: Floats
) -> GroupTestRow:
    def readers_with_values(name: str) -> list[int]:
        return [reader for reader in groups.members[name] if not np.isnan(reader_means[reader])]

    def mean_of(readers: list[int]) -> float:
        return float(reader_means[readers].mean()) if readers else math.nan

    first, second = map(readers_with_values, names)
    both = np.array(first + second, dtype=int)
    pairs, in_first = pairs.among(both), np.isin(both, first)
    if len(both) <= ALL_PAIRS_LIMIT:
        within, between, tau_p = group_agreement_test(pairs.matrix(len(both)).mean, in_first)
    else:
        within, between, tau_p = sparse_group_agreement_test(
            pairs.first, pairs.second, pairs.taus.mean, in_first
        )
    mean_test = group_difference_test(reader_means[both], in_first, np.arange(len(both)))
    return {
        "first": names[0],
        "second": names[1],
        "readers_first": len(first),
        "readers_second": len(second),
        "tau_within": within,
        "tau_between": between,
        "tau_p": tau_p,
        "mean_first": mean_of(first),
        "mean_second": mean_of(second),
        "difference": mean_of(second) - mean_of(first),
        "mean_p": mean_test.p,
    }


def group_sentences(tests: Sequence[GroupTestRow]) -> list[str]:
    """The finding on agreement within groups, if there are exactly two: to name the best of
    several tests would be to pick a winner."""
    if len(tests) != 1:
        return []
    (test,) = tests
    fewest = min(test["readers_first"], test["readers_second"])
    if fewest < MIN_UNITS:
        return [f"The groups are not compared: {why_untested(fewest, 'readers in a group')}."]
    p = as_float(test["tau_p"])
    if math.isnan(p):
        return []
    verdict = "agree more" if p < ALPHA else "do not clearly agree more"
    return [
        f"Readers {verdict} within the groups {test['first']} and {test['second']} than between "
        f"them ({p_value(p)})."
    ]
