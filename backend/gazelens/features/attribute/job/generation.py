"""The part of a run that is for a model that writes."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.models.fit import describe_kind
from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Explanation
from gazelens.errors import GazelensError
from gazelens.jobs.context import Context
from gazelens.jobs.models import ModelThatMayWrite
from gazelens.saliency.maps import Maps
from gazelens.saliency.runs import is_incomplete, lost_warning
from gazelens.saliency.writings import references_of, texts_to_force, written_by_people
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.jobs.results import Result
from gazelens.store.runs.outputs import MODEL, Written, save_steps, scored_outputs
from gazelens.store.runs.scores import load_explanations
from gazelens.store.schema import RunRow
from gazelens.tables import Json
from gazelens.text.rouge import ROUGE_TITLES, Rouge
from gazelens.text.words import Item
from gazelens.wording import count

Progress = Callable[[float], None]


def writing_provenance(parameters: ModelThatMayWrite, card: ModelCard) -> Json:
    """Refuses an option that would have no effect."""
    free = parameters.model_dump(include=set(DecodingOptions.model_fields))
    decoding = parameters.decoding or ("free" if card.writes else None)
    given = [name for name, usual in DecodingOptions() if free[name] != usual]
    given = given * (decoding != "free") + ["language"] * bool(parameters.language and not decoding)
    if given:
        why = "decodes along given texts" if decoding else f"is {describe_kind(card)}"
        raise GazelensError(
            f"Here {card.name} {why}, so it has no option {given[0]}. Leave it out."
        )
    if decoding is None:
        return {}
    made: Json = {"decoding": decoding, **(free if decoding == "free" else {})}
    made |= {"language": parameters.language} if parameters.language else {}
    return made | ({"usual_prompt": True} if card.prompt and not parameters.prompt else {})


class WritingRun:
    """Each output's matrix is stored as soon as it is done, since one can take minutes."""

    def __init__(
        self, context: Context, corpus: Corpus, row: RunRow, writer: Any, item_ids: dict[str, str]
    ) -> None:
        self.context, self.corpus, self.row, self.item_ids = context, corpus, row, item_ids
        self.writer, self.is_free = writer, row.provenance["decoding"] == "free"

    def explain(
        self, items: Sequence[Item], options: MethodOptions, progress: Progress
    ) -> list[Explanation]:
        """What is left to store of each item: why it has no scores, and its diagnostics."""
        return [
            self._item(item, options, partial(share_of, progress, number, len(items)))
            for number, item in enumerate(items)
        ]

    def _item(self, item: Item, options: MethodOptions, progress: Progress) -> Explanation:
        from gazelens.attribution.tasks import NoScores

        with self.context.store.read() as session:
            maps = Maps(session, self.corpus, [item.key])
            people = written_by_people(maps, self.row.provenance.get("language"))
            stored = scored_outputs(session, self.row, [item.key], with_excluded=True)
        done = {written.author: about for written, about in stored}
        wanted = [Written(item.key, MODEL, "")] if self.is_free else texts_to_force(item, people)
        reason = "nobody wrote on this text in the model's language, and it has no reference"
        skipped: Counter[str] = Counter()
        for number, written in enumerate(wanted):
            if written.author in done:
                continue
            own = partial(share_of, progress, number, len(wanted))
            try:
                done[written.author] = self._output(item, written, people, options, own)
            except NoScores as why:
                reason = str(why)
                skipped[reason] += 1
            if number + 1 < len(wanted):
                self.context.pause_point()
        totals: Counter[str] = Counter()
        for about in done.values():
            totals.update(
                {n: about[n] for n in ("completeness_error", "target_change") if n in about}
            )
        unread = max((about["unread_words"] for about in done.values()), default=0)
        found = {"outputs": len(done), "unread_words": unread, "skipped": dict(skipped), **totals}
        return Explanation(None, None, reason=None if done else reason, diagnostics=found)

    def _output(
        self,
        item: Item,
        written: Written,
        people: list[Written],
        options: MethodOptions,
        progress: Progress,
    ) -> Json:
        if self.is_free:
            made = {name: self.row.provenance[name] for name in DecodingOptions.model_fields}
            references, decoding = references_of(item, people), DecodingOptions(**made)
            source, output = self.writer.free(item, references, decoding, lambda _: progress(0))
            written = Written(item.key, MODEL, output.content)
        else:
            source, output = self.writer.forced(item, written.content)
        found = self.writer.explain(source, output, options, progress)
        about = {"log_probability": float(found.scores.log_probability.mean()), **found.diagnostics}
        with self.context.write() as session:
            save_steps(session, self.row.id, self.item_ids[item.key], written, found.scores, about)
        return about


def share_of(progress: Progress, done: int, total: int, share: float) -> None:
    progress((done + share) / total)


def _output_rows(maps: Maps, run: RunRow) -> list[Json]:
    """People's own words stay out, so that deleting a reader leaves none of them behind."""
    language, rows = run.provenance.get("language"), []
    rouge = Rouge(language or maps.corpus.about.language)
    for part in maps.parts():
        people, items = written_by_people(part, language), {i.key: i for i in part.items}
        for written, about in scored_outputs(maps.session, run, part.keys):
            row = {"item_id": written.item, "author": written.by}
            own: Json = {"words": len(written.content.split())}
            if written.author == MODEL:
                references = references_of(items[written.item], people)
                scores = rouge(written.content, references) if references else {}
                own |= {"output": written.content, "references": len(references), **scores}
            rows.append(row | own | {name: v for name, v in about.items() if name != "author"})
    return rows


def written_result(maps: Maps, run: RunRow) -> Result:
    """The mean ROUGE of a free run is the thesis's Table 4.4."""
    outputs, items = _output_rows(maps, run), dict(load_explanations(maps.session, run))
    scored = [row for row in outputs if row.get("references")]
    left_out = [{"item_id": k, "because": each.reason} for k, each in items.items() if each.reason]
    summary = {"items": len(items), "without_scores": len(left_out), "outputs": len(outputs)}
    summary |= {"with_references": len(scored)} if scored else {}
    means = {name: np.mean([row[name] for row in scored]) for name in ROUGE_TITLES if scored}
    warnings = [cut_warning(outputs), _skipped_warning(items.values()), *lost_warning(outputs)]
    if incomplete := sum(map(is_incomplete, items.values())):
        warnings.append(
            f"On {count(incomplete, 'item')}, integrated gradients miss the change of the target "
            "by more than 5%. Try more steps or another baseline."
        )
    return Result(
        {
            "summary": [summary | means],
            "outputs": outputs,
            "left_out": left_out,
            "warnings": [{"warning": each} for each in warnings if each],
        },
        {run.corpus_id: run.corpus_revision},
        message=f"{count(len(items), 'item')}, {count(len(outputs), 'written text')}",
    )


def _skipped_warning(items: Iterable[Explanation]) -> str | None:
    skipped: Counter[str] = Counter()
    for item in items:
        skipped.update(item.diagnostics.get("skipped", {}))
    return " ".join(f"Left out {count(n, 'text')}: {why}." for why, n in skipped.items()) or None


def cut_warning(rows: Sequence[Json]) -> str | None:
    sources = len({row["item_id"] for row in rows if row["unread_words"]})
    outputs = sum(bool(row.get("unread_output_words")) for row in rows)
    cut = [count(n, noun) for n, noun in ((sources, "source"), (outputs, "written text")) if n]
    if not cut:
        return None
    return (
        f"Longer than the model takes: {' and '.join(cut)}. It read only their beginnings, and "
        "the other words have no value."
    )
