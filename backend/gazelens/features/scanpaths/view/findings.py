"""What the results of training a model of scanpaths and of simulating readers say, in sentences."""

from collections.abc import Sequence

from gazelens.features.scanpaths.compute.realism import RATES, RateRow, RealismTables
from gazelens.features.scanpaths.view.tables import LikelihoodRow, SimulationSummary
from gazelens.saliency.findings.significance import clear_sign, interval_in_words
from gazelens.tables import Statistic
from gazelens.wording import count, decimal

# Both by the `clear_sign` of a difference.
_COMPARISONS = {
    1: "better than",
    -1: "worse than",
    0: "not clearly better or worse than",
    None: "not testably better than",
}
_RATE_REMARKS = {1: " (clearly more)", -1: " (clearly fewer)", 0: "", None: ""}


def likelihood_findings(rows: Sequence[LikelihoodRow]) -> list[str]:
    """Eyettention against each of the two baselines."""
    eyettention, lengths, habits = rows
    against_lengths = _COMPARISONS[clear_sign(lengths["gain"], lengths["p_holm"])]
    against_habits = _COMPARISONS[clear_sign(habits["gain"], habits["p_holm"])]
    return [
        f"On {count(eyettention['texts'], 'held-out text')}, Eyettention predicts the next "
        f"fixation {against_lengths} saccade lengths alone: {decimal(eyettention['bits'])} "
        f"against {decimal(lengths['bits'])} bits a move ({_lead_in_words(lengths)}).",
        f"It is {against_habits} a model that also knows the last saccade and "
        f"how many words are left, but no word ({_lead_in_words(habits)}).",
    ]


def _lead_in_words(row: LikelihoodRow) -> str:
    interval = interval_in_words(row["gain_low"], row["gain_high"], row["texts"])
    return f"a lead of {decimal(row['gain'])}, {interval}"


def realism_findings(tables: RealismTables, condition: str = "") -> list[str]:
    """One for the rates, and one for the fixation counts word by word. None without any rate."""
    if not tables["rates"]:
        return []
    people = f"people in condition {condition}" if condition else "people"
    texts = count(max(row["texts"] for row in tables["rates"]), "text")
    rates = "; ".join(_rate_in_words(row) for row in tables["rates"])
    findings = [f"Simulated readers against {people}, on {texts} new to the model: {rates}."]
    for row in tables["likeness"]:
        comparison = _COMPARISONS[clear_sign(row["difference"], row["p"])]
        findings.append(
            f"Word by word, their fixation counts follow those of {people} {comparison} word "
            f"length does (Spearman {decimal(row['simulated'])} against {decimal(row['length'])})."
        )
    return findings


def _rate_in_words(row: RateRow) -> str:
    def formatted(value: Statistic) -> str:
        return decimal(value, 2) if row["rate"] == "fixations_per_word" else f"{value:.1%}"

    remark = _RATE_REMARKS[clear_sign(row["difference"], row["p_holm"])]
    title = RATES[row["rate"]].lower()
    return f"{title} {formatted(row['simulated'])} against {formatted(row['people'])}{remark}"


def simulation_finding(summary: SimulationSummary) -> str:
    """How much was simulated, and where it is."""
    return (
        f"{count(summary['readers'], 'simulated reader')} made "
        f"{count(summary['fixations'], 'fixation')} on {count(summary['items'], 'item')}, which "
        f"are now the corpus {summary['new_corpus']}."
    )
