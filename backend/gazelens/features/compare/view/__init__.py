"""Run against run: paired tests (`pairs`), and the spread over seeds to judge them by (`seeds`)."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, NotRequired

from typing_extensions import TypedDict

from gazelens.features.compare.params import CompareChoices
from gazelens.features.compare.view.pairs import (
    PairRow,
    first_pair_conclusion,
    pair_rows,
    pairs_finding,
)
from gazelens.features.compare.view.seeds import SeedRow, seed_rows
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.comparison import (
    MetricFacts,
    control_warning,
    few_items_warning,
    metric_facts,
)
from gazelens.saliency.defaults import run_defaults, shortest_name
from gazelens.saliency.findings.scores import ScoreRow, scores
from gazelens.saliency.findings.sensitivity import SensitivityRow, Setting, sensitivity, varied_for
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import twin_of
from gazelens.saliency.saliency_map import SaliencyMap
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.views import View

_MAX_SOURCES = 20  # which make 190 pairs


class CompareTables(TypedDict):
    """The first row of `pairs` is the chosen run against the source that it is tested against."""

    pairs: list[PairRow]
    scores: list[ScoreRow]  # each source by itself, beside the baselines
    seeds: NotRequired[list[SeedRow]]  # if any runs differ only in a seed
    partial_pairs: NotRequired[list[PairRow]]  # beside a plain correlation, where it is defined
    sensitivity: NotRequired[list[SensitivityRow]]  # always there, but added last


class CompareFacts(MetricFacts):
    """What was compared."""

    other: str  # the source that the run was tested against, chosen or by default


CompareView = View[CompareTables, CompareFacts]


class _TestFamily(NamedTuple):
    """All pairs by one metric. Their p-values are corrected together."""

    pairs: list[PairRow]
    metric_name: str


def compare_view(maps: Maps, choices: CompareChoices) -> CompareView:
    """Tests every pair of the chosen sources for a difference in likeness to the reference."""
    key = ("compare", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def compare_defaults(maps: Maps, choices: CompareChoices, view: CompareView) -> dict[str, str]:
    """The run that was shown, and what it was tested against."""
    other = shortest_name(maps, choices, view.facts["other"])
    return {**run_defaults(maps, choices, view), "other": other}


def _compute(maps: Maps, choices: CompareChoices) -> CompareView:
    reference, subject = choices.reference(maps), choices.subject(maps)
    if subject is None:
        raise NothingToShow("run", "No model has been run on this corpus with its own weights yet.")
    sources, other = _select_sources(maps, subject.source, reference.source, choices)
    compared = [maps.get(source) for source in sources[:_MAX_SOURCES]]
    tables = _tables(maps, compared, reference, choices)

    families = _test_families(maps, tables, choices)
    other_choices = sensitivity(
        maps,
        Setting(reference.source, (sources[0], sources[1]), choices),
        [first_pair_conclusion(maps, family.pairs) for family in families],
        varied_for(choices.metric),
    )
    tables["sensitivity"] = other_choices.rows
    sentences = [pairs_finding(family.pairs, reference, family.metric_name) for family in families]
    sentences.append(other_choices.sentences)

    warnings = []
    if len(sources) > _MAX_SOURCES:
        warnings.append(f"Only the first {_MAX_SOURCES} of {len(sources)} sources are compared.")
    warnings += few_items_warning(max(pair["items"] for pair in tables["pairs"]))
    warnings += control_warning(maps, choices, reference, choices.metric)
    facts: CompareFacts = {**metric_facts(maps, choices, reference), "other": str(other)}
    return View(" ".join(sentences).strip(), tables, warnings, facts)


def _select_sources(
    maps: Maps, subject: Source, reference: Source, choices: CompareChoices
) -> tuple[list[Source], Source]:
    """Two or more sources to compare, the subject first and with the choices applied; and the
    source that the subject is tested against, as it was named."""
    default_other = _default_other(maps, subject, reference, choices.metric)
    other = Source.parse(choices.other) if choices.other else default_other
    named = [other, *map(Source.parse, choices.source)]
    sources = list(dict.fromkeys([subject, *(choices.applied(maps, source) for source in named)]))
    if len(sources) == 1:  # the subject was also chosen as the other
        return [subject, choices.applied(maps, default_other)], default_other
    return sources, other


def _default_other(maps: Maps, subject: Source, reference: Source, metric: str) -> Source:
    """The subject's random-weights control, else the newest other run of its model, or of any
    model, else a baseline."""
    length_is_taken = metric == "partial" or subject == baseline("length")
    fallback = baseline("random" if length_is_taken else "length")
    if subject.kind != "run":
        return fallback
    subject_run = maps.run(subject.name)
    if twin := twin_of(subject_run, maps.runs):
        return replace(subject, name=twin.id)  # with the same layer and head
    taken = (subject_run.id, reference.name)
    trained = [run for run in maps.runs if not run.is_control and run.id not in taken]
    candidates = [run for run in trained if run.row.model == subject_run.row.model] or trained
    return Source("run", candidates[-1].id) if candidates else fallback


def _tables(
    maps: Maps, compared: Sequence[SaliencyMap], reference: SaliencyMap, choices: CompareChoices
) -> CompareTables:
    """All but `sensitivity`. The first of `compared` is the subject."""
    every_pair = list(combinations(compared, 2))
    pairs = pair_rows(maps, every_pair, reference, choices)
    references = [(reference.source, [choices.metric])]
    (single_scores,) = scores(maps, compared, references, choices, lead=compared[0])
    tables: CompareTables = {"pairs": pairs, "scores": [score.row() for score in single_scores]}
    if seeds := seed_rows(maps, reference, choices):
        tables["seeds"] = seeds
    if choices.metric == "spearman":
        partial_pairs = pair_rows(maps, every_pair, reference, _by_partial_correlation(choices))
        if partial_pairs[0]["items"]:
            tables["partial_pairs"] = partial_pairs
    return tables


def _test_families(maps: Maps, tables: CompareTables, choices: CompareChoices) -> list[_TestFamily]:
    """In the finding's order: the partial correlation comes before the plain one."""
    families = []
    if "partial_pairs" in tables:
        name = _by_partial_correlation(choices).metric_name(maps)
        families.append(_TestFamily(tables["partial_pairs"], name))
    families.append(_TestFamily(tables["pairs"], choices.metric_name(maps)))
    return families


def _by_partial_correlation(choices: CompareChoices) -> CompareChoices:
    return choices.model_copy(update={"metric": "partial"})
