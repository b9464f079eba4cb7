"""What the results of synthetic readers say, in sentences."""

from collections.abc import Mapping, Sequence

from gazelens.learning.scanpaths.realism import RATES
from gazelens.store.schema import Json
from gazelens.wording import count, decimal

PLAN, CURVE = "plan", "curve"  # keys of checkpoints
MODEL_TITLES = {
    "eyettention": "Eyettention",
    "lengths": "Saccade lengths alone",
    "habits": "Saccade lengths, given the last saccade and the words left",
}


def _is_known(value: float | None) -> bool:
    return value is not None and value == value


def _verdict(row: Json, name: str, above: str, below: str, neither: str) -> str:
    low, high = row[f"{name}_low"], row[f"{name}_high"]
    if not _is_known(low):
        return neither
    return above if low > 0 else below if high < 0 else neither


def _gain(row: Json) -> str:
    reach = "too few texts for an interval"
    if _is_known(row["gain_low"]):
        reach = f"95% interval {decimal(row['gain_low'])} to {decimal(row['gain_high'])}"
    return f"a lead of {decimal(row['gain'])}, {reach}"


def likelihood_findings(rows: Sequence[Json]) -> list[str]:
    own, lengths, habits = rows
    verdicts = ("better than", "worse than", "not clearly better than")
    return [
        f"On {count(own['texts'], 'held-out text')}, Eyettention predicts the next fixation "
        f"{_verdict(lengths, 'gain', *verdicts)} saccade lengths alone: {decimal(own['bits'])} "
        f"against {decimal(lengths['bits'])} bits a move ({_gain(lengths)}).",
        f"It is {_verdict(habits, 'gain', *verdicts)} a model that also knows the last saccade and "
        f"how many words are left, but no word ({_gain(habits)}).",
    ]


def rate_in_words(row: Json, name: str) -> str:
    value = row[name]
    return decimal(value, 2) if row["rate"] == "fixations_per_word" else f"{value:.1%}"


def realism_findings(tables: Mapping[str, Sequence[Json]]) -> list[str]:
    """One for the rates and one for the words, in each condition."""
    found = []
    for condition in dict.fromkeys(row.get("condition") for row in tables["rates"]):
        rates, likeness = (
            [row for row in tables[name] if row.get("condition") == condition]
            for name in ("rates", "likeness")
        )
        people = f"people in condition {condition}" if condition else "people"
        parts = [
            f"{RATES[row['rate']].lower()} {rate_in_words(row, 'simulated')} against "
            + rate_in_words(row, "people")
            + _verdict(row, "difference", " (clearly more)", " (clearly fewer)", "")
            for row in rates
        ]
        texts = count(max(row["texts"] for row in rates), "text")
        found.append(f"Simulated readers against {people}, on {texts} new to the model: ")
        found[-1] += f"{'; '.join(parts)}."
        verdicts = ("better than", "worse than", "not clearly better or worse than")
        found += [
            f"Word by word, their fixation counts follow those of {people} "
            f"{_verdict(row, 'difference', *verdicts)} word length does (Spearman "
            f"{decimal(row['simulated'])} against {decimal(row['length'])})."
            for row in likeness
        ]
    return found


def simulation_finding(summary: Json) -> str:
    return (
        f"{count(summary['readers'], 'simulated reader')} made "
        f"{count(summary['fixations'], 'fixation')} on {count(summary['items'], 'item')}, which "
        f"are now the corpus {summary['new_corpus']}."
    )
