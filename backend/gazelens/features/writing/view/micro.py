"""The microscopic analysis: each written word's map against the writer's gaze at that word
(Ikhwantri 2024, 4.7.1)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.writing.view.macro import best_row, without_controls
from gazelens.gaze.writing import SEGMENTATION_TITLES
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting, sensitivity
from gazelens.saliency.findings.significance import (
    clear_sign,
    over_texts_and_writers,
    tests_against,
)
from gazelens.saliency.gaze_titles import gaze_title
from gazelens.saliency.maps import Maps
from gazelens.saliency.metrics.units import (
    fisher_estimates,
    fisher_mean,
    row_correlations,
    to_z,
    unit_means,
)
from gazelens.saliency.selection import no_trials
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.units import edu_origins, segmentations
from gazelens.saliency.views import View
from gazelens.saliency.writings import (
    FIXATION_COUNT,
    STEP_BASELINES,
    WritingChoices,
    baseline_matrix,
    run_warnings,
    step_matrices,
    step_title,
    trial_matrix,
    unspaced_warning,
    writers_gaze_source,
    writing_runs,
    writing_trials,
)
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.store.corpora.annotations import tagging_id
from gazelens.store.runs.outputs import written_in_trials
from gazelens.tables import Json
from gazelens.text.units import UNIT_TITLES, Unit
from gazelens.wording import count, decimal, p_value

_COUNTS = ("steps", "steps_without_fixation", "steps_without_keys", "steps_undefined")
_NAMED = ("key", "word")  # the segmentation and the unit of the finding
_AGAINST = {1: "clearly above", 0: "not clearly different from", -1: "clearly below"}
_Cell = tuple[str, str, str]  # a source, a segmentation and a unit


def compared_steps(maps: Maps, source: Source, values: Floats, choices: WritingChoices) -> Floats:
    signed = source.kind == "run" and maps.run(source.name).signed
    return np.abs(values) if signed and choices.sign == "absolute" else values


def step_correlations(values: Floats, gaze: Floats, units: Ints) -> Floats:
    """For each step; NaN where either row ranks nothing. Both use the words that both have."""
    lacking = np.isnan(values + gaze)
    means = (unit_means(np.where(lacking, np.nan, own), units) for own in (values, gaze))
    return row_correlations(*means).values


def _trial_rows(
    part: Maps, gaze: Source, runs: Sequence[Source], units: Sequence[Unit], choices: WritingChoices
) -> Iterator[Json]:
    """The first of `runs` decides which texts and words count, for the baselines too."""
    items = {item.key: item for item in part.items}
    numbers = {unit: segmentations(part, unit) for unit in units}
    made = {run: {own.author: values for own, values in step_matrices(part, run)} for run in runs}
    for trial in writing_trials(part, gaze):
        item = items[trial.item]
        if runs and trial.id not in made[runs[0]]:
            continue
        shown = {
            run: compared_steps(part, run, own[trial.id], choices)
            for run, own in made.items()
            if trial.id in own
        }
        unread = 0 * shown[runs[0]] if runs else 0
        for name in STEP_BASELINES:
            shown[baseline(name)] = baseline_matrix(name, item, trial.written or "") + unread
        for segmentation in SEGMENTATION_TITLES:
            counts = trial_matrix(trial, item, segmentation, choices.before)
            if counts is None:
                continue
            untimed = np.isnan(counts).all(axis=1)
            idle = ~untimed & (np.nansum(counts, axis=1) == 0)
            for unit in (unit for unit in units if item.key in numbers[unit]):
                for source, values in shown.items():
                    found = step_correlations(values, counts, numbers[unit][item.key])
                    kinds = (~np.isnan(found), idle, untimed, np.isnan(found) & ~idle & ~untimed)
                    yield {
                        "trial": trial.id,
                        "text_id": item.text.key,
                        "item_id": item.key,
                        "reader": trial.reader,
                        "source": str(source),
                        "segmentation": segmentation,
                        "unit": unit,
                        "spearman": fisher_mean(found),
                        **{name: int(own.sum()) for name, own in zip(_COUNTS, kinds, strict=True)},
                    }


def micro_view(maps: Maps, choices: WritingChoices) -> View:
    gaze = writers_gaze_source(maps, choices)
    runs = tuple(run.id for run in maps.runs)
    key = ("micro", choices.model_dump_json(), tagging_id(maps.session, maps.corpus), runs)
    return maps.cached(key, lambda: _compute(maps, gaze, choices))


def _compute(maps: Maps, gaze: Source, choices: WritingChoices) -> View:
    if FIXATION_COUNT.name not in maps.corpus.measures:
        raise no_trials()
    origins, subject = edu_origins(maps), choices.subject(maps.without_items)
    forced = [choices.applied(maps, Source("run", r.id)) for r in writing_runs(maps, "forced")]
    runs = sorted(forced, key=lambda run: not subject or run.name != subject.source.name)
    units = [unit for unit in UNIT_TITLES if unit != "edu" or origins]
    rows = [row for part in maps.parts() for row in _trial_rows(part, gaze, runs, units, choices)]
    written = written_in_trials(maps.session, maps.corpus.id, None)
    unspaced = unspaced_warning(each.content for each in written)
    if not rows and unspaced:
        raise NothingToShow("steps", unspaced[0])
    if not rows and runs:
        raise NothingToShow("steps", "The forced run has none of these writers' texts with gaze.")
    if not rows:
        raise no_trials()
    trials = {row["trial"]: row for row in rows}
    # Writings on one text are alike, and so are one person's.
    texts, writers = (
        np.unique([row[name] for row in trials.values()], return_inverse=True)[1]
        for name in ("text_id", "reader")
    )
    clusters = np.array([texts, writers])
    groups: dict[_Cell, dict[str, Json]] = {}
    for row in rows:
        which = (row["source"], row["segmentation"], row["unit"])
        groups.setdefault(which, {})[row["trial"]] = row
    values = {
        which: np.array([own.get(trial, {}).get("spearman", np.nan) for trial in trials])
        for which, own in groups.items()
    }
    gains = _above_random(values, clusters)
    estimates = fisher_estimates(np.array(list(values.values())), clusters)
    scores = [
        {"source": name, "kind": source.kind, "title": step_title(maps, source)}
        | {"segmentation": segmentation, "unit": unit, **asdict(estimate)}
        | gains[name, segmentation, unit]
        | {column: sum(row[column] for row in own.values()) for column in _COUNTS}
        for ((name, segmentation, unit), own), estimate in zip(
            groups.items(), estimates, strict=True
        )
        for source in [Source.parse(name)]
    ]
    reference = gaze_title(maps.corpus, gaze)
    facts = {"reference": reference, "units": units, "edus_from": origins, "has_runs": bool(runs)}
    facts["resampled"] = over_texts_and_writers(texts, writers)
    warnings = run_warnings(maps, writing_runs(maps, "forced"))
    warnings += unspaced
    if choices.gaze and Source.parse(choices.gaze).name != FIXATION_COUNT.name:
        warnings.append("This analysis counts fixations, whichever measure other pages show.")
    against = {"reference": str(gaze), "reference_title": reference, "before": choices.before}
    tables = {"scores": [row | against for row in scores], "writings": [r | against for r in rows]}
    named = [
        row
        for row in without_controls(maps, scores)
        if (row["segmentation"], row["unit"]) == _NAMED
    ]
    finding = _finding(named, reference)
    if run := best_row(named, "run"):
        setting = Setting(gaze, (Source.parse(run["source"]),), choices)
        rivals = [
            row for row in scores if (row["segmentation"], row["unit"]) == _NAMED and row is not run
        ]
        conclusion = _conclusion(maps, setting, run, rivals, list(trials), clusters)
        depends = sensitivity(maps, setting, [conclusion], ["pieces"], reads_trials=True)
        finding, tables["sensitivity"] = f"{finding} {depends.sentences}".strip(), depends.rows
    return View(finding, tables, warnings, facts)


def _conclusion(
    maps: Maps,
    chosen: Setting,
    run: Json,
    rivals: Sequence[Json],
    trials: Sequence[str],
    clusters: Ints,
) -> Conclusion:
    """The named run against Random. `run` and `rivals` are rows of the table of scores."""

    def effect(setting: Setting) -> Effect:
        if setting == chosen:
            bounds = {name: run[f"z_above_random_{name}"] for name in ("low", "high")}
            return Effect.tested(
                {"difference": run["z_above_random"], "p": run["p"], **bounds}, rivals
            )
        assert isinstance(setting.choices, WritingChoices)
        found = {
            (row["source"], row["trial"]): row["spearman"]
            for part in maps.parts()
            for row in _trial_rows(
                part, setting.reference, setting.subjects, ["word"], setting.choices
            )
            if row["segmentation"] == _NAMED[0]
        }
        first, random = (
            to_z(np.array([found.get((str(source), trial), np.nan) for trial in trials]))
            for source in (setting.subjects[0], baseline("random"))
        )
        (test,) = paired_difference_tests((first - random)[None], clusters)
        return Effect.tested(test.columns(), rivals)

    says = {sign: f"the run is {words} Random" for sign, words in _AGAINST.items()}
    return Conclusion("Lead over Random, in Fisher's z", effect, says)


def _above_random(values: Mapping[_Cell, Floats], clusters: Ints) -> dict[_Cell, Json]:
    """In z. The sources of one segmentation and unit are a family."""
    found: dict[_Cell, Json] = {}
    for column in dict.fromkeys(cell[1:] for cell in values):
        cells = [cell for cell in values if cell[1:] == column]
        random = cells.index((str(baseline("random")), *column))
        z = to_z(np.array([values[cell] for cell in cells]))
        found |= zip(cells, tests_against(z, random, clusters, "z_above_random"), strict=True)
    return found


def _finding(scores: Sequence[Json], reference: str) -> str:
    run, plain = best_row(scores, "run"), best_row(scores, "baseline")
    if plain is None:
        return "No written word has a fixation on the source between its first and last keystroke."
    opening = f"While each word is typed, over {count((run or plain)['texts'], 'written text')}, "
    rest = f"“{plain['title']}” ({decimal(plain['mean'])})"
    if run is None:
        return f"{opening}the baseline closest to “{reference}” is {rest}."
    verdict = f"with {why_untested(run['units'], 'writers or texts')}"
    if (sign := clear_sign(run["z_above_random"], run["p_holm"])) is not None:
        verdict = f"{_AGAINST[sign]} Random (corrected {p_value(run['p_holm'])})"
    return (
        f"{opening}the run closest to “{reference}” is “{run['title']}” "
        f"(ρ = {decimal(run['mean'])}), {verdict}. The best baseline is {rest}."
    )
