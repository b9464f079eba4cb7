"""The microscopic analysis: each written word's map against the writer's gaze at that word
(Ikhwantri 2024, 4.7.1). A writing is the text that one person wrote in one trial."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Floats, Ints
from gazelens.features.writing.view.shared import (
    AnalysisFacts,
    ReferenceColumns,
    available_units,
    closest_row,
    without_controls,
)
from gazelens.features.writing.view.step_by_step import (
    StepCounts,
    WritingColumns,
    correlate_writings,
)
from gazelens.gaze.writing import Segmentation
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    SensitivityRow,
    Setting,
    sensitivity,
)
from gazelens.saliency.findings.significance import (
    ControlTestColumns,
    HasDifference,
    clear_sign,
    control_tests,
    over_texts_and_writers,
)
from gazelens.saliency.gaze_titles import gaze_title
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import fisher_estimates, to_z
from gazelens.saliency.saliency_map import SourceColumns
from gazelens.saliency.selection import no_trials
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.units import edu_origins
from gazelens.saliency.views import View
from gazelens.saliency.writings import (
    FIXATION_COUNT,
    Before,
    WritingChoices,
    run_warnings,
    step_title,
    unspaced_warning,
    writers_gaze_source,
    writing_runs,
)
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.store.corpora.annotations import tagging_id
from gazelens.store.runs.outputs import written_in_trials
from gazelens.tables import Statistic, as_float
from gazelens.text.units import Unit
from gazelens.wording import count, decimal, p_value

_RANDOM = baseline("random")
_VERDICTS = {1: "clearly above", 0: "not clearly different from", -1: "clearly below"}


class _GazeColumns(ReferenceColumns):
    before: Before


class WritingRow(WritingColumns, _GazeColumns):
    """A row of the table `writings`."""


class MicroScoreRow(SourceColumns, StepCounts, _GazeColumns):
    """A source's mean correlation over writings, and its test against Random in Fisher's z."""

    segmentation: Segmentation
    unit: Unit
    mean: Statistic
    low: Statistic
    high: Statistic
    texts: int  # the writings that have a value
    units: int  # the independent ones in the test
    z_above_random: Statistic
    z_above_random_low: Statistic
    z_above_random_high: Statistic
    p: Statistic
    p_holm: Statistic


class MicroTables(TypedDict):
    scores: list[MicroScoreRow]
    writings: list[WritingRow]
    sensitivity: NotRequired[list[SensitivityRow]]  # if the finding names a run


class MicroFacts(AnalysisFacts):
    resampled: str  # what the intervals generalise over, such as "texts and writers"


MicroView = View[MicroTables, MicroFacts]


class _Cell(NamedTuple):
    """What a row of the table of scores is about."""

    source: str
    segmentation: Segmentation
    unit: Unit


class _Sample(NamedTuple):
    """The writings that were compared."""

    trials: list[str]
    # (2, trials): each one's text and writer. Writings on one text are alike, as are one person's.
    clusters: Ints


def micro_view(maps: Maps, choices: WritingChoices) -> MicroView:
    """Spearman's correlation of each forced run and baseline with the writers' fixation counts,
    step by step, under each segmentation of time and at each unit of the source."""
    gaze = writers_gaze_source(maps, choices)
    runs = tuple(run.id for run in maps.runs)
    key = ("micro", choices.model_dump_json(), tagging_id(maps.session, maps.corpus), runs)
    return maps.cached(key, lambda: _compute(maps, gaze, choices))


def _compute(maps: Maps, gaze: Source, choices: WritingChoices) -> MicroView:
    if FIXATION_COUNT.name not in maps.corpus.measures:
        raise no_trials()
    origins, runs = edu_origins(maps), _forced_runs(maps, choices)
    units = available_units(origins)
    writings = list(correlate_writings(maps, gaze, runs, units, choices))
    if not writings:
        raise _why_nothing_to_show(maps, runs)
    sample, title = _sample_of(writings), gaze_title(maps.corpus, gaze)
    columns: _GazeColumns = {
        "reference": str(gaze),
        "reference_title": title,
        "before": choices.before,
    }
    tables: MicroTables = {
        "scores": _score_rows(maps, writings, sample, columns),
        "writings": [{**row, **columns} for row in writings],
    }

    # The finding is about Key segments and single words.
    family = [
        row for row in tables["scores"] if (row["segmentation"], row["unit"]) == ("key", "word")
    ]
    candidates = without_controls(maps, family)
    finding = _finding(candidates, title)
    if run := closest_row(candidates, "run"):
        setting = Setting(gaze, (Source.parse(run["source"]),), choices)
        conclusion = _against_random(maps, setting, run, family, sample)
        varied = sensitivity(maps, setting, [conclusion], ["pieces"], reads_trials=True)
        finding, tables["sensitivity"] = f"{finding} {varied.sentences}".strip(), varied.rows

    facts: MicroFacts = {
        "reference": title,
        "units": units,
        "edus_from": origins,
        "has_runs": bool(runs),
        "resampled": over_texts_and_writers(*sample.clusters),
    }
    return View(finding, tables, _warnings(maps, choices), facts)


def _forced_runs(maps: Maps, choices: WritingChoices) -> list[Source]:
    """The chosen one first."""
    subject = choices.subject(maps.without_items)
    runs = [choices.applied(maps, Source("run", run.id)) for run in writing_runs(maps, "forced")]
    return sorted(runs, key=lambda run: not subject or run.name != subject.source.name)


def _sample_of(writings: Sequence[WritingColumns]) -> _Sample:
    by_trial = {row["trial"]: row for row in writings}
    _, texts = np.unique([row["text_id"] for row in by_trial.values()], return_inverse=True)
    _, writers = np.unique([row["reader"] for row in by_trial.values()], return_inverse=True)
    return _Sample(list(by_trial), np.array([texts, writers]))


def _by_cell(writings: Sequence[WritingColumns]) -> dict[_Cell, list[WritingColumns]]:
    by_cell: dict[_Cell, list[WritingColumns]] = {}
    for row in writings:
        by_cell.setdefault(_Cell(row["source"], row["segmentation"], row["unit"]), []).append(row)
    return by_cell


def _correlation_by_trial(rows: Sequence[WritingColumns], sample: _Sample) -> Floats:
    """One cell's correlations in the order of the sample, NaN for a trial that it lacks."""
    by_trial = {row["trial"]: row["spearman"] for row in rows}
    return np.array([by_trial.get(trial, np.nan) for trial in sample.trials])


