"""Saliency by part of speech, people against models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints, Mask
from gazelens.features.parts_of_speech.compute import saliency_by_tag, tag_totals
from gazelens.features.parts_of_speech.params import PosChoices, Scale
from gazelens.ragged import Rows
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.findings.sensitivity import (
    Conclusion,
    Effect,
    SensitivityRow,
    Setting,
    sensitivity,
)
from gazelens.saliency.maps import Maps
from gazelens.saliency.saliency_map import SaliencyMap, SourceColumns
from gazelens.saliency.sources import STANDARD_BASELINES, Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import ratio_estimates
from gazelens.store.corpora.annotations import load_tags, tagging_id
from gazelens.text.syntax import TAG_NAMES

_MIN_WORDS = 20  # a rarer tag is shown, but is not the headline
_TAG_NUMBERS = {tag: number for number, tag in enumerate(TAG_NAMES)}
_UNTAGGED = -1


class TagRow(SourceColumns):
    """One source's `TagSaliency` for one tag, with 95% intervals. NaN where undefined."""

    tag: str  # a key of TAG_NAMES
    words: int
    share: float
    share_low: float
    share_high: float
    per_word: float
    per_word_low: float
    per_word_high: float


class PosTables(TypedDict):
    """`distribution` has the reference's rows first, then the models' and the baselines'."""

    distribution: list[TagRow]
    sensitivity: list[SensitivityRow]


class PosFacts(TypedDict):
    """What the distribution rests on."""

    taggers: list[str]
    texts: int  # the items that have a word left
    texts_left_out: int
    words_left_out: int
    models: list[str]  # their sources, as the page's tick boxes name them


PosView = View[PosTables, PosFacts]


@dataclass(frozen=True, eq=False)
class _Tags:
    numbers: Ints  # (words,): the place of each word's tag in TAG_NAMES, or _UNTAGGED
    taggers: list[str]


@dataclass(frozen=True, eq=False)
class _Distribution:
    """The part of the view that does not depend on the scale."""

    rows: list[TagRow]
    facts: PosFacts


def pos_view(maps: Maps, choices: PosChoices) -> PosView:
    """The saliency of each tag in gaze, the chosen sources and the standard baselines.

    Raises `NothingToShow` if the corpus has no tags.
    """
    tagging = tagging_id(maps.session, maps.corpus)
    tags = maps.cached(("tags", tagging), lambda: _load_tags(maps))
    if not tags.taggers:
        raise NothingToShow("tags", "The words of this corpus have no part-of-speech tags yet.")
    compared = [choices.reference(maps.without_items), *_chosen_models(maps.without_items, choices)]
    sources = [saliency.source for saliency in compared]
    key = ("pos", tagging, *sources, *(saliency.title for saliency in compared))
    setting = Setting(sources[0], tuple(sources[1:]), choices)
    distribution = maps.cached(key, lambda: _distribution(maps, tags, *setting.maps(maps)))
    return maps.cached(
        (key, choices.scale),
        lambda: _with_finding(maps, distribution, tags, setting, choices.scale),
    )


def pos_defaults(maps: Maps, choices: PosChoices, view: PosView) -> Mapping[str, object]:
    """The run that was shown, unless ticked sources take its place."""
    return {"run": None} if choices.source else run_defaults(maps, choices, view)


def _chosen_models(maps: Maps, choices: PosChoices) -> list[SaliencyMap]:
    """The ticked sources, or else the chosen run if there is one."""
    if choices.source:
        return [choices.map(maps, Source.parse(source)) for source in choices.source]
    subject = choices.subject(maps)
    return [subject] if subject else []


def _load_tags(maps: Maps) -> _Tags:
    by_part, taggers = [], set()
    for part in maps.parts():
        stored = load_tags(maps.session, maps.corpus.id, part.keys)
        taggers |= {tagger for tagger, _ in stored.values()}
        numbers: list[int] = []
        for item in part.items:
            if item.text.key in stored:
                _, tags = stored[item.text.key]
                numbers += map(_tag_number, tags)
            else:
                numbers += [_UNTAGGED] * len(item.text)
        by_part.append(np.array(numbers, dtype=np.int8))
    return _Tags(np.concatenate(by_part), sorted(taggers))


def _tag_number(tag: str | None) -> int:
    """A tag that is not among TAG_NAMES counts as X, which stands for any other."""
    return _UNTAGGED if tag is None else _TAG_NUMBERS.get(tag, _TAG_NUMBERS["X"])


def _shared_words(maps: Maps, tags: _Tags, compared: Sequence[SaliencyMap]) -> Mask:
    """The same words for every source, or their shares would not be comparable."""
    keep: Mask = tags.numbers != _UNTAGGED
    for saliency in compared:
        keep &= ~np.isnan(saliency.values)
    for saliency in compared:  # a text whose map is zero throughout has no shares
        has_saliency = maps.rows.sum(keep & (saliency.importance != 0)) > 0
        keep &= has_saliency[maps.rows.row]
    return keep


