"""At each written word, hide the top units for that word (Ikhwantri 2024, 4.7.2)."""

import zlib
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from gazelens.arrays import Floats, Ints
from gazelens.features.attribute.job.generation import Progress, share_of
from gazelens.features.rouge.job.common import begin, result_of, sources_of, top_units
from gazelens.features.rouge.params import MicroAblation
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.sources import Source, baseline
from gazelens.saliency.units import segmentations
from gazelens.saliency.writings import (
    admitted_trials,
    baseline_matrix,
    step_matrices,
    texts_to_force,
    written_by_people,
)
from gazelens.store.jobs.results import Result
from gazelens.store.runs.outputs import Written
from gazelens.tables import Json
from gazelens.text.rouge import Rouge
from gazelens.text.words import Item
from gazelens.wording import count


class _Ablator:
    def __init__(self, parameters: MicroAblation, context: Context) -> None:
        from gazelens.features.rouge.compute import masking

        self.parameters, self.context = parameters, context
        self.writer: Any
        self.writer, self.plan, self.done = begin(parameters, context)
        self.masking = masking(self.writer.model)
        self.cases: dict[str, Written] = {}
        with context.store.read() as session:
            self.corpus = open_corpus(session, parameters.corpus)
            for part in Maps(session, self.corpus).parts():
                people = written_by_people(part, parameters.language)
                own = (each for item in part.items for each in texts_to_force(item, people))
                writers = parameters.writers(part)
                wanted = admitted_trials(part, writers) if writers else set()
                own = (each for each in own if each.reader is None or each.author in wanted)
                self.cases |= {f"{each.author} {each.item}": each for each in own}
        self.rouge = Rouge(parameters.language or self.corpus.about.language)

    def _matrix(self, maps: Maps, source: Source, written: Written) -> Floats | None:
        if source.kind == "baseline" and maps.items:
            return baseline_matrix(source.name, maps.items[0], written.content)
        signed = source.kind == "run" and maps.run(source.name).signed
        for own, values in step_matrices(maps, source, self.parameters.before):
            if (own.author, own.content) == (written.author, written.content):
                return np.abs(values) if signed else values
        return None

    def outcome(self, written: Written, progress: Progress) -> Json:
        from gazelens.attribution.tasks import NoScores

        names = {"item_id": written.item, "author": written.by}
        with self.context.store.read() as session:
            maps = Maps(session, self.corpus, [written.item])
            sources = sources_of(maps, self.plan)
            found = {source: self._matrix(maps, source, written) for source in sources}
            cut = {unit: segmentations(maps, unit).get(written.item) for unit in self.plan["k"]}
        matrices = {source: values for source, values in found.items() if values is not None}
        units = {unit: numbers for unit, numbers in cut.items() if numbers is not None}
        # Every curve is drawn on the same texts.
        if len(matrices) < len(found):
            return {**names, "left_out": "a source has no matrix for it"}
        if len(units) < len(cut):
            return {**names, "left_out": "its source has no discourse units"}
        try:
            return names | self._curves(maps.items[0], written, matrices, units, progress)
        except NoScores as why:
            return {**names, "left_out": str(why)}

    def _curves(
        self,
        item: Item,
        written: Written,
        matrices: Mapping[Source, Floats],
        units: Mapping[str, Ints],
        progress: Progress,
    ) -> Json:
        from gazelens.features.rouge.compute import force_without

        source, output = self.writer.forced(item, written.content)
        read, steps = len(source.item.text), int(output.word.max()) + 1
        reference = " ".join(written.content.split()[:steps])
        force = partial(force_without, self.writer, source, output, beams=self.parameters.beams)

        def scored(found: Any) -> Json:
            scores = self.rouge(found.content, [reference])
            return {"output": found.content, **scores, "log_probability": found.log_probability}

        (whole,) = force([[frozenset()] * steps], "delete")
        rows = [{"unit": None, "source": None, "k": 0, **scored(whole)}]
        for done, (unit, numbers) in enumerate(units.items()):
            ks, plans, named = self.plan["k"][unit], [], []
            for each, matrix in matrices.items():
                values, is_random = matrix[:steps, :read], each == baseline("random")
                seeds = [self.parameters.seed, is_random, zlib.crc32(written.content.encode())]
                lots = np.random.default_rng(seeds)
                tops = [
                    top_units(None if is_random else v, numbers[:read], ks, lots) for v in values
                ]
                empty = int((np.nan_to_num(values) == 0).all(axis=1).sum())
                for k, plan in zip(ks, zip(*tops, strict=True), strict=True):
                    hidden = np.bincount([word for top in plan for word in top], minlength=read)
                    plans.append(plan)
                    named.append(
                        {"unit": unit, "source": str(each), "k": k}
                        | {"fewer_than_k": bool(k > numbers[read - 1])}
                        | {"steps": steps, "steps_without_values": empty}
                        | {"hidden_for_steps": " ".join(map(str, hidden))}
                    )
            removal = self.masking if unit == "word" else "delete"
            found = force(plans, removal, progress=partial(share_of, progress, done, len(units)))
            rows += [row | scored(own) for row, own in zip(named, found, strict=True)]
        unread = {"unread_words": source.unread_words, "unread_output_words": output.unread_words}
        lost = {"lost": whole.is_lost, "lost_words": output.lost_words}
        return {"text_id": item.text.key, **unread, **lost, "rows": rows}


def ablate_micro(parameters: MicroAblation, context: Context) -> Result:
    ablator = _Ablator(parameters, context)
    cases, done = ablator.cases, ablator.done
    for key in [key for key in cases if key not in done]:
        number = len(done.keys() & cases.keys())
        advance = partial(context.advance, message=f"{number:,} of {count(len(cases), 'text')}")
        done[key] = ablator.outcome(cases[key], partial(share_of, advance, number, len(cases)))
        context.checkpoint(key, done[key])
        context.pause_point()
    more = {"against": "the text that was forced", "masking": ablator.masking}
    outcomes = [done[key] for key in cases]
    return result_of(outcomes, ablator.plan, ablator.corpus.id, "written text", **more)
