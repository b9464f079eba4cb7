"""The tables that all language experiments leave, and the verdict on gaze."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazelens.gaze.features import FEATURES
from gazelens.gaze.token_table import Tokens
from gazelens.gaze.trials import POINTER
from gazelens.saliency.findings.significance import clear_sign, interval_in_words, with_holm
from gazelens.saliency.tokens import Annotated, pooled_conditions
from gazelens.stats.intervals import RATE
from gazelens.stats.minimum import MIN_UNITS
from gazelens.stats.systems import Scores
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.jobs.results import Result, Table
from gazelens.tables import Json
from gazelens.wording import count, decimal

SYSTEMS = {
    "none": "No extra features",
    "lexical": "Length and frequency",
    "gaze": "Gaze",
    "both": "Gaze, length and frequency",
    "shuffled": "Shuffled gaze",
}
_CONTRASTS = (("both", "lexical"), ("gaze", "shuffled"), ("gaze", "none"), ("lexical", "none"))


def accuracy_limits(accuracy: Scores) -> dict[str, float]:
    _, low, high, _ = accuracy.interval()
    if np.isnan(low):  # as where every token is right
        _, low, high, _ = accuracy.interval(bounds=RATE)
    return dict(zip(("low", "high"), np.clip([low, high], 0, 1).tolist(), strict=True))


def points(contrast: Json) -> str:
    mean, low, high = (100 * contrast[key] for key in ("difference", "low", "high"))
    reach = interval_in_words(low, high, contrast["units"], "test texts", digits=2)
    return f"{decimal(mean, 2)} points ({reach})"


def is_gain(contrast: Json) -> bool:
    return clear_sign(contrast["difference"], contrast["p_holm"]) == 1


def why_no_verdict(contrast: Json) -> str:
    if contrast["units"] < MIN_UNITS:
        return "So few test texts cannot tell whether gaze helped"
    return "One seed cannot tell whether gaze helped" if contrast["seeds"] == 1 else ""


def verdict(added: Json, real: Json) -> str:
    """Gaze helps only if it adds to length and frequency, and beats itself shuffled."""
    if reason := why_no_verdict(added):
        opening = reason
    elif is_gain(added) and is_gain(real):
        opening = "Gaze helped"
    elif clear_sign(added["difference"], added["p_holm"]) == -1:
        opening = "Gaze did not help, and did harm"
    elif is_gain(real):
        opening = "Gaze did not clearly help beyond length and frequency"
    else:
        opening = "Gaze did not clearly help"
    return (
        f"{opening}: added to length and frequency it changes the score by {points(added)}, and "
        f"alone it differs from shuffled gaze by {points(real)}."
    )


@dataclass
class Report:
    tables: dict[str, Table] = field(default_factory=lambda: {"findings": [], "warnings": []})
    inputs: dict[str, int] = field(default_factory=dict)
    _conclusions: list[tuple[Json, Callable[[], str]]] = field(default_factory=list)

    def add(self, table: str, *rows: Json) -> None:
        self.tables.setdefault(table, []).extend(rows)

    def find(self, finding: str) -> None:
        self.add("findings", {"finding": finding})

    def conclude(self, finding: Callable[[], str]) -> None:
        """A finding that is worded at the end, when the contrasts have their corrected p."""
        self.add("findings", row := {"finding": ""})
        self._conclusions.append((row, finding))

    def warn(self, warning: str) -> None:
        if {"warning": warning} not in self.tables["warnings"]:
            self.add("warnings", {"warning": warning})

    def fact(self, what: str, value: str) -> None:
        self.add("data", {"what": what, "value": value})

    def use(self, corpus: Corpus) -> None:
        self.inputs[corpus.id] = corpus.revision

    def describe_gaze(self, corpus: Corpus, condition: str | None) -> None:
        self.use(corpus)
        self.fact("Gaze", f"{corpus.name}, {count(len(corpus.readers), 'reader')}")
        conditions = pooled_conditions(corpus, condition)
        if corpus.simulated:
            self.warn(f"The readers of {corpus.name} are simulated.")
        if conditions == [POINTER]:
            self.warn(f"{corpus.name} gives pointer data here, not gaze.")
        if conditions[1:]:
            self.warn(
                f"The conditions of {corpus.name} are pooled: "
                f"{', '.join(name or 'unnamed' for name in conditions)}."
            )

    def describe_features(self, offered: Sequence[str]) -> None:
        self.fact("Gaze features", f"{len(offered)} of {len(FEATURES)}")
        for name, feature in FEATURES.items():
            self.add("features", {"feature": name, **feature._asdict(), "used": name in offered})

    def describe_annotation(self, name: str, annotated: Annotated) -> None:
        tokens: Tokens = annotated.tokens
        self.fact(f"Annotation of {name}", ", ".join(annotated.annotators))
        self.fact(f"Independent units of {name}", f"{tokens.units[0]}s")
        if not annotated.is_gold:
            self.warn(
                f"The annotation of {name} is automatic ({', '.join(annotated.annotators)}), so "
                "accuracy means agreement with an automatic tagger. For gold annotation, import a "
                "CoNLL-U file of its texts."
            )
        if annotated.left_out:
            self.warn(f"{count(annotated.left_out, 'text')} of {name} lack it and are left out.")

    def systems(self, comparison: str, scores: Mapping[str, Scores], titles: Json) -> None:
        for name, own in scores.items():
            row = {"comparison": comparison, "system": name, "title": titles[name]}
            row |= {"mean": own.mean, **accuracy_limits(own)}
            seeds = own.by_seed
            self.add("systems", row | {"worst_seed": seeds.min(), "best_seed": seeds.max()})

    def contrast(self, comparison: str, title: str, first: Scores, second: Scores) -> Json:
        difference = first - second
        row: Json = {"comparison": comparison, "title": title}
        row |= dict(zip(("difference", "low", "high", "p"), difference.interval(), strict=True))
        row |= {"p_holm": None, "units": difference.units, "seeds": len(difference.by_seed)}
        self.add("contrasts", row)
        return row

    def compare(self, comparison: str, scores: Mapping[str, Scores]) -> None:
        """Of the five SYSTEMS."""
        self.systems(comparison, scores, SYSTEMS)
        added, real, *_ = [
            self.contrast(
                comparison, f"{SYSTEMS[a]} minus {SYSTEMS[b].lower()}", scores[a], scores[b]
            )
            for a, b in _CONTRASTS
        ]
        plain, both = (100 * scores[name].mean for name in ("none", "both"))
        opening = f"{comparison}: {plain:.1f}% with no extra features, {both:.1f}% with all. "
        self.conclude(lambda: opening + verdict(added, real))
        if len(scores["none"].by_seed) == 1:
            self.warn("With one seed, the intervals leave out how much seeds differ.")

    def result(self) -> Result:
        """All of a job's contrasts are one family for Holm's correction."""
        contrasts = self.tables.get("contrasts", [])
        for row, corrected in zip(contrasts, with_holm(contrasts), strict=True):
            row |= corrected
        for row, finding in self._conclusions:
            row["finding"] = finding()
        first = self.tables["findings"][0]["finding"]
        return Result(self.tables, self.inputs, message=first.split(": added")[0].rstrip("."))
