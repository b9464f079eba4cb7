"""The texts to rank and the prefixes to continue, and why a corpus may not serve."""

from typing import TYPE_CHECKING

import numpy as np
from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import ModelLocation
from gazelens.errors import GazelensError
from gazelens.features.catalogue.params import name_of_copy
from gazelens.features.preferences.compute.criteria import CRITERIA, Arm, Need, Reading, Sample
from gazelens.features.preferences.compute.recipes import PREFIX_WORDS
from gazelens.features.scanpaths.compute.examples import text_mark
from gazelens.features.train.params.data import catalogue_data
from gazelens.formats.contents import UNRECORDED
from gazelens.gaze.measures import MEASURES, fixated_words
from gazelens.gaze.trials import Trial
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.corpus import Corpus, corpus_row, level
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials
from gazelens.store.runs.exposure import left_out_items
from gazelens.store.runs.trained_models import training_note
from gazelens.text.overlap import overlapping
from gazelens.text.words import Item, Text
from gazelens.wording import count, first_few

if TYPE_CHECKING:
    from gazelens.features.preferences.params import RankingOptions

_FEWEST_TO_LEARN = 10  # texts of each polarity
_FEWEST_PREFIXES = 10
_LACKS: dict[Need, str] = {
    "judgements": "readers' responses that are one of the two labels",
    "scanpaths": "fixations in their order",
    "total_time": MEASURES["total_time"].name,
    "fixation_count": MEASURES["fixation_count"].name,
}


def load_sample(session: Session, options: "RankingOptions") -> Sample:
    """Where the corpus has both labels, its texts with exactly one of them; else all its texts."""
    corpus = open_corpus(session, options.corpus)
    if options.positive == options.negative:
        raise GazelensError("The positive and the negative label are the same. Change one.")
    signs = {options.positive: 1, options.negative: -1}
    items = [item for item in load_items(session, corpus.id) if len(item.text)]
    if options.without_sarcasm:
        if not any("sarcasm" in item.variables for item in items):
            raise GazelensError(f"{corpus.name} has no item variable named sarcasm to go by.")
        sarcastic = {item.text.key for item in items if _is_sarcastic(item)}
        items = [item for item in items if item.text.key not in sarcastic]
    texts, labels = {item.text.key: item.text for item in items}, dict[str, set[int]]()
    for item in items:
        labels.setdefault(item.text.key, set()).update(signs.get(n, 0) for n in item.labels)
    gold = dict.fromkeys(texts, 0)
    if signs.keys() <= set(corpus.labels):
        gold = {key: sum(own) for key, own in labels.items() if len(own - {0}) == 1}
    drawn = np.random.default_rng(0).permutation(len(gold))[: options.recipe.max_texts]
    keys = np.array(list(gold), dtype=object)[np.sort(drawn)].tolist()
    readings: dict[str, dict[str, Reading]] = {key: {} for key in keys}
    needs = {need for name in options.criterion for need in CRITERIA[name].needs}
    if needs or options.condition:
        condition = condition_of(corpus, options.condition)
        text_of = {item.key: item.text for item in items if item.text.key in readings}
        for trial in load_trials(session, corpus.id, raw="scanpaths" in needs):
            wanted = (trial.condition, trial.repetition) == (condition, corpus.repetitions[0])
            if wanted and (text := text_of.get(trial.item)):
                readings[text.key].setdefault(trial.reader, _reading(trial, text, signs))
    for item in (item for item in items if "judgements" in needs and item.text.key in readings):
        for entry in str(item.variables.get(UNRECORDED, "")).split():
            reader, _, response = entry.partition("=")
            if reader in corpus.readers:
                unseen = Reading(signs.get(response, 0), {}, np.zeros(0, dtype=int))
                readings[item.text.key].setdefault(reader, unseen)
    polarities = np.array([gold[key] for key in keys], dtype=int)
    return Sample([texts[key] for key in keys], polarities, list(readings.values()))


def _is_sarcastic(item: Item) -> bool:
    return level(item.variables.get("sarcasm")).lower() in ("true", "yes", "1")


def condition_of(corpus: Corpus, given: str | None) -> str | None:
    if corpus.conditions and (given or corpus.implied_condition) not in corpus.conditions:
        known = first_few([name for name in corpus.conditions if name])
        cure = f"Choose one of {known} as --condition." if known else "Leave --condition out."
        problem = f"no condition {given!r}" if given else "several conditions"
        raise GazelensError(f"{corpus.name} has {problem}. {cure}")
    return given or corpus.implied_condition


def _reading(trial: Trial, text: Text, signs: dict[str, int]) -> Reading:
    fixations = trial.cleaned
    words = fixated_words(fixations, text.spans) if fixations else np.zeros(0, dtype=int)
    measures = {str(name): trial.measures[name] for name in _LACKS if name in trial.measures}
    return Reading(signs.get(trial.response or "", 0), measures, words[words >= 0])


