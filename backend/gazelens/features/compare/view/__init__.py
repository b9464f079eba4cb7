"""Is one run more like people than another? Paired tests, and the spread over seeds."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from gazelens.features.compare.params import CompareChoices
from gazelens.features.compare.view.seeds import seed_rows
from gazelens.saliency.choices import Choices, MetricChoices, NothingToShow
from gazelens.saliency.comparison import (
    control_warning,
    direction,
    few_items_warning,
    left_out_columns,
    likeness,
    metric_facts,
)
from gazelens.saliency.defaults import run_defaults, shortest_name
from gazelens.saliency.findings.scores import scores
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    Setting,
    sensitivity,
    varied_for,
)
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, Gap, PerText
from gazelens.saliency.runs import twin_of
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import paired_difference_tests
from gazelens.stats.minimum import why_untested
from gazelens.tables import Json
from gazelens.wording import count, decimal, p_value

MOST_SOURCES = 20  # which make 190 pairs


def _default_other(maps: Maps, first: Source, reference: Source, metric: str) -> Source:
    """Its control, else the newest other run of its model, or of any, else a baseline."""
    has_length = metric == "partial" or first == baseline("length")
    plain = baseline("random" if has_length else "length")
    if first.kind != "run":
        return plain
    run = maps.run(first.name)
    if twin := twin_of(run, maps.runs):
        return replace(first, name=twin.id)  # the same layer and head
    real = [r for r in maps.runs if not r.is_control and r.id not in (run.id, reference.name)]
    others = [other for other in real if other.row.model == run.row.model] or real
    return Source("run", others[-1].id) if others else plain


def compare_view(maps: Maps, choices: CompareChoices) -> View:
    key = ("compare", choices.model_dump_json(), *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, choices))


def _compute(maps: Maps, choices: CompareChoices) -> View:
    reference, first = choices.reference(maps), choices.subject(maps)
    if first is None:
        raise NothingToShow("run", "No model has been run on this corpus with its own weights yet.")
    default = _default_other(maps, first.source, reference.source, choices.metric)
    other = Source.parse(choices.other) if choices.other else default
    named = [choices.applied(maps, s) for s in (other, *map(Source.parse, choices.source))]
    sources = list(dict.fromkeys([first.source, *named]))
    if len(sources) == 1:  # the run was also chosen as the other
        other = default
        sources.append(choices.applied(maps, other))
    chosen = list(map(maps.get, sources[:MOST_SOURCES]))
    every_pair = list(combinations(chosen, 2))
    pairs = pair_rows(maps, every_pair, reference, choices)
    (alone,) = scores(maps, chosen, [(reference.source, [choices.metric])], choices, first)
    tables = {"pairs": pairs, "scores": [score.row() for score in alone]}
    if seeds := seed_rows(maps, reference, choices):
        tables["seeds"] = seeds
    families = [(pairs, choices)]
    if choices.metric == "spearman":
        beyond = choices.model_copy(update={"metric": "partial"})
        partial = pair_rows(maps, every_pair, reference, beyond)
        if partial[0]["items"]:
            tables["partial_pairs"] = partial
            families.insert(0, (partial, beyond))
    sentences = [_finding(rows, reference, how.metric_name(maps)) for rows, how in families]
    depends = sensitivity(
        maps,
        Setting(reference.source, (sources[0], sources[1]), choices),
        [_conclusion(maps, rows) for rows, _ in families],
        varied_for(choices.metric),
    )
    tables["sensitivity"] = depends.rows
    too_many = f"Only the first {MOST_SOURCES} of {len(sources)} sources are compared."
    return View(
        " ".join([*sentences, depends.sentences]).strip(),
        tables,
        [
            *[too_many] * (len(sources) > MOST_SOURCES),
            *few_items_warning(max(row["items"] for row in pairs)),
            *control_warning(maps, choices, reference, choices.metric),
        ],
        {**metric_facts(maps, choices, reference), "other": str(other)},
    )


def pair_rows(
    maps: Maps,
    pairs: Sequence[tuple[SaliencyMap, SaliencyMap]],
    reference: SaliencyMap,
    choices: MetricChoices,
) -> list[Json]:
    """Each pair on the words and items that both have; corrected over these pairs."""
    metric = choices.metric

    def beside(each: SaliencyMap, partner: SaliencyMap) -> PerText:
        if (np.isnan(partner.values) & ~np.isnan(each.values)).any():
            each = each.limited_to(partner)
        return likeness(maps, each, reference, metric, choices)

    rows, differences = [], []
    for first, second in pairs:
        a, b = beside(first, second), beside(second, first)
        sign, second_title = direction(metric, first, reference), second.title
        if direction(metric, second, reference) != sign:  # one of the two is a skipping rate
            b, second_title = PerText(-b.values, b.gaps), f"{second.title}, sign reversed"
        differences.append(a.values - b.values)
        both = ~np.isnan(differences[-1])
        gaps = np.where(a.gaps == Gap.NONE, b.gaps, a.gaps)
        rows.append(
            {
                "first": str(first.source),
                "second": str(second.source),
                "first_title": first.title,
                "second_title": second_title,
                "metric": metric,
                "first_mean": a.among(both, Gap.ELSEWHERE).mean(),
                "second_mean": b.among(both, Gap.ELSEWHERE).mean(),
                **left_out_columns(PerText(differences[-1], gaps)),
                "direction": sign,
            }
        )
    tests = paired_difference_tests(np.array(differences), maps.texts)
    return with_holm([row | test.columns() for row, test in zip(rows, tests, strict=True)])


def _conclusion(maps: Maps, pairs: Sequence[Json]) -> Conclusion:
    metric = pairs[0]["metric"]

    def effect(setting: Setting) -> Effect:
        reference, (first, second) = setting.maps(maps)
        choices = MetricChoices(**setting.choices.model_dump() | {"metric": metric})
        (row,) = pair_rows(maps, [(first, second)], reference, choices)
        return Effect.tested(row, pairs[1:]).times(row["direction"])

    by = f"by {METRICS[metric].name}"
    says = {1: "the first is closer", 0: "neither is clearly closer", -1: "the second is closer"}
    says = {verdict: f"{words} {by}" for verdict, words in says.items()}
    return Conclusion(f"Lead of the first {by}", effect, says)


def _finding(pairs: Sequence[Json], reference: SaliencyMap, name: str) -> str:
    row, people = pairs[0], f"“{reference.title}”"
    first, second = f"“{row['first_title']}”", f"“{row['second_title']}”"
    tested = sum(not np.isnan(pair["p"]) for pair in pairs)
    means = f"{decimal(row['first_mean'])} against {decimal(row['second_mean'])}"
    if np.isnan(row["p"]):
        finding = (
            f"In mean {name} with {people}, {first} and {second} have {means}: "
            f"{why_untested(row['texts'])}."
        )
    else:
        verdict = f"{first} and {second} are not clearly different in likeness to {people}"
        if row["p_holm"] < ALPHA:
            closer = row["direction"] * row["difference"] > 0
            verdict = f"{first} is {'more' if closer else 'less'} like {people} than {second} is"
        # An interval is for one pair alone, so it could contradict a corrected p.
        interval = f"95% interval {decimal(row['low'])} to {decimal(row['high'])},"
        finding = (
            f"By {name}, {verdict}: {means} (difference {decimal(row['difference'])}, "
            f"{'corrected' if tested > 1 else interval} {p_value(row['p_holm'])})."
        )
    if tested > 1:
        clear = sum(pair["p_holm"] < ALPHA for pair in pairs)
        finding += f" The difference is clear in {clear} of {count(tested, 'pair')}."
    return finding


def compare_defaults(maps: Maps, choices: Choices, view: View) -> Json:
    return run_defaults(maps, choices, view) | {
        "other": shortest_name(maps, choices, view.facts["other"])
    }