def _distribution(
    maps: Maps, tags: _Tags, reference: SaliencyMap, models: Sequence[SaliencyMap]
) -> _Distribution:
    baselines = [maps.get(source) for source in STANDARD_BASELINES]
    shown = {saliency.source: saliency for saliency in [reference, *models, *baselines]}
    keep = _shared_words(maps, tags, [reference, *models])
    kept_rows = maps.rows.keeping(keep)
    table: list[TagRow] = []
    for saliency in shown.values():
        if not np.isnan(saliency.values[keep]).any():
            table += _tag_rows(maps, saliency, tags, keep, kept_rows)
    if not any(row["source"] == str(reference.source) for row in table):
        raise NothingToShow(
            "run", "No word has a tag and a value other than 0 in every chosen source."
        )
    texts = int(np.count_nonzero(kept_rows.lengths))
    facts: PosFacts = {
        "taggers": tags.taggers,
        "texts": texts,
        "texts_left_out": len(kept_rows) - texts,
        "words_left_out": int((~keep).sum()),
        "models": [
            str(model.source.qualified(pieces=None, layer=None, head=None)) for model in models
        ],
    }
    return _Distribution(table, facts)


def _tag_rows(
    maps: Maps, saliency: SaliencyMap, tags: _Tags, keep: Mask, kept_rows: Rows
) -> Iterator[TagRow]:
    """A row for each tag that occurs among the words in `keep`."""
    numbers = tags.numbers[keep]
    word_counts = np.bincount(numbers, minlength=len(TAG_NAMES))
    by_tag = saliency_by_tag(
        kept_rows, saliency.importance[keep], numbers, len(TAG_NAMES), maps.texts
    )
    for tag, words, estimates in zip(TAG_NAMES, word_counts, by_tag, strict=True):
        if not words:
            continue
        yield {
            **saliency.names(),
            "title": saliency.importance_title,
            "tag": tag,
            "words": int(words),
            "share": estimates.share.mean,
            "share_low": estimates.share.low,
            "share_high": estimates.share.high,
            "per_word": estimates.per_word.mean,
            "per_word_low": estimates.per_word.low,
            "per_word_high": estimates.per_word.high,
        }


def _with_finding(
    maps: Maps, distribution: _Distribution, tags: _Tags, setting: Setting, scale: Scale
) -> PosView:
    finding, conclusion = _finding(maps, distribution.rows, tags, setting, scale)
    checked = sensitivity(maps, setting, [conclusion])
    return View(
        f"{finding} {checked.sentences}".strip(),
        {"distribution": distribution.rows, "sensitivity": checked.rows},
        few_items_warning(distribution.facts["texts"]),
        distribution.facts,
    )


def _finding(
    maps: Maps, table: Sequence[TagRow], tags: _Tags, setting: Setting, scale: Scale
) -> tuple[str, Conclusion]:
    """It names the tag that people attend to most, and that on which the first model differs most
    from them. The conclusion is about the last tag that it names."""
    common = [row for row in table if row["words"] >= _MIN_WORDS] or table
    reference, models = setting.maps(maps.without_items)

    def by_tag(source: Source) -> dict[str, float]:
        return {row["tag"]: row[scale] for row in common if row["source"] == str(source)}

    def amount(value: float) -> str:
        return f"{value:.1%}" if scale == "share" else f"{value:.2f} times the average word"

    people = by_tag(reference.source)
    model = by_tag(models[0].source) if models else {}
    highest = max(people, key=lambda tag: people[tag])
    opening = (
        f"“{reference.importance_title}” is highest on {TAG_NAMES[highest]}s "
        f"({amount(people[highest])})."
    )
    if not model:
        return opening, _conclusion(maps, tags, highest, scale, len(people), bool(models))
    farthest = max(people, key=lambda tag: abs(model[tag] - people[tag]))
    conclusion = _conclusion(maps, tags, farthest, scale, len(people), has_model=True)
    verdicts = {None: "from too few texts to judge", 0: "which is no clear difference"}
    verdict = verdicts.get(conclusion.effect(setting).verdict, "a clear difference")
    finding = (
        f"{opening} {models[0].importance_title} differs from it most on {TAG_NAMES[farthest]}s: "
        f"{amount(model[farthest])} against {amount(people[farthest])}, {verdict}."
    )
    return finding, conclusion


def _conclusion(
    maps: Maps, tags: _Tags, tag: str, scale: Scale, candidates: int, has_model: bool
) -> Conclusion:
    """The first model against people on this tag; with no model, people against a uniform map.

    The tag was picked among `candidates`, so the interval holds for all at once (Bonferroni).
    """

    def effect(setting: Setting) -> Effect:
        reference, models = setting.maps(maps)
        keep = _shared_words(maps, tags, [reference, *models])
        if models:
            first, second = models[0], reference
        else:
            first, second = reference, maps.get(baseline("uniform"))
        rows, of_tag = maps.rows.keeping(keep), tags.numbers[keep] == _TAG_NUMBERS[tag]
        per_word = scale == "per_word"
        first_totals, counts = tag_totals(rows, first.importance[keep], of_tag, per_word)
        second_totals, _ = tag_totals(rows, second.importance[keep], of_tag, per_word)
        differences = first_totals - second_totals
        (estimate,) = ratio_estimates(
            differences[None], counts[None], maps.texts, ALPHA / candidates
        )
        return Effect.of(estimate)

    plural = f"{TAG_NAMES[tag]}s"
    first_name, second_name = ("the model", "people") if has_model else ("gaze", "a uniform map")
    amounts = {1: "more", 0: "not clearly more or less", -1: "less"}
    clauses = {
        sign: f"{plural} get {amount} from {first_name} than from {second_name}"
        for sign, amount in amounts.items()
    }
    return Conclusion(f"On {plural}, {first_name} minus {second_name}", effect, clauses)
