"""Attribute a model's answers to the words of every item of a corpus."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NoReturn

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.generation.capacity import Capacity
from gazelens.attribution.models.fit import require_fit
from gazelens.attribution.models.labels import UNMAPPED, is_unmapped
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Explanation, answers_message, left_out_sentences
from gazelens.errors import GazelensError
from gazelens.features.attribute.job.generation import (
    WritingRun,
    writing_provenance,
    written_result,
)
from gazelens.features.attribute.params import Attribute, AttributePart
from gazelens.jobs.context import Context
from gazelens.jobs.kind import split
from gazelens.jobs.models import fit_model, merged_provenance
from gazelens.jobs.too_long import require_capacity
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import prediction_row, run_summary, unlikely_answers_warning
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import item_sizes, load_items, of_items
from gazelens.store.jobs.results import Result
from gazelens.store.runs.exposure import held_out_of_guidance, left_out_items
from gazelens.store.runs.scores import (
    has_answers,
    leave_out,
    load_explanations,
    save_explanations,
    scored_items,
)
from gazelens.store.schema import ItemRow, RunRow
from gazelens.text.words import Item
from gazelens.wording import count

# A chunk is what a restart can lose: about this many batches, or one item if that is more.
_CHUNK_BATCHES = 4
# A run with fewer batches left than this is not worth sharing.
_SHARED_BATCHES = 16
_STEPS = 50  # roughly how many times the work it is to explain a written text


def _passes(options: MethodOptions, words: int) -> int:
    """Roughly how often the model reads a text."""
    repeats = options.model_dump(include={"steps", "draws", "samples"} & set(options.relevant()))
    each_word = ("occlusion", "relative-importance", "attention-flow")
    if "steps" in repeats and options.steps is None:
        return 25  # chosen for each text, and usually about so many
    return words if options.method in each_word else math.prod(repeats.values())


def _chunks(costs: Sequence[tuple[str, int]], budget: int) -> Iterator[dict[str, int]]:
    chunk: dict[str, int] = {}
    for key, cost in costs:
        chunk[key] = cost
        if sum(chunk.values()) >= budget or len(chunk) == 500:
            yield chunk
            chunk = {}
    if chunk:
        yield chunk


def _parts(costs: Sequence[tuple[str, int]], smallest: int) -> Iterator[dict[str, int]]:
    """Large ones first and ever smaller, so that there are few, yet the workers end together."""
    left, part, size = sum(cost for _, cost in costs), {}, 0
    for key, cost in costs:
        part[key], size = cost, size + cost
        if size >= max(smallest, left / 12) or size == left:
            yield part
            left, part, size = left - size, {}, 0


def _share_out(
    parameters: Attribute,
    context: Context,
    row: RunRow,
    parts: Iterable[dict[str, int]],
    total: int,
) -> NoReturn:
    with context.write() as session:
        _save_run(session, row)
    whole = parameters.model_dump()
    split(
        context,
        [
            (AttributePart(**whole, number=number, items=list(part)), sum(part.values()) / total)
            for number, part in enumerate(parts, 1)
        ],
    )


def _item_ids(session: Session, corpus: Corpus, keys: Iterable[str]) -> set[tuple[str, str]]:
    query = of_items(select(ItemRow.key, ItemRow.id), corpus.id, list(keys))
    return {(key, item_id) for key, item_id in session.execute(query)}


def _save_run(session: Session, row: RunRow) -> None:
    stored = session.get(RunRow, row.id) or session.merge(row)
    stored.provenance = merged_provenance(stored.provenance, row.provenance)
    session.flush()


def run(parameters: Attribute, context: Context) -> Result:
    """Also runs a part, which adds its items to the run of its whole."""
    store, options = context.store, parameters.options()
    own = set(parameters.items) if isinstance(parameters, AttributePart) else None
    run_id = context.job.id if own is None else str(context.job.parent_id)
    with store.read() as session:
        corpus = open_corpus(session, parameters.corpus)
        begun = session.get(RunRow, run_id)
        scored = scored_items(session, run_id)
        costs = {
            key: (words + 2) * _passes(options, words)
            for key, words in item_sizes(session, corpus.id)
            if own is None or key in own
        }
    if begun and costs.keys() <= scored:
        row = begun
    else:
        row = _score(parameters, context, corpus, begun, costs, scored & costs.keys())
    if own is not None:
        return Result({}, message=count(len(costs), "item"))
    return _finish(row, corpus, context)


def _score(
    parameters: Attribute,
    context: Context,
    corpus: Corpus,
    begun: RunRow | None,
    costs: dict[str, int],
    scored: set[str],
) -> RunRow:
    store, options = context.store, parameters.options()
    context.say("Loading the model (a first use downloads it)")
    with store.read() as session:
        pinned = begun.provenance["revision"] if begun else None
        card, label_map = fit_model(parameters, Maps(session, corpus, []), pinned)
    require_fit(card, options)
    if options.target == "gold" and is_unmapped(label_map):
        raise GazelensError(f"The right answer cannot be explained yet: {UNMAPPED}.")
    written = writing_provenance(parameters, card)

    def ask_if_too_long(exact: Capacity | None = None) -> None:
        if parameters.too_long is None and begun is None:
            with store.read() as session:
                free = parameters.free_decoding()
                require_capacity(Maps(session, corpus), card, parameters.language, free, exact)

    ask_if_too_long()  # before the weights are fetched

    from gazelens.attribution.explain import explain
    from gazelens.attribution.generation.generator import TextGenerator
    from gazelens.attribution.models.loading import load_model, provenance
    from gazelens.attribution.tasks import task_for

    model = load_model(card, store.settings.device)
    writer = TextGenerator(model, truncates=parameters.too_long == "cut") if card.writes else None
    if writer:
        ask_if_too_long(writer.texts.capacity)
    row = begun or RunRow(
        id=context.job.id,
        corpus_id=corpus.id,
        corpus_revision=corpus.revision,
        model=card.name,
        method=options.method,
        options=options.model_dump(include=set(options.relevant())),
        label_map=label_map,
    )
    row.provenance = provenance(model) | written
    if "removal" in row.options:
        row.provenance["removal"] = model.resolve_removal(options.removal)
    task = None if card.writes else task_for(model, row.label_map, options.method)
    held_out = held_out_of_guidance(store.settings, card, corpus.id)
    batch = max(1, model.batch_tokens // (_STEPS if card.writes else 1))
    total, spent = sum(costs.values()), sum(costs[key] for key in scored)

    def advance(before: int, cost: int, share: float) -> None:
        stored = f"{len(scored):,} of {count(len(costs), 'item')} stored"
        context.advance((before + cost * share) / total, stored)

    def left() -> list[tuple[str, int]]:
        return [(key, cost) for key, cost in costs.items() if key not in scored]

    for chunk in _chunks(left(), _CHUNK_BATCHES * batch):
        is_large = total - spent >= _SHARED_BATCHES * batch and len(costs) - len(scored) > 1
        if is_large and context.has_other_workers():
            _share_out(parameters, context, row, _parts(left(), 2 * batch), total)
        progress = partial(advance, spent, sum(chunk.values()))
        progress(0)
        with store.read() as session:
            items = load_items(session, corpus.id, list(chunk))
            read = _item_ids(session, corpus, chunk)
        if task is None:
            with context.write() as session:
                _save_run(session, row)
            writing = WritingRun(context, corpus, row, writer, dict(read))
            explanations = writing.explain(items, options, progress)
        else:
            explanations = explain(model, task, items, options, progress)
            explanations = _unguided(items, explanations, held_out)
        for each in explanations:
            sizes = each.scores.values.shape[:-1] if each.scores else ()
            row.provenance = row.provenance | dict(zip(("layers", "heads"), sizes, strict=False))
        with context.write() as session:
            _save_run(session, row)
            # An item may have been deleted meanwhile, and another imported under its key.
            same = dict(read & _item_ids(session, corpus, chunk))
            pairs = zip(items, explanations, strict=True)
            save_explanations(session, row, {i.key: e for i, e in pairs if i.key in same})
        scored |= chunk.keys()
        spent += sum(chunk.values())
        if spent < total:
            context.pause_point()
    return row


def _unguided(
    items: Sequence[Item], explanations: list[Explanation], held_out: set[str] | None
) -> list[Explanation]:
    """Where a model was taught to look like people, it must not be compared with them."""
    if held_out is None:
        return explanations
    why = "the model's attention may have been trained on the gaze on this text"
    return [
        each if item.key in held_out else replace(each, scores=None, reason=why, diagnostics={})
        for item, each in zip(items, explanations, strict=True)
    ]


def _leave_out(row: RunRow, context: Context) -> None:
    made = row.provenance
    if not has_answers(made):
        return
    with context.store.read() as session:
        reasons = left_out_items(
            session,
            row.corpus_id,
            row.model,
            made["revision"],
            row.label_map,
            "random_weights" in made,
        )
    with context.write() as session:
        leave_out(session, row, reasons)


def _finish(row: RunRow, corpus: Corpus, context: Context) -> Result:
    _leave_out(row, context)
    with context.store.read() as session:
        summary = run_summary(explanation for _, explanation in load_explanations(session, row))
        predictions = [prediction_row(*scored) for scored in load_explanations(session, row)]
        maps = Maps(session, open_corpus(session, corpus.name), [])
        written = (
            written_result(Maps(session, maps.corpus), row)
            if "decoding" in row.provenance
            else None
        )
    if summary["without_scores"] == summary["items"]:
        reason = predictions[0]["no_scores_because"] if predictions else "the corpus is empty"
        raise GazelensError(
            f"No item could be explained: {reason}. Choose another target or model."
        )
    with context.write() as session:
        session.get_one(RunRow, row.id).finished = True
    if written:
        return written
    message = answers_message(summary, any(each["prediction"] for each in predictions))
    left_out = Counter(filter(None, (each["left_out_because"] for each in predictions)))
    labels = [
        {"model_label": own, "corpus_label": meaning} for own, meaning in row.label_map.items()
    ]
    tables = {"summary": [summary], "label_map": labels, "predictions": predictions}
    if warnings := [*left_out_sentences(left_out), *unlikely_answers_warning(predictions)]:
        tables["warnings"] = [{"warning": each} for each in warnings]
    return Result(
        tables,
        {corpus.id: row.corpus_revision},
        message=message,
    )