def _has(reading: Reading, need: Need) -> bool:
    if need in ("judgements", "scanpaths"):
        return bool(reading.judgement if need == "judgements" else len(reading.scanpath))
    return need in reading.measures and bool(np.nansum(reading.measures[need]))


def require_rankable(sample: Sample, options: "RankingOptions") -> None:
    if len(sample.texts) < 2:
        raise GazelensError(f"{options.corpus} has fewer than two texts to rank.")
    for arm in options.arms:
        if problem := _problem(sample, arm, options):
            raise GazelensError(f"The criterion {arm.criterion} {problem}")


def _problem(sample: Sample, arm: Arm, options: "RankingOptions") -> str | None:
    criterion, corpus = CRITERIA[arm.criterion], options.corpus
    if options.rank == "generations" and (criterion.needs or arm.criterion == "ground-truth"):
        able = [name for name, own in CRITERIA.items() if not own.needs and name != "ground-truth"]
        return (
            f"cannot rank texts that nobody has read or labelled. Choose from: {', '.join(able)}."
        )
    if (criterion.learns or arm.criterion == "ground-truth") and not sample.gold.any():
        return (
            f"needs texts labelled {options.positive!r} and {options.negative!r}, which {corpus} "
            "lacks. Name its labels with --positive and --negative, or choose another criterion."
        )
    if arm.reader and arm.reader not in sample.readers:
        return (
            f"finds no reader {arm.reader!r}. Choose from: "
            f"{first_few(sample.readers, 12) or 'none'}."
        )
    usable = np.ones(len(sample.texts), dtype=bool)
    for need in criterion.needs:
        usable &= [
            any(_has(each, need) for reader, each in own.items() if arm.reader in (None, reader))
            for own in sample.readings
        ]
        if not usable.any():
            return f"needs {_LACKS[need]}, which {corpus} lacks. Choose another criterion."
    fewest = min(int((sample.gold[usable] == sign).sum()) for sign in (1, -1))
    if criterion.learns and fewest < _FEWEST_TO_LEARN:
        return (
            f"learns from at least {_FEWEST_TO_LEARN} texts of each polarity, and {corpus} gives "
            f"it only {fewest} of one. Choose another criterion."
        )
    return None


def require_unmet(session: Session, reader: str, sample: Sample) -> None:
    """On a text whose gaze it learned, a synthetic reader repeats people's scanpaths."""
    met = set((training_note(session.info["settings"], reader) or {}).get("met", ()))
    if seen := sum(text_mark(text) in met for text in sample.texts):
        raise GazelensError(
            f"The synthetic reader learned from people's gaze on {seen:,} of these "
            f"{count(len(sample.texts), 'text')}, so its scanpaths there are partly theirs. Train "
            "one on another corpus, and give that as --scanpath-model."
        )


def texts_learned_by(session: Session, corpus_id: str, model: ModelLocation) -> set[str]:
    """The keys of the corpus's texts that a model was, or may have been, trained on."""
    keys = left_out_items(session, corpus_id, model.name, model.revision, {})
    return {item.text.key for item in load_items(session, corpus_id) if item.key in keys}


def checked_prompt_data(session: Session, options: "RankingOptions") -> list[str]:
    data = list(dict.fromkeys(options.data)) or [name_of_copy(session, "sst")]
    if options.corpus in data:
        raise GazelensError(f"Prompts must not come from {options.corpus}. Choose other --data.")
    for name in set(data) - catalogue_data(session).keys():
        corpus_row(session, name, changing=False)
    return data


def load_prefixes(session: Session, options: "RankingOptions") -> dict[str, list[str]]:
    """By split: distinct first words of texts that the ranked corpus does not hold.

    No prefix is in two splits. Texts without a split are dealt out: a tenth to dev, one to test.
    """
    ranked, *others = (
        load_items(session, corpus_row(session, name, changing=False).id)
        for name in (options.corpus, *options.data)
    )
    items = [item for own in others for item in own]
    removed, splits = overlapping(items, ranked).removed, dict[str, list[str]]()
    for turn, n in enumerate(np.random.default_rng(0).permutation(len(items)).tolist()):
        split = items[n].variables.get("split") or {0: "test", 1: "dev"}.get(turn % 10, "train")
        if not removed[n] and len(words := items[n].text.words) >= PREFIX_WORDS:
            splits.setdefault(split, []).append(" ".join(words[:PREFIX_WORDS]))
    taken, found = set[str](), {}
    for split in ("test", "dev", "train"):
        own = [prefix for prefix in dict.fromkeys(splits.get(split, [])) if prefix not in taken]
        taken.update(own)
        if split in options.prefixes:
            if len(own) < _FEWEST_PREFIXES:
                raise GazelensError(
                    f"The {split} split of {' and '.join(options.data)} gives "
                    f"{count(len(own), 'prompt')} that {options.corpus} does not hold, and "
                    f"{_FEWEST_PREFIXES} are needed. Choose other --data."
                )
            found[split] = own[: options.prefixes[split]]
    return found
