"""Saliency by part of speech, people against models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gazelens.arrays import Ints, Mask
from gazelens.features.parts_of_speech.compute import saliency_by_tag, tag_totals
from gazelens.features.parts_of_speech.params import PosChoices
from gazelens.saliency.choices import NothingToShow
from gazelens.saliency.comparison import few_items_warning
from gazelens.saliency.defaults import run_defaults
from gazelens.saliency.findings.sensitivity import Conclusion, Effect, Setting, sensitivity
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.sources import STANDARD_BASELINES, Source, baseline
from gazelens.saliency.views import View
from gazelens.stats.corrections import ALPHA
from gazelens.stats.intervals import ratio_estimates
from gazelens.store.corpora.annotations import load_tags, tagging_id
from gazelens.tables import Json
from gazelens.text.syntax import TAG_NAMES

_MIN_WORDS = 20  # a rarer tag is shown, but is not the headline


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
    reference = choices.reference(maps.without_items)
    models = [choices.map(maps.without_items, Source.parse(source)) for source in choices.source]
    if not models and (subject := choices.subject(maps.without_items)):
        models = [subject]
    sources = [each.source for each in [reference, *models]]
    key = ("pos", tagging, *sources, *(each.title for each in [reference, *models]))
    view = maps.cached(key, lambda: _distribution(maps, tags, *map(maps.get, sources)))
    setting = Setting(reference.source, tuple(sources[1:]), choices)
    return maps.cached(
        (key, choices.scale), lambda: _with_finding(maps, view, tags, setting, choices.scale)
    )


def _shared_words(maps: Maps, tagged: _Tags, compared: Sequence[SaliencyMap]) -> Mask:
    """The same words for every source, or their shares would not be comparable."""
    keep = tagged.numbers >= 0
    for each in compared:
        keep &= ~np.isnan(each.values)
    for each in compared:  # a map that is zero throughout has no shares
        keep &= (maps.rows.sum(keep & (each.importance != 0)) > 0)[maps.rows.row]
    return keep


def _distribution(maps: Maps, tagged: _Tags, reference: SaliencyMap, *models: SaliencyMap) -> View:
    """Without its finding, which depends on the scale."""
    shown = {each.source: each for each in [reference, *models, *map(maps.get, STANDARD_BASELINES)]}
    keep = _shared_words(maps, tagged, [reference, *models])
    rows, tags = maps.rows.keeping(keep), tagged.numbers[keep]
    words = np.bincount(tags, minlength=len(TAG_NAMES))
    table: list[Json] = [
        {
            "source": str(each.source),
            "kind": each.source.kind,
            "title": each.importance_title,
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


def _with_finding(maps: Maps, view: View, tagged: _Tags, setting: Setting, scale: str) -> View:
    table = view.tables["distribution"]
    common = [row for row in table if row["words"] >= _MIN_WORDS] or table
    reference, models = setting.maps(maps.without_items)

    def by_tag(source: Source) -> dict[str, float]:
        return {row["tag"]: row[scale] for row in common if row["source"] == str(source)}

    def amount(value: float) -> str:
        return f"{value:.1%}" if scale == "share" else f"{value:.2f} times the average word"

    people = by_tag(reference.source)
    tag = max(people, key=people.__getitem__)
    finding = (
        f"“{reference.importance_title}” is highest on {TAG_NAMES[tag]}s ({amount(people[tag])})."
    )
    model = by_tag(models[0].source) if models else {}
    if model:
        tag = max(people, key=lambda tag: abs(model[tag] - people[tag]))
    conclusion = _conclusion(maps, tagged, tag, scale, len(people), bool(models))
    if model:
        verdicts = {None: "from too few texts to judge", 0: "which is no clear difference"}
        verdict = verdicts.get(conclusion.effect(setting).verdict, "a clear difference")
        finding += (
            f" {models[0].importance_title} differs from it most on {TAG_NAMES[tag]}s: "
            f"{amount(model[tag])} against {amount(people[tag])}, {verdict}."
        )
    depends = sensitivity(maps, setting, [conclusion])
    tables = view.tables | {"sensitivity": depends.rows}
    return replace(view, finding=f"{finding} {depends.sentences}".strip(), tables=tables)


def _conclusion(
    maps: Maps, tagged: _Tags, tag: str, scale: str, picked_from: int, has_model: bool
) -> Conclusion:
    """The first model against people on this tag; with no model, people against a uniform map."""
    number, name = list(TAG_NAMES).index(tag), f"{TAG_NAMES[tag]}s"

    def effect(setting: Setting) -> Effect:
        reference, models = setting.maps(maps)
        keep = _shared_words(maps, tagged, [reference, *models])
        pair = (models[0], reference) if models else (reference, maps.get(baseline("uniform")))
        rows, of_tag = maps.rows.keeping(keep), tagged.numbers[keep] == number
        (first, counts), (second, _) = (
            tag_totals(rows, each.importance[keep], of_tag, scale == "per_word") for each in pair
        )
        alpha = ALPHA / picked_from
        return Effect.of(
            ratio_estimates((first - second)[None], counts[None], maps.texts, alpha)[0]
        )

    first, second = ("the model", "people") if has_model else ("gaze", "a uniform map")
    words = {1: "more", 0: "not clearly more or less", -1: "less"}
    says = {
        verdict: f"{name} get {word} from {first} than from {second}"
        for verdict, word in words.items()
    }
    return Conclusion(f"On {name}, {first} minus {second}", effect, says)


def pos_defaults(maps: Maps, choices: PosChoices, view: View) -> Json:
    """Ticked sources take the run's place."""
    return {"run": None} if choices.source else run_defaults(maps, choices, view)
