"""What a finding depends on: the same conclusion under the other reasonable choices.

One choice changes at a time. The alternatives are no findings of their own, and are not corrected
for one another.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from gazelens.gaze.measures import MEASURES, Skipped
from gazelens.saliency.choices import Choices
from gazelens.saliency.findings.significance import clear_sign
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import DEFAULT_SMOOTHING
from gazelens.saliency.sources import Source
from gazelens.stats.corrections import holm
from gazelens.stats.intervals import Estimate
from gazelens.tables import Json
from gazelens.wording import count, decimal, listed

Varied = Literal["pieces", "skipped", "measure", "smoothing"]
OF_GAZE: tuple[Varied, ...] = ("skipped", "measure")
OF_MAPS: tuple[Varied, ...] = ("pieces", *OF_GAZE)
_PIECES = {
    "sum": "word pieces summed",
    "mean": "word pieces averaged",
    "max": "each word's largest piece",
}
_SKIPPED = {"zero": "skipped words as 0", "omit": "skipped words left out"}
_USUAL_MEASURES = ("fixation_count", "total_time", "gaze_duration", "first_fixation_duration")
_OPENING = "This is with"
_SMOOTHINGS = (0.001, DEFAULT_SMOOTHING, 0.05)


def varied_for(metric: str) -> tuple[Varied, ...]:
    return (*OF_MAPS, "smoothing") if metric == "sd" else OF_MAPS


@dataclass(frozen=True)
class Setting:
    """All that a finding is computed from."""

    reference: Source
    subjects: tuple[Source, ...]
    choices: Choices
    # For a page on which each measure has its own default for skipped words.
    usual_skipped: Callable[[str], Skipped] | None = None
    rivals: tuple[Source, ...] = ()  # if the subject was picked: all that could have been

    def maps(self, maps: Maps) -> tuple[SaliencyMap, list[SaliencyMap]]:
        return maps.get(self.reference), [maps.get(source) for source in self.subjects]


@dataclass(frozen=True)
class Effect:
    """A number of which 0 is no effect. `verdict` is its sign if that is clear, else 0."""

    mean: float
    low: float
    high: float
    verdict: int | None  # None where the data is too thin to say

    @classmethod
    def of(cls, estimate: Estimate) -> Self:
        """Judged by its interval."""
        verdict = None
        if not math.isnan(estimate.low):
            verdict = int(estimate.low > 0) - int(estimate.high < 0)
        return cls(estimate.mean, estimate.low, estimate.high, verdict)

    @classmethod
    def tested(cls, test: Json, rest_of_family: Sequence[Json] = ()) -> Self:
        """From a row with `difference`, `low`, `high` and `p`. It is judged as the page would
        judge it: by Holm's correction, with the p-values of the page's other tests."""
        p = holm(np.array([row["p"] for row in (test, *rest_of_family)], dtype=float))[0]
        verdict = clear_sign(test["difference"], p)
        return cls(test["difference"], test["low"], test["high"], verdict)

    def times(self, sign: int) -> "Effect":
        if sign > 0:
            return self
        return Effect(-self.mean, -self.high, -self.low, self.verdict and -self.verdict)


@dataclass(frozen=True)
class Conclusion:
    quantity: str  # what the effect is, as an axis or a legend has it
    effect: Callable[[Setting], Effect]
    says: Mapping[int, str]  # for each verdict, a clause such as "the baseline does better"
    digits: int = 3


@dataclass(frozen=True)
class Sensitivity:
    sentences: str
    rows: list[Json]  # the table `sensitivity`


def sensitivity(
    maps: Maps,
    chosen: Setting,
    conclusions: Sequence[Conclusion],
    varied: Collection[Varied] = OF_MAPS,
    *,
    of_trials: bool = False,
    pick: Callable[[Setting], SaliencyMap | None] | None = None,
) -> Sensitivity:
    """The sentences name the choices, and those under which a conclusion would be another.

    Conclusions `of_trials` read single trials themselves, and have no use for the mean maps.
    `pick` finds the subject anew among the rivals, as the page would under that choice.
    """
    others = list(alternatives(maps, chosen, varied))
    if conclusions and not of_trials:
        maps.load_together([s for *_, each in others for s in (each.reference, *each.subjects)])
    if pick:
        others = [_picked_anew(*other, pick(other[2])) for other in others]
    rows: list[Json] = []
    flips, compared = [], set()
    for conclusion in conclusions:
        found = conclusion.effect(chosen)
        rows.append(_row(conclusion, "chosen", "as chosen", chosen, found))
        by_verdict: dict[int, list[str]] = {}
        for choice, label, setting in others:
            effect = conclusion.effect(setting)
            flipped = (
                None not in (found.verdict, effect.verdict) and effect.verdict != found.verdict
            )
            rows.append(_row(conclusion, choice, label, setting, effect, flipped))
            if found.verdict is not None and effect.verdict is not None:
                compared.add(label)
                if flipped:
                    value = decimal(effect.mean, conclusion.digits)
                    if not by_verdict:  # or it would read as one of the finding's other numbers
                        value = f"{_lower_first(conclusion.quantity)}: {value}"
                    by_verdict.setdefault(effect.verdict, []).append(f"{label} ({value})")
        flips += [
            f"with {listed(labels, 'or')}, {conclusion.says[verdict]}"
            for verdict, labels in by_verdict.items()
        ]
    sentences = [choices_sentence(maps, chosen, varied)]
    if flips:
        sentences.append(f"The conclusion flips: {'; '.join(flips)}.")
    elif compared:
        first = conclusions[0]
        values = [row["mean"] for row in rows[1:] if row["quantity"] == first.quantity]
        sentences.append(
            f"The conclusion is the same under {count(len(compared), 'other choice')}"
            f"{_range(values, first)}."
        )
    return Sensitivity(" ".join(sentences).strip(), rows)


def _range(values: Sequence[float], conclusion: Conclusion) -> str:
    """A conclusion may stand while its size changes a great deal."""
    known = [value for value in values if not math.isnan(value)]
    if not known:
        return ""
    bounds = dict.fromkeys(decimal(bound, conclusion.digits) for bound in (min(known), max(known)))
    return f" ({_lower_first(conclusion.quantity)}: {' to '.join(bounds)})"


def _lower_first(phrase: str) -> str:
    return phrase[0].lower() + phrase[1:]


def _picked_anew(
    choice: Varied, label: str, setting: Setting, best: SaliencyMap | None
) -> tuple[Varied, str, Setting]:
    if best is None or best.source in setting.subjects:
        return choice, label, setting
    return (
        choice,
        f"{label}, which favours “{best.title}”",
        replace(setting, subjects=(best.source,)),
    )


def _row(
    conclusion: Conclusion,
    choice: str,
    label: str,
    setting: Setting,
    effect: Effect,
    flips: bool = False,
) -> Json:
    return {
        "quantity": conclusion.quantity,
        "choice": choice,
        "setting": label,
        "mean": effect.mean,
        "low": effect.low,
        "high": effect.high,
        "conclusion": "too little data"
        if effect.verdict is None
        else conclusion.says[effect.verdict],
        "flips": flips,
        "reference": str(setting.reference),
        "sources": " ".join(map(str, setting.subjects)),
    }


def _has_pieces(maps: Maps, source: Source) -> bool:
    if source.kind != "run":
        return False
    # An ablation's run may have been deleted since.
    return any(r.id == source.name and not (r.is_surprisal or r.is_imported) for r in maps.runs)


def _has_skips(source: Source) -> bool:
    return source.kind == "gaze" and source.name != "skipping"


def _pieces(maps: Maps, setting: Setting) -> list[str]:
    sources = (setting.reference, *setting.subjects)
    return sorted({s.get("pieces") or "sum" for s in sources if _has_pieces(maps, s)})


def _smoothing(share: float) -> str:
    return f"{100 * share:g}% smoothing" if share else "no smoothing"


def choices_sentence(maps: Maps, chosen: Setting, varied: Collection[Varied]) -> str:
    """Empty if none of these choices bears on the setting."""
    named = []
    if "skipped" in varied and _has_skips(chosen.reference):
        named.append(_SKIPPED[chosen.reference.get("skipped") or "zero"])
    named += [_PIECES[pieces] for pieces in _pieces(maps, chosen)]
    if "smoothing" in varied:
        named.append(_smoothing(chosen.choices.smoothing))
        if chosen.choices.scaling == "thesis":
            named.append("min-max scaling")
    return f"{_OPENING} {listed(named)}." if named else ""


def parted(finding: str) -> tuple[str, str]:
    """What was found, and what that depends on."""
    found, opening, rest = finding.partition(f" {_OPENING} ")
    return found, opening + rest


def _requalified(setting: Setting, change: Callable[[Source], Source]) -> Setting:
    subjects, rivals = (tuple(map(change, each)) for each in (setting.subjects, setting.rivals))
    return replace(setting, reference=change(setting.reference), subjects=subjects, rivals=rivals)


def _with_pieces(maps: Maps, setting: Setting, pieces: str) -> Setting:
    written = None if pieces == "sum" else pieces
    return _requalified(
        setting, lambda s: s.qualified(pieces=written) if _has_pieces(maps, s) else s
    )


def _with_skipped(setting: Setting, skipped: str) -> Setting:
    written = None if skipped == "zero" else skipped
    return _requalified(setting, lambda s: s.qualified(skipped=written) if _has_skips(s) else s)


def _with_measure(setting: Setting, measure: str) -> Setting:
    """Two groups of readers stay on one measure."""
    old = ("gaze", setting.reference.name)
    return _requalified(
        setting, lambda s: replace(s, name=measure) if (s.kind, s.name) == old else s
    )


def alternatives(
    maps: Maps, chosen: Setting, varied: Collection[Varied]
) -> Iterator[tuple[Varied, str, Setting]]:
    reference = chosen.reference
    if "pieces" in varied and (
        used := _pieces(maps, replace(chosen, subjects=chosen.rivals or chosen.subjects))
    ):
        for pieces, label in _PIECES.items():
            if [pieces] != used:
                yield "pieces", label, _with_pieces(maps, chosen, pieces)
    if "skipped" in varied and _has_skips(reference):
        other = "zero" if reference.get("skipped") == "omit" else "omit"
        yield "skipped", _SKIPPED[other], _with_skipped(chosen, other)
    if "measure" in varied and reference.kind == "gaze":
        taken = {s.name for s in (reference, *chosen.subjects) if s.kind == "gaze"}
        for measure in _USUAL_MEASURES:
            if measure in maps.corpus.measures and measure not in taken:
                label, setting = MEASURES[measure].name, _with_measure(chosen, measure)
                skipped = chosen.usual_skipped and chosen.usual_skipped(measure)
                if skipped and skipped != (reference.get("skipped") or "zero"):
                    label, setting = (
                        f"{label} and {_SKIPPED[skipped]}",
                        _with_skipped(setting, skipped),
                    )
                yield "measure", label, setting
    if "smoothing" in varied:
        for share in _SMOOTHINGS:
            if share != chosen.choices.smoothing:
                choices = chosen.choices.model_copy(update={"smoothing": share})
                yield "smoothing", _smoothing(share), replace(chosen, choices=choices)
