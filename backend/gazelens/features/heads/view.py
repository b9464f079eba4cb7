"""Which attention heads look like people? Every layer and head of one run."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.features.heads.params import HeadsChoices
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.comparison import (
    control_warning,
    direction,
    few_items_warning,
    left_out_columns,
    likeness_in,
    metric_facts,
)
from gazelens.saliency.findings.headline import (
    Headline,
    ceiling_clause,
    closest,
    direction_sentences,
)
from gazelens.saliency.findings.scores import Score, scores
from gazelens.saliency.findings.sensitivity import Setting, sensitivity, varied_for
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import PerText
from gazelens.saliency.views import View
from gazelens.stats.intervals import mean_estimates
from gazelens.tables import Json
from gazelens.wording import count, decimal

Cell = tuple[int, int | None]  # a layer and a head, or None for the mean of its heads


def heads_view(maps: Maps, choices: HeadsChoices) -> View:
    choices.reference(maps.without_items)
    if (subject := choices.subject(maps.without_items)) is None:
        raise NothingToShow("heads", "No run on this corpus has kept its layers and heads yet.")
    key = ("heads", choices.model_dump_json(), subject.source, *(run.id for run in maps.runs))
    return maps.cached(key, lambda: _compute(maps, subject, choices))


def _first_half(texts: Ints, scored: Mask) -> Mask:
    """The items on a random half of the texts that have a score."""
    shuffled = np.random.default_rng(0).permutation(np.unique(texts[scored]))
    return np.isin(texts, shuffled[: len(shuffled) // 2])


def _cells(
    maps: Maps, subject: SaliencyMap, cells: Sequence[Cell], metric: str, choices: HeadsChoices
) -> list[PerText]:
    reference = choices.reference(maps)
    run, pieces, *_ = maps.run_selection(subject.source)
    found = [PerText.empty(len(maps.rows)) for _ in cells]
    for part in maps.parts():
        gaze, pooled = part.cut(reference), part.pooling(run)
        for whole, (layer, head) in zip(found, cells, strict=True):
            cell = replace(subject, values=pooled(pieces, layer, head))
            whole.fill(part.item_range, likeness_in(maps, part, cell, gaze, metric, choices))
    return found


def _compute(maps: Maps, subject: SaliencyMap, choices: HeadsChoices) -> View:
    reference, metric = choices.reference(maps), choices.metric
    run = maps.run(subject.source.name)
    layers, heads = run.sizes["layer"], run.sizes["head"]
    columns = [*range(1, heads + 1), None]
    cells = [(layer, head) for layer in range(1, layers + 1) for head in columns]
    sources = {cell: subject.source.qualified(layer=cell[0], head=cell[1]) for cell in cells}
    found = _cells(maps, subject, cells, metric, choices)
    values = np.array([each.values for each in found])
    estimates = dict(zip(cells, mean_estimates(values, maps.texts), strict=True))
    table = [
        {"layer": cell[0], "head": cell[1], "source": str(sources[cell]), "metric": metric}
        | vars(estimates[cell])
        | left_out_columns(each)
        for cell, each in zip(cells, found, strict=True)
    ]
    # The reference may itself be one of the cells.
    taken = maps.run_selection(reference.source)[2:] if reference.source.name == run.id else None
    candidates = [cell for cell in cells if (cell[1] or not heads) and cell != taken]
    scored = ~np.isnan(values).all(axis=0)
    first_half = _first_half(maps.texts, scored)

    def pick(per_cell: Sequence[PerText], items: Mask) -> Cell | None:
        sign, by_cell = (
            direction(metric, subject, reference),
            dict(zip(cells, per_cell, strict=True)),
        )
        return closest({cell: sign * by_cell[cell].values[items] for cell in candidates})

    def beside_baselines(cell: Cell, metric: str, held_out: Mask | None = None) -> list[Score]:
        first = maps.get(sources[cell])
        return scores(maps, [first], [(reference.source, [metric])], choices, first, held_out)[0]

    def headline(cell: Cell, items: Mask) -> Headline:
        return Headline(maps, Setting(reference.source, (sources[cell],), choices), items=items)

    best = pick(found, scored)
    tables = {"heads": table, "scores": _rows(beside_baselines(best or cells[0], metric))}
    among = count(len(candidates), "head" if heads else "layer") + f" in “{run.title}”"
    sentences = [f"The {choices.metric_name(maps)} is undefined throughout “{run.title}”."]
    if best:
        sentences = [
            f"Of {among}, {_name(best)} is closest to “{reference.title}”, with a mean "
            f"{choices.metric_name(maps)} of {decimal(estimates[best].mean)}."
        ]
    if best and len(candidates) > 1:
        sentences.append("It was picked as the best, which tends to be optimistic.")
        for row in tables["scores"]:
            if row["kind"] == "run":  # the held-out half has the interval that holds
                row |= {"low": np.nan, "high": np.nan}
    sentences += direction_sentences(reference, metric)
    if len(candidates) > 1 and (picked := pick(found, first_half)):
        held_out, honest = (
            beside_baselines(picked, metric, ~first_half),
            headline(picked, ~first_half),
        )
        tables["held_out"] = _rows(held_out)
        sentences.append(
            f"Picked on one half of the texts, {_name(picked)} scores {honest.score(metric)} "
            f"on the other{ceiling_clause(held_out, [sources[picked]], metric)}."
        )
        if clause := honest.baseline_clause(metric):
            sentences.append(f"There, the {clause}.")
        conclusions = honest.conclusions(metric)
        if metric == "spearman":
            kept = pick(_cells(maps, subject, cells, "partial", choices), first_half)
            if kept and (beyond := headline(kept, ~first_half)).has_partial:
                partial = beside_baselines(kept, "partial", ~first_half)
                tables["held_out_partial"] = _rows(partial)
                name = f"{_name(kept)}, picked on half of the texts and scored on the rest,"
                sentences.insert(0, beyond.partial_sentence(name, partial))
                honest, conclusions = beyond, [beyond.partial_conclusion()]
        depends = sensitivity(maps, honest.chosen, conclusions, varied_for(metric))
        tables["sensitivity"] = depends.rows
        sentences.append(depends.sentences)
    return View(
        " ".join(sentences).strip(),
        tables,
        few_items_warning(int(scored.sum())) + control_warning(maps, choices, reference, metric),
        {
            **metric_facts(maps, choices, reference),
            "run": run.id,
            "title": run.title,
            "heads": heads,
            "items": int(scored.sum()),
            "first_item": next(iter(maps.outline.keys[int(np.argmax(scored)) :]), None),
        },
    )


def _rows(found: Sequence[Score]) -> list[Json]:
    return [score.row() for score in found]


def _name(cell: Cell) -> str:
    layer, head = cell
    return f"layer {layer}, head {head}" if head else f"layer {layer}"
