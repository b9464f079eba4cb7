"""Explain items: encode them, let a method score their windows, and put the parts together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.fit import require_fit
from gazelens.attribution.models.model import Model, Progress, no_progress
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.quadrature import MOST_STEPS
from gazelens.attribution.scores import NOT_CONVERGED, Explanation, TokenScores, misses_change
from gazelens.attribution.tasks import ForwardPass, NoScores, Target, Task
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError
from gazelens.text.words import Item


@dataclass(eq=False)
class _Case:
    item: Item
    task: Task
    options: MethodOptions
    windows: list[Window] = field(default_factory=list)
    reading: ForwardPass | None = None
    target: Target = field(default_factory=dict)
    reason: str | None = None

    def settle(self, logits: Sequence[Floats]) -> None:
        self.reading = ForwardPass(self.item, self.windows, logits)
        try:
            self.target = self.task.target(self.reading, self.options)
        except NoScores as why:
            self.reason = str(why)


@dataclass(frozen=True, eq=False)
class Probe:
    """One window for a method to score."""

    case: _Case
    index: int

    @property
    def window(self) -> Window:
        return self.case.windows[self.index]

    @property
    def logits(self) -> Floats:
        """On the unchanged window. Known beforehand unless the method is `single_pass`."""
        assert self.case.reading is not None
        return self.case.reading.logits[self.index]

    @property
    def weights(self) -> Floats:
        """The target is the sum of these weights times the window's logits."""
        target = self.case.target
        return target[self.index] if self.index in target else np.zeros_like(self.logits)

    def observe(self, logits: Floats) -> None:
        """A single-pass method reports its logits, which saves a pass for the prediction."""
        if self.case.reading is None and self.case.task.has_answer:
            self.case.settle([logits])

    def value(self, logits: Floats) -> float:
        return float(np.sum(self.weights * logits))


@dataclass(frozen=True, eq=False)
class Scored:
    scores: TokenScores
    diagnostics: dict[str, float] = field(default_factory=dict)  # summed over windows


def explain(
    model: Model,
    task: Task,
    items: Sequence[Item],
    options: MethodOptions,
    progress: Progress = no_progress,
) -> list[Explanation]:
    """Memory grows with `items`, so give a corpus in chunks."""
    method = METHODS[options.method]
    require_fit(model.card, options)
    cases = [_Case(item, task, options) for item in items]
    for case in cases:
        try:
            case.windows = task.windows(case.item)
        except NoScores as why:
            case.reason = str(why)
        if not task.has_answer:
            case.target = {n: np.ones(len(window.asked)) for n, window in enumerate(case.windows)}
    ahead = [case for case in cases if task.has_answer and len(case.windows) > method.single_pass]
    logits = iter(model.logits([w for case in ahead for w in case.windows], lambda _: progress(0)))
    for case in ahead:
        case.settle([next(logits) for _ in case.windows])
    probes = [
        Probe(case, index)
        for case in cases
        for index in (case.target if case.reading else range(len(case.windows)))
    ]
    parts: dict[_Case, list[Scored]] = {case: [] for case in cases}
    scored = import_module(method.module).score(model, probes, options, progress)
    for probe, part in zip(probes, scored, strict=True):
        parts[probe.case].append(part)
    return [_explanation(case, parts[case]) for case in cases]


def _ran_out_of_steps(parts: list[Scored]) -> bool:
    """Otherwise an error is large only beside a target that hardly changes."""
    return any(part.diagnostics["steps"] >= MOST_STEPS for part in parts)


def _explanation(case: _Case, parts: list[Scored]) -> Explanation:
    outputs = case.reading.logits if case.reading else [part.scores.values for part in parts]
    if not all(np.isfinite(output).all() for output in outputs):
        raise GazelensError(
            f"The model's output on item {case.item.key} is not a number. Its weights are "
            "probably damaged; choose another model."
        )
    prediction = case.task.predict(case.reading) if case.reading else None
    # Copies of a text, one for each option or predicted token, are not parts of a long one.
    windows = max(Counter(w.copy for w in case.windows).values(), default=0)
    if case.reason:
        return Explanation(prediction, None, windows, case.reason)
    diagnostics: Counter[str] = Counter()
    for part in parts:
        diagnostics.update(part.diagnostics)
    if case.options.steps is None and misses_change(diagnostics) and _ran_out_of_steps(parts):
        return Explanation(prediction, None, windows, NOT_CONVERGED)
    scores = TokenScores.join([part.scores for part in parts])
    if not case.task.has_answer and any(window.asked for window in case.windows):
        scores = scores.summed()
    windows = int(diagnostics.pop("windows", windows))  # from a method that cuts its own
    return Explanation(prediction, scores, windows, diagnostics=dict(diagnostics))
