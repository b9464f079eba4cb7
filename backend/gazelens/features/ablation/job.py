"""Remove each source's top words and follow the model's answer."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.models.labels import UNMAPPED
from gazelens.attribution.scores import left_out_sentences
from gazelens.errors import GazelensError
from gazelens.features.ablation.params import Ablation, default_sources
from gazelens.features.ablation.view.curves import ablation_tables
from gazelens.jobs.context import Context
from gazelens.jobs.models import fit_model, merged_provenance, planned_source
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source, baseline
from gazelens.store.corpora.items import item_sizes
from gazelens.store.jobs.results import Result
from gazelens.store.runs.exposure import left_out_items
from gazelens.tables import Json
from gazelens.wording import count

_PLAN = ""  # a checkpoint key that no item has


def _plan(parameters: Ablation, maps: Maps) -> Json:
    """Fixed at the start, so that a resumed job does not pick up newer runs."""
    card, label_map = fit_model(parameters, maps, None)
    chosen = list(map(Source.parse, parameters.source)) or default_sources(
        maps, parameters.model, parameters.random_weights
    )
    return {
        "revision": card.revision,
        "corpus_revision": maps.corpus.revision,
        "label_map": label_map,
        "sources": [
            planned_source(maps, source, maps.get(source).title, card.name)
            for source in dict.fromkeys(chosen)
        ],
    }


def _orders(maps: Maps, source: Source, parameters: Ablation) -> list[Floats]:
    """The values to rank one item's words by: several for the random baseline."""
    if source == baseline("random"):
        seeds = range(parameters.seed, parameters.seed + parameters.repeats)
        return [maps.get(source.qualified(seed=seed)).values for seed in seeds]
    saliency = maps.get(source)
    return [saliency.values if parameters.ranking == "signed" else saliency.importance]


def run(parameters: Ablation, context: Context) -> Result:
    context.say("Loading the model (a first use downloads it)")
    done = context.checkpoints()
    with context.store.read() as session:
        corpus = open_corpus(session, parameters.corpus)
        sizes = dict(item_sizes(session, corpus.id))
        outline = Maps(session, corpus).outline
        texts = dict(zip(outline.keys, outline.texts.tolist(), strict=True))
        plan = done.pop(_PLAN, None) or _plan(parameters, Maps(session, corpus, []))
        card, _ = fit_model(parameters, Maps(session, corpus, []), plan["revision"])
    context.checkpoint(_PLAN, plan)

    from gazelens.attribution.models.loading import load_model, provenance
    from gazelens.attribution.tasks import NoScores, task_for
    from gazelens.features.ablation.compute import ablate, rank_words

    model = load_model(card, context.store.settings.device)
    here = {**provenance(model), "removal": model.resolve_removal(parameters.removal)}
    plan["made_with"] = merged_provenance(plan.get("made_with", {}), here)
    context.checkpoint(_PLAN, plan)
    task, shares = task_for(model, plan["label_map"]), [0.0, *sorted(set(parameters.share))]
    sufficiency = parameters.sufficiency
    total, spent = sum(sizes.values()), sum(sizes.get(key, 0) for key in done)

    def advance(before: int, cost: int, share: float) -> None:
        context.advance(
            (before + cost * share) / total, f"{len(done):,} of {count(len(sizes), 'item')}"
        )

    for key in [key for key in sizes if key not in done]:
        progress = partial(advance, spent, sizes[key])
        progress(0)
        with context.store.read() as session:
            maps = Maps(session, corpus, [key])
            if not maps.items:  # deleted meanwhile
                done[key] = {"left_out": "the item was deleted"}
                continue
            (item,) = maps.items
            orders = [_orders(maps, Source.parse(s["source"]), parameters) for s in plan["sources"]]
        try:
            # Every curve is drawn on the same items.
            if any(np.isnan(values).all() for group in orders for values in group):
                raise NoScores("a source has no value for this item")
            rankings = [rank_words(v, item, parameters.seed) for group in orders for v in group]
            curves = ablate(
                model, task, item, rankings, shares, parameters.removal, progress, sufficiency
            )
            ends = np.cumsum([len(group) for group in orders])[:-1]
            done[key] = {
                name: [part.mean(axis=0).tolist() for part in np.split(values, ends)]
                for name, values in vars(curves).items()
                if values is not None
            }
        except NoScores as why:
            done[key] = {"left_out": str(why)}
        context.checkpoint(key, done[key])
        spent += sizes[key]
        context.pause_point()

    with context.store.read() as session:
        is_control = parameters.random_weights is not None
        unjudged = left_out_items(
            session, corpus.id, card.name, card.revision, plan["label_map"], is_control
        )
    return _result({key: done[key] for key in sizes}, shares, plan, corpus.id, texts, unjudged)


def _result(
    outcomes: dict[str, Json],
    shares: Sequence[float],
    plan: Json,
    corpus_id: str,
    texts: dict[str, int],
    unjudged: dict[str, str],
) -> Result:
    """`unjudged` says why an item's answer must not count as right or wrong."""
    kept = {key: outcome for key, outcome in outcomes.items() if "left_out" not in outcome}
    if not kept:
        raise GazelensError("No item has a value from every source. Choose fewer sources.")
    arrays = {
        name: np.array([outcome[name] for outcome in kept.values()], dtype=float).transpose(1, 2, 0)
        for name in next(iter(kept.values()))
    }
    reasons = Counter[str]()
    for number, key in enumerate(kept):
        why = unjudged.get(key)
        if why and (why == UNMAPPED or not np.isnan(arrays["correct"][0, 0, number])):
            arrays["correct"][..., number] = np.nan
            reasons[why] += 1
    summary = {
        "items": len(kept),
        "left_out": len(outcomes) - len(kept),
        "judged": int((~np.isnan(arrays["correct"][0, 0])).sum()),
        "left_out_of_accuracy": dict(reasons),
        "label_map": plan["label_map"],
        **plan["made_with"],
    }
    clusters = np.array([texts[key] for key in kept])  # items on one text are not independent
    tables = ablation_tables(
        plan["sources"], shares, arrays["probability"], arrays["correct"], clusters
    )
    items = [{"item_id": key, "left_out_because": o.get("left_out")} for key, o in outcomes.items()]
    warnings = [{"warning": each} for each in left_out_sentences(reasons)]
    return Result(
        {**tables, "summary": [summary], "items": items, "warnings": warnings},
        {corpus_id: plan["corpus_revision"]},
        arrays,
        f"{count(len(kept), 'item')}, {count(len(plan['sources']), 'source')}",
    )
