"""Gathers an experiment's tables, findings and warnings while it runs."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from gazelens.features.language.view.tables import SYSTEMS, ContrastRow, ExperimentTables
from gazelens.features.language.view.verdicts import verdict_on_gaze
from gazelens.gaze.features import FEATURES
from gazelens.gaze.trials import POINTER
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.tokens import Annotated, pooled_conditions
from gazelens.stats.intervals import RATE
from gazelens.stats.systems import Scores
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.jobs.results import Result
from gazelens.tables import FindingRow
from gazelens.wording import count

# The verdict on gaze rests on the first two.
_CONTRASTS = (("both", "lexical"), ("gaze", "shuffled"), ("gaze", "none"), ("lexical", "none"))


def accuracy_limits(accuracy: Scores) -> tuple[float, float]:
    """The bounds of its 95% interval, within 0 and 1. NaN for too few test texts."""
    _, low, high, _ = accuracy.interval()
    if np.isnan(low):  # as where every token is right
        _, low, high, _ = accuracy.interval(bounds=RATE)
    low, high = np.clip([low, high], 0, 1).tolist()
    return low, high


class Report:
    """An experiment's result so far. A table that only one experiment has is put in `tables`."""

    def __init__(self) -> None:
        self.tables: ExperimentTables = {"findings": [], "warnings": [], "data": []}
        self.inputs: dict[str, int] = {}  # each corpus's revision, by its id
        self._deferred_findings: list[tuple[FindingRow, Callable[[], str]]] = []

    def add_finding(self, finding: str) -> None:
        self.tables["findings"].append({"finding": finding})

    def add_deferred_finding(self, word_finding: Callable[[], str]) -> None:
        """A finding that is worded at the end, when the contrasts have their corrected p."""
        row: FindingRow = {"finding": ""}
        self.tables["findings"].append(row)
        self._deferred_findings.append((row, word_finding))

    def warn(self, warning: str) -> None:
        """Adds a warning, unless it is there already."""
        if {"warning": warning} not in self.tables["warnings"]:
            self.tables["warnings"].append({"warning": warning})

    def add_fact(self, what: str, value: str) -> None:
        self.tables["data"].append({"what": what, "value": value})

    def add_input(self, corpus: Corpus) -> None:
        """The result goes stale when this corpus changes."""
        self.inputs[corpus.id] = corpus.revision

    def describe_gaze(self, corpus: Corpus, condition: str | None) -> None:
        """Adds a corpus as an input, with warnings if its gaze is simulated, pointed or pooled."""
        self.add_input(corpus)
        self.add_fact("Gaze", f"{corpus.name}, {count(len(corpus.readers), 'reader')}")
        conditions = pooled_conditions(corpus, condition)
        if corpus.simulated:
            self.warn(f"The readers of {corpus.name} are simulated.")
        if conditions == [POINTER]:
            self.warn(f"{corpus.name} gives pointer data here, not gaze.")
        if len(conditions) > 1:
            self.warn(
                f"The conditions of {corpus.name} are pooled: "
                f"{', '.join(name or 'unnamed' for name in conditions)}."
            )

    def describe_features(self, used: Sequence[str]) -> None:
        """Lists all gaze features, and which of them the experiment uses."""
        self.add_fact("Gaze features", f"{len(used)} of {len(FEATURES)}")
        self.tables["features"] = [
            {"feature": name, "title": feature.title, "group": feature.group, "used": name in used}
            for name, feature in FEATURES.items()
        ]

    def describe_annotation(self, name: str, annotated: Annotated) -> None:
        """Says where a corpus's annotation is from, and warns if it is automatic or partial."""
        annotators = ", ".join(annotated.annotators)
        unit, _ = annotated.tokens.units
        self.add_fact(f"Annotation of {name}", annotators)
        self.add_fact(f"Independent units of {name}", f"{unit}s")
        if not annotated.is_gold:
            self.warn(
                f"The annotation of {name} is automatic ({annotators}), so "
                "accuracy means agreement with an automatic tagger. For gold annotation, import a "
                "CoNLL-U file of its texts."
            )
        if annotated.left_out:
            self.warn(f"{count(annotated.left_out, 'text')} of {name} lack it and are left out.")

    def add_system(self, comparison: str, system: str, title: str, accuracy: Scores) -> None:
        low, high = accuracy_limits(accuracy)
        self.tables.setdefault("systems", []).append(
            {
                "comparison": comparison,
                "system": system,
                "title": title,
                "mean": accuracy.mean,
                "low": low,
                "high": high,
                "worst_seed": float(accuracy.by_seed.min()),
                "best_seed": float(accuracy.by_seed.max()),
            }
        )

    def add_contrast(
        self, comparison: str, title: str, first: Scores, second: Scores
    ) -> ContrastRow:
        """Tests `first` minus `second`. The row that it gives gets its `p_holm` in `result`."""
        difference = first - second
        interval = difference.interval()
        row: ContrastRow = {
            "comparison": comparison,
            "title": title,
            "difference": interval.mean,
            "low": interval.low,
            "high": interval.high,
            "p": interval.p,
            "p_holm": None,
            "units": difference.units,
            "seeds": len(difference.by_seed),
        }
        self.tables.setdefault("contrasts", []).append(row)
        return row

    def compare_systems(self, comparison: str, scores: Mapping[str, Scores]) -> None:
        """Adds the accuracies of the five SYSTEMS, their contrasts, and the verdict on gaze."""
        for system, accuracy in scores.items():
            self.add_system(comparison, system, SYSTEMS[system], accuracy)
        contrasts = []
        for first, second in _CONTRASTS:
            title = f"{SYSTEMS[first]} minus {SYSTEMS[second].lower()}"
            contrasts.append(self.add_contrast(comparison, title, scores[first], scores[second]))
        with_none, with_all = 100 * scores["none"].mean, 100 * scores["both"].mean
        opening = (
            f"{comparison}: {with_none:.1f}% with no extra features, {with_all:.1f}% with all. "
        )
        self.add_deferred_finding(lambda: opening + verdict_on_gaze(contrasts[0], contrasts[1]))
        if len(scores["none"].by_seed) == 1:
            self.warn("With one seed, the intervals leave out how much seeds differ.")

    def headline(self) -> str:
        """The first finding for the list of jobs, without the numbers behind a verdict on gaze."""
        return self.tables["findings"][0]["finding"].split(": added")[0].rstrip(".")

    def result(self) -> Result[ExperimentTables]:
        """Corrects all contrasts as one family by Holm's method, and words the last findings."""
        contrasts = self.tables.get("contrasts", [])
        for row, corrected in zip(contrasts, with_holm(contrasts), strict=True):
            row["p_holm"] = corrected["p_holm"]
        for finding, word_finding in self._deferred_findings:
            finding["finding"] = word_finding()
        return Result(self.tables, self.inputs, message=self.headline())
