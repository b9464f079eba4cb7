"""What the macro and the micro ablation have in common."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.attribution.generation.capacity import Capacity
from gazelens.errors import GazelensError
from gazelens.features.attribute.job.generation import cut_warning
from gazelens.features.rouge.params import RougeAblation
from gazelens.features.rouge.view import curve_tables
from gazelens.jobs.context import Context
from gazelens.jobs.models import merged_provenance
from gazelens.jobs.too_long import require_capacity
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.metrics.units import unit_means
from gazelens.saliency.runs import lost_warning
from gazelens.saliency.sources import Source
from gazelens.store.jobs.results import Result
from gazelens.tables import Json
from gazelens.wording import count

PLAN = ""  # a checkpoint key that no item has


def begin(parameters: RougeAblation, context: Context) -> tuple[Any, Json, dict[str, Json]]:
    """The model as a `Writer`, the plan, and the checkpoints so far."""
    context.say("Loading the model (a first use downloads it)")
    done = context.checkpoints()
    with context.store.read() as session:
        maps = Maps(session, open_corpus(session, parameters.corpus))
        plan = done.pop(PLAN, None) or parameters.plan(maps)
        card = parameters.card(session, plan["revision"], writes=True)

    def ask_if_too_long(exact: Capacity | None = None) -> None:
        if parameters.too_long is None and not done:
            with context.store.read() as session:
                free = parameters.free_decoding()
                require_capacity(Maps(session, maps.corpus), card, parameters.language, free, exact)

    ask_if_too_long()  # before the weights are fetched

    from gazelens.attribution.generation.generator import TextGenerator
    from gazelens.attribution.models.loading import load_model, provenance

    model = load_model(card, context.store.settings.device)
    writer = TextGenerator(model, truncates=parameters.too_long == "cut")
    ask_if_too_long(writer.texts.capacity)
    plan["made_with"] = merged_provenance(plan.get("made_with", {}), provenance(model))
    context.checkpoint(PLAN, plan)
    return writer, plan, done


def sources_of(maps: Maps, plan: Json) -> list[Source]:
    sources, runs = [Source.parse(each["source"]) for each in plan["sources"]], maps.runs
    for source, each in zip(sources, plan["sources"], strict=True):
        if source.kind == "run" and source.name not in [run.id for run in runs]:
            raise GazelensError(f"The run “{each['title']}” was deleted. Launch a new ablation.")
    return sources


def top_units(
    values: Floats | None, units: Ints, ks: Sequence[int], random: np.random.Generator
) -> list[frozenset[int]]:
    """For each k, the words of the k highest units. Ties, and all units without `values`, fall at
    random; units with no value come last."""
    lots = random.random(units[-1] + 1)
    order = np.argsort(lots) if values is None else np.lexsort((lots, -unit_means(values, units)))
    tops = (order[: min(k, len(order) - 1)] for k in ks)
    return [frozenset(np.flatnonzero(np.isin(units, top)).tolist()) for top in tops]


def result_of(
    outcomes: Sequence[Json], plan: Json, corpus_id: str, noun: str, **more: Any
) -> Result:
    """An outcome is one case's: its names, and either `rows` or why it was `left_out`."""
    kept = [each for each in outcomes if "left_out" not in each]
    reasons = Counter(each["left_out"] for each in outcomes if "left_out" in each)
    why = "; ".join(f"{reason} ({number:,})" for reason, number in reasons.most_common())
    if not kept:
        raise GazelensError(
            f"No {noun} could be ablated: {why or 'there is none'}. Choose other sources or units."
        )
    cases = [
        {name: value for name, value in each.items() if name not in ("rows", "left_out")}
        | {"left_out_because": each.get("left_out")}
        for each in outcomes
    ]
    summary = {"cases": len(kept), "left_out": len(outcomes) - len(kept)}
    summary |= {"edus_from": plan["edus_from"], **more, **plan["made_with"]}
    tables = {**curve_tables(plan["sources"], plan["k"], kept), "summary": [summary]}
    most = f"Only {len(kept):,} of {count(len(outcomes), noun)} count. Left out: {why}."
    notes = [cut_warning(kept), most * (2 * len(kept) <= len(outcomes))]
    notes += lost_warning(kept)
    warnings = [{"warning": each} for each in notes if each]
    return Result(
        {**tables, "cases": cases, "warnings": warnings},
        {corpus_id: plan["corpus_revision"]},
        message=f"{count(len(kept), noun)}, {count(len(plan['sources']), 'source')}",
    )