def _score_rows(
    maps: Maps, writings: Sequence[WritingColumns], sample: _Sample, columns: _GazeColumns
) -> list[MicroScoreRow]:
    by_cell = _by_cell(writings)
    correlations = {cell: _correlation_by_trial(rows, sample) for cell, rows in by_cell.items()}
    tests = _tests_against_random(correlations, sample.clusters)
    estimates = fisher_estimates(np.array(list(correlations.values())), sample.clusters)
    scores: list[MicroScoreRow] = []
    for (cell, rows), estimate in zip(by_cell.items(), estimates, strict=True):
        source, test = Source.parse(cell.source), tests[cell]
        scores.append(
            {
                "source": cell.source,
                "kind": source.kind,
                "title": step_title(maps, source),
                "segmentation": cell.segmentation,
                "unit": cell.unit,
                "mean": estimate.mean,
                "low": estimate.low,
                "high": estimate.high,
                "texts": estimate.texts,
                "units": test["units"],
                "z_above_random": test["difference"],
                "z_above_random_low": test["low"],
                "z_above_random_high": test["high"],
                "p": test["p"],
                "p_holm": test["p_holm"],
                **_total_steps(rows),
                **columns,
            }
        )
    return scores


def _total_steps(rows: Sequence[StepCounts]) -> StepCounts:
    return {
        "steps": sum(row["steps"] for row in rows),
        "steps_without_fixation": sum(row["steps_without_fixation"] for row in rows),
        "steps_without_keys": sum(row["steps_without_keys"] for row in rows),
        "steps_undefined": sum(row["steps_undefined"] for row in rows),
    }


