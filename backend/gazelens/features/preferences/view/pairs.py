"""The result of making pairs: each arm's verdicts and pairs, and what their agreement says."""

from collections.abc import Iterator, Sequence

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints
from gazelens.features.preferences.compute.criteria import CRITERIA, POLARITIES, Arm, Ranking
from gazelens.features.preferences.compute.pairs import Pair, normalised_content, tag
from gazelens.features.preferences.view.agreement import AgreementTables
from gazelens.features.preferences.view.checkpoints import CheckpointTables
from gazelens.saliency.findings.significance import verdict_on
from gazelens.tables import FindingRow, Statistic, as_float
from gazelens.text.words import Text
from gazelens.wording import count, decimal


class VerdictRow(TypedDict):
    """What an arm, or one of its readers, calls a text."""

    ranking: str  # `Arm.key`
    text_id: str
    reader: str | None
    verdict: str  # positive or negative
    gold: str | None
    score: Statistic  # in the criterion's unit


class PairRow(TypedDict):
    """A preference pair. `prompt`, `chosen` and `rejected` are as TRL takes them."""

    ranking: str  # `Arm.key`
    reader: str | None  # whose verdicts these are
    prompt: str  # the tag
    chosen: str
    rejected: str
    chosen_id: str
    rejected_id: str


class PairsTables(AgreementTables, CheckpointTables):
    """The result of `preference-pairs`. Its pairs and verdicts are those of the first seed."""

    findings: list[FindingRow]
    pairs: list[PairRow]
    verdicts: list[VerdictRow]


def verdict_rows(
    arm: Arm, ranking: Ranking, texts: Sequence[Text], gold: Ints
) -> Iterator[VerdictRow]:
    """One for each verdict that was given. `texts` and `gold` match the ranking's columns."""
    for row, text in np.argwhere(ranking.verdicts).tolist():
        yield {
            "ranking": arm.key,
            "text_id": texts[text].key,
            "reader": ranking.readers[row],
            "verdict": POLARITIES[ranking.verdicts[row, text]],
            "gold": POLARITIES.get(gold[text]),
            "score": ranking.scores[row, text],
        }


def pair_rows(arm: Arm, pairs: Sequence[Pair], texts: Sequence[Text]) -> Iterator[PairRow]:
    """The pairs, with the content and the key of each of their `texts` in place of its index."""
    contents = [normalised_content(text) for text in texts]
    for pair in pairs:
        yield {
            "ranking": arm.key,
            "reader": pair.reader,
            "prompt": tag(pair.polarity),
            "chosen": contents[pair.chosen],
            "rejected": contents[pair.rejected],
            "chosen_id": texts[pair.chosen].key,
            "rejected_id": texts[pair.rejected].key,
        }


def pairs_findings(tables: AgreementTables, corpus: str, pair_count: int) -> list[FindingRow]:
    """Which criterion agrees best with the gold polarities, and what scanpaths add to PLM-AS."""
    rows = [row for row in tables["agreement"] if not np.isnan(as_float(row["agreement"]))]
    if not rows:
        finding = f"There are {count(pair_count, 'pair')}, but no gold polarities to check them by."
        return [{"finding": finding}]
    contenders = [row for row in rows if row["criterion"] != "ground-truth"] or rows
    best = max(contenders, key=lambda row: as_float(row["agreement"]))
    subject = f"{best['title']} does best, and" if len(rows) > 1 else best["title"]
    findings = [
        f"{subject} gives {best['agreement']:.1%} of {count(best['texts'], 'text')} of {corpus} "
        f"their gold polarity; always naming the commoner one gives "
        f"{best['commoner_polarity']:.1%}."
    ]
    for test in tables["agreement_tests"]:
        if test["first"] == "plm-as" and test["second"] != "plm-as-plain":
            points = decimal(100 * as_float(test["difference"]), 1)
            findings.append(
                f"PLM-AS minus “{CRITERIA[test['second']].title}” is {points} points: "
                f"{verdict_on(test)}."
            )
    return [{"finding": finding} for finding in findings]
