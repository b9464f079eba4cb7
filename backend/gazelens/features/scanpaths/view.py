"""What the results of synthetic readers say, in sentences."""

from collections.abc import Mapping, Sequence

from gazelens.features.scanpaths.compute.realism import RATES
from gazelens.saliency.findings.significance import clear_sign, interval_in_words
from gazelens.tables import Json
from gazelens.wording import count, decimal

PLAN, CURVE = "plan", "curve"  # keys of checkpoints
MODEL_TITLES = {
    "eyettention": "Eyettention",
    "lengths": "Saccade lengths alone",
    "habits": "Saccade lengths, given the last saccade and the words left",
}
_MORE: dict[int | None, str] = {1: " (clearly more)", -1: " (clearly fewer)"}


def _against(difference: float, p: float | None) -> str:
    verdicts = {1: "better than", -1: "worse than", 0: "not clearly better or worse than"}
    sign = clear_sign(difference, p)
    return "not testably better than" if sign is None else verdicts[sign]


def _gain(row: Json) -> str:
    reach = interval_in_words(row["gain_low"], row["gain_high"], row["texts"])
    return f"a lead of {decimal(row['gain'])}, {reach}"


def likelihood_findings(rows: Sequence[Json]) -> list[str]:
    own, lengths, habits = rows
    first, second = (_against(row["gain"], row["p_holm"]) for row in (lengths, habits))
    return [
        f"On {count(own['texts'], 'held-out text')}, Eyettention predicts the next fixation "
        f"{first} saccade lengths alone: {decimal(own['bits'])} "
        f"against {decimal(lengths['bits'])} bits a move ({_gain(lengths)}).",
        f"It is {second} a model that also knows the last saccade and "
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
            + _MORE.get(clear_sign(row["difference"], row["p_holm"]), "")
            for row in rates
        ]
        texts = count(max(row["texts"] for row in rates), "text")
        found.append(f"Simulated readers against {people}, on {texts} new to the model: ")
        found[-1] += f"{'; '.join(parts)}."
        found += [
            f"Word by word, their fixation counts follow those of {people} "
            f"{_against(row['difference'], row['p'])} word length does (Spearman "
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