def _tests_against_random(
    correlations: Mapping[_Cell, Floats], clusters: Ints
) -> dict[_Cell, ControlTestColumns]:
    """In Fisher's z. The sources of one segmentation and unit are a family."""
    families: dict[tuple[Segmentation, Unit], list[_Cell]] = {}
    for cell in correlations:
        families.setdefault((cell.segmentation, cell.unit), []).append(cell)
    tests: dict[_Cell, ControlTestColumns] = {}
    for cells in families.values():
        control = [cell.source for cell in cells].index(str(_RANDOM))
        z = to_z(np.array([correlations[cell] for cell in cells]))
        tests.update(zip(cells, control_tests(z, control, clusters), strict=True))
    return tests


def _against_random(
    maps: Maps,
    chosen: Setting,
    run: MicroScoreRow,
    family: Sequence[MicroScoreRow],
    sample: _Sample,
) -> Conclusion:
    """The finding's claim about `run`, which is one of the rows of `family`."""
    rest_of_family = [row for row in family if row is not run]
    as_chosen: HasDifference = {
        "difference": run["z_above_random"],
        "low": run["z_above_random_low"],
        "high": run["z_above_random_high"],
        "p": run["p"],
    }

    def effect(setting: Setting) -> Effect:
        test = as_chosen if setting == chosen else _test_under(maps, setting, sample)
        return Effect.tested(test, rest_of_family)

    clauses = {sign: f"the run is {verdict} Random" for sign, verdict in _VERDICTS.items()}
    return Conclusion("Lead over Random, in Fisher's z", effect, clauses)


def _test_under(maps: Maps, setting: Setting, sample: _Sample) -> HasDifference:
    """The setting's run against Random, in Key segments and on single words."""
    choices, runs = setting.choices, setting.subjects
    assert isinstance(choices, WritingChoices)
    by_cell = _by_cell(list(correlate_writings(maps, setting.reference, runs, ["word"], choices)))

    def z_of(source: Source) -> Floats:
        rows = by_cell.get(_Cell(str(source), "key", "word"), [])
        return to_z(_correlation_by_trial(rows, sample))

    (test,) = paired_difference_tests((z_of(runs[0]) - z_of(_RANDOM))[None], sample.clusters)
    return test.columns()


def _unspaced_warning(maps: Maps) -> list[str]:
    texts = written_in_trials(maps.session, maps.corpus.id, None)
    return unspaced_warning(written.content for written in texts)


def _why_nothing_to_show(maps: Maps, runs: Sequence[Source]) -> Exception:
    if warnings := _unspaced_warning(maps):
        return NothingToShow("steps", warnings[0])
    if runs:
        return NothingToShow("steps", "The forced run has none of these writers' texts with gaze.")
    return no_trials()


def _warnings(maps: Maps, choices: WritingChoices) -> list[str]:
    warnings = [*run_warnings(maps, writing_runs(maps, "forced")), *_unspaced_warning(maps)]
    if choices.gaze and Source.parse(choices.gaze).name != FIXATION_COUNT.name:
        warnings.append("This analysis counts fixations, whichever measure other pages show.")
    return warnings


def _finding(scores: Sequence[MicroScoreRow], reference: str) -> str:
    run, best_baseline = closest_row(scores, "run"), closest_row(scores, "baseline")
    if best_baseline is None:
        return "No written word has a fixation on the source between its first and last keystroke."
    writings = count((run or best_baseline)["texts"], "written text")
    opening = f"While each word is typed, over {writings}, "
    baseline_score = f"“{best_baseline['title']}” ({decimal(best_baseline['mean'])})"
    if run is None:
        return f"{opening}the baseline closest to “{reference}” is {baseline_score}."
    sign = clear_sign(run["z_above_random"], run["p_holm"])
    if sign is None:
        verdict = f"with {why_untested(run['units'], 'writers or texts')}"
    else:
        verdict = f"{_VERDICTS[sign]} Random (corrected {p_value(as_float(run['p_holm']))})"
    return (
        f"{opening}the run closest to “{reference}” is “{run['title']}” "
        f"(ρ = {decimal(run['mean'])}), {verdict}. The best baseline is {baseline_score}."
    )
