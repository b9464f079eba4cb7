"""Saliency by part of speech, people against models."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from gazelens.analysis.pos import TAG_NAMES, saliency_by_tag
from gazelens.arrays import Ints
from gazelens.store.annotations import load_tags, tagging_id
from gazelens.store.schema import Json
from gazelens.views.choices import Choices, NothingToShow
from gazelens.views.comparison import View, few_items_warning
from gazelens.views.maps import Maps, SaliencyMap
from gazelens.views.sources import STANDARD_BASELINES, Source

_MIN_WORDS = 20  # a rarer tag is shown, but is not the headline


class PosChoices(Choices):
    scale: Literal["share", "per_word"] = "share"
    source: list[str] = []  # noqa: RUF012


@dataclass(frozen=True, eq=False)
class _Tags:
    numbers: Ints  # of each word's tag in TAG_NAMES, or -1
    taggers: list[str]


def _tags(maps: Maps) -> _Tags:
    numbers = {tag: number for number, tag in enumerate(TAG_NAMES)}
    found, taggers = [], set()
    for part in maps.parts():
        tagged = load_tags(maps.session, maps.corpus.id, part.keys)
        taggers |= {annotator for annotator, _ in tagged.values()}
        own = [
            -1 if tag is None else numbers.get(tag, numbers["X"])
            for item in part.items
            for tag in tagged.get(item.text.key, ("", [None] * len(item.text)))[1]
        ]
        found.append(np.array(own, dtype=np.int8))
    return _Tags(np.concatenate(found), sorted(taggers))


def pos_distribution(maps: Maps, choices: PosChoices) -> View:
    tagging = tagging_id(maps.session, maps.corpus)
    tags = maps.cached(("tags", tagging), lambda: _tags(maps))
    if not tags.taggers:
        raise NothingToShow("tags", "The words of this corpus have no part-of-speech tags yet.")
    reference = choices.reference(maps.nothing)
    models = [choices.map(maps.nothing, Source.parse(source)) for source in choices.source]
    if not models and (subject := choices.subject(maps.nothing)):
        models = [subject]
    sources = [each.source for each in [reference, *models]]
    key = ("pos", tagging, *sources, *(each.title for each in [reference, *models]))
    view = maps.cached(key, lambda: _distribution(maps, tags, *map(maps.get, sources)))
    finding = _finding(view.tables["distribution"], reference, models, choices.scale)
    return replace(view, finding=finding)


def _distribution(maps: Maps, tagged: _Tags, reference: SaliencyMap, *models: SaliencyMap) -> View:
    """Without its finding, which depends on the scale."""
    shown = {each.source: each for each in [reference, *models, *map(maps.get, STANDARD_BASELINES)]}
    tags = tagged.numbers
    # The same words for every source, or their shares would not be comparable.
    keep = (tags >= 0) & ~np.isnan(reference.values)
    for each in models:
        keep &= ~np.isnan(each.values)
    for each in [reference, *models]:  # a map that is zero throughout has no shares
        keep &= (maps.rows.sum(keep & (each.importance != 0)) > 0)[maps.rows.row]
    rows, tags = maps.rows.keeping(keep), tags[keep]
    words = np.bincount(tags, minlength=len(TAG_NAMES))
    table: list[Json] = [
        {
            "source": str(each.source),
            "kind": each.source.kind,
            "title": each.title,
            "tag": tag,
            "words": int(number),
            **{
                f"{scale}{suffix}": getattr(getattr(found, scale), bound)
                for scale in ("share", "per_word")
                for suffix, bound in (("", "mean"), ("_low", "low"), ("_high", "high"))
            },
        }
        for each in shown.values()
        if not np.isnan(each.values[keep]).any()
        for tag, number, found in zip(
            TAG_NAMES,
            words,
            saliency_by_tag(rows, each.importance[keep], tags, len(words), maps.texts),
            strict=True,
        )
        if number
    ]
    if not any(row["source"] == str(reference.source) for row in table):
        raise NothingToShow(
            "run", "No word has a tag and a value other than 0 in every chosen source."
        )
    texts = int(np.count_nonzero(rows.lengths))
    return View(
        "",
        {"distribution": table},
        few_items_warning(texts),
        {
            "taggers": tagged.taggers,
            "texts": texts,
            "texts_left_out": len(rows) - texts,
            "words_left_out": int((~keep).sum()),
            "models": [
                str(each.source.qualified(pieces=None, layer=None, head=None)) for each in models
            ],
        },
    )


def _finding(
    table: list[Json], reference: SaliencyMap, models: list[SaliencyMap], scale: str
) -> str:
    common = [row for row in table if row["words"] >= _MIN_WORDS] or table

    def by_tag(saliency: SaliencyMap) -> dict[str, float]:
        return {row["tag"]: row[scale] for row in common if row["source"] == str(saliency.source)}

    def amount(value: float) -> str:
        return f"{value:.1%}" if scale == "share" else f"{value:.2f} times the average word"

    people = by_tag(reference)
    top = max(people, key=people.__getitem__)
    finding = f"“{reference.title}” is highest on {TAG_NAMES[top]}s ({amount(people[top])})."
    if models and (model := by_tag(models[0])):
        most = max(people, key=lambda tag: abs(model[tag] - people[tag]))
        finding += (
            f" {models[0].title} differs from it most on {TAG_NAMES[most]}s: "
            f"{amount(model[most])} against {amount(people[most])}."
        )
    return finding
