"""Remove each source's top units, decode freely, and score the new text (Ikhwantri 2024, 4.6.2)."""

import zlib
from collections.abc import Iterable
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from gazelens.features.attribute.job.generation import Progress, share_of
from gazelens.features.rouge.job.common import begin, result_of, sources_of, top_units
from gazelens.features.rouge.params import MacroAblation
from gazelens.jobs.context import Context
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.units import segmentations
from gazelens.saliency.writings import references_of, written_by_people
from gazelens.store.corpora.items import item_keys
from gazelens.store.jobs.results import Result
from gazelens.store.runs.outputs import MODEL
from gazelens.tables import Json
from gazelens.text.rouge import Rouge
from gazelens.wording import count


def _ranges(words: Iterable[int]) -> str:
    """Such as 0-3 7, counting from 0."""
    runs = groupby(enumerate(sorted(words)), lambda pair: pair[1] - pair[0])
    ends = ([word for _, word in run] for _, run in runs)
    return " ".join(f"{own[0]}-{own[-1]}" if own[1:] else str(own[0]) for own in ends)


class _Ablator:
    def __init__(self, parameters: MacroAblation, context: Context) -> None:
        self.parameters, self.context = parameters, context
        self.writer: Any
        self.writer, self.plan, self.done = begin(parameters, context)
        with context.store.read() as session:
            self.corpus = open_corpus(session, parameters.corpus)
            self.keys = item_keys(session, self.corpus.id)
        self.rouge = Rouge(parameters.language or self.corpus.about.language)

    def outcome(self, key: str, progress: Progress) -> Json:
        from gazelens.attribution.tasks import NoScores
        from gazelens.features.rouge.compute import decode_without

        parameters, names = self.parameters, {"item_id": key, "author": MODEL}
        with self.context.store.read() as session:
            maps = Maps(session, self.corpus, [key])
            if not maps.items:
                return {**names, "left_out": "the item was deleted"}
            (item,) = maps.items
            references = references_of(item, written_by_people(maps, parameters.language))
            against = references if self.plan["has_references"] else []
            sources = sources_of(maps, self.plan)
            values = [maps.get(source).importance for source in sources]
            units = {unit: segmentations(maps, unit).get(key) for unit in self.plan["k"]}
        try:
            if self.plan["has_references"] and not references:
                raise NoScores("it has no reference")
            source, lengths = self.writer.source_and_lengths(item, references, parameters)
        except NoScores as why:
            return {**names, "left_out": str(why)}
        read = len(source.item.text)
        # Every curve is drawn on the same items.
        if any(np.isnan(own[:read]).all() for own in values):
            return {**names, "left_out": "a source has no value for it"}
        rows, removals = [], []
        for unit, numbers in units.items():
            if numbers is None:
                return {**names, "left_out": "it has no discourse units"}
            for each, own in zip(sources, values, strict=True):
                is_random = (each.kind, each.name) == ("baseline", "random")
                seeds = [parameters.seed, abs(each.whole_number("seed", 0)), is_random]
                lots = np.random.default_rng([*seeds, zlib.crc32(item.text.content.encode())])
                ks, ranked = self.plan["k"][unit], None if is_random else own[:read]
                removals += top_units(ranked, numbers[:read], ks, lots)
                short = [bool(k > numbers[read - 1]) for k in ks]
                rows += [
                    {"unit": unit, "source": str(each), "k": k, "fewer_than_k": few}
                    for k, few in zip(ks, short, strict=True)
                ]
        write = partial(decode_without, self.writer, source)
        # Alone, so that it is the very text that a run with these settings explains.
        (whole,) = write([frozenset()], lengths, parameters.beams, lambda _: progress(0))
        cut = [words for words in removals if words]
        texts = dict(zip(cut, write(cut, lengths, parameters.beams, progress), strict=True))
        rows, removals = [{"unit": None, "source": None, "k": 0}, *rows], [frozenset(), *removals]
        for row, words in zip(rows, removals, strict=True):
            text = texts.get(words, whole)
            row |= {"removed_words": _ranges(words), "output": text}
            row |= self.rouge(text, against or [whole])
        return {
            **names,
            "text_id": item.text.key,
            "unread_words": source.unread_words,
            "rows": rows,
        }


def ablate_macro(parameters: MacroAblation, context: Context) -> Result:
    ablator = _Ablator(parameters, context)
    keys, done, plan = ablator.keys, ablator.done, ablator.plan
    for key in [key for key in keys if key not in done]:
        advance = partial(context.advance, message=f"{len(done):,} of {count(len(keys), 'item')}")
        done[key] = ablator.outcome(key, partial(share_of, advance, len(done), len(keys)))
        context.checkpoint(key, done[key])
        context.pause_point()
    against = "references" if plan["has_references"] else "the model's own unablated text"
    return result_of([done[key] for key in keys], plan, ablator.corpus.id, "item", against=against)
