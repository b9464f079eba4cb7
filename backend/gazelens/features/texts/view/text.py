"""One item: any number of maps, word for word."""

import numpy as np

from gazelens.features.texts.params import TextChoices
from gazelens.saliency.findings.scores import scores
from gazelens.saliency.gaze_titles import gaze_title
from gazelens.saliency.layers import Layer, layer_of, one_item
from gazelens.saliency.maps import Maps, SaliencyMap
from gazelens.saliency.metrics.likeness import METRICS, Pair
from gazelens.saliency.sources import CEILING, EVERY, Source
from gazelens.saliency.views import View
from gazelens.tables import Json
from gazelens.wording import decimal


def stacked_maps(maps: Maps, choices: TextChoices) -> list[SaliencyMap]:
    """The reference and the chosen run, then the sources that were added."""
    stack = [choices.reference(maps)] if maps.corpus.measures or choices.gaze else []
    stack += filter(None, [choices.subject(maps)])
    stack += [choices.map(maps, Source.parse(source)) for source in choices.source]
    return list({each.source: each for each in stack}.values())


def text_layers(maps: Maps, choices: TextChoices) -> list[Layer]:
    maps = one_item(maps, choices.item)
    item, stack = maps.items[0], stacked_maps(maps, choices)
    layers = [layer_of(maps, item, each) for each in stack]
    if len(stack) > 1:
        reference, first = stack[:2]
        min_max = choices.scaling == "thesis"
        difference = Pair(maps.rows, first.importance, reference.importance, min_max).difference()
        title = f"Difference: {first.importance_title} minus {reference.importance_title}"
        layers.append(
            Layer("difference", "difference", title, "percentage points", 100 * difference, True)
        )
    if choices.readers and stack and stack[0].source.kind == "gaze":
        layers += _single_readers(maps, stack[0])
    return layers


def _single_readers(maps: Maps, gaze: SaliencyMap) -> list[Layer]:
    """From one pass over the item's trials."""
    found = maps.reader_maps(gaze.source)
    keys = [maps.corpus.readers[number] for number in found.reader]
    rows = found.values.reshape(len(keys), len(maps.items[0].text))
    by_reader, layers = dict(zip(keys, rows, strict=True)), []
    for reader in dict.fromkeys(trial.reader for trial in maps.selected_trials(gaze.source)):
        source, values = gaze.source.qualified(reader=reader), by_reader[reader]
        title, signed = gaze_title(maps.corpus, source), bool((values < 0).any())
        layers.append(Layer(str(source), "gaze", title, gaze.unit, values, signed))
    return layers


def _take_version_s_condition(maps: Maps, choices: TextChoices) -> None:
    """A version has no gaze in the conditions of the others, which a link may still name."""
    if maps.items[0].version is None or len(maps.corpus.conditions) < 2:
        return
    read = {trial.condition for trial in maps.trials}
    chosen = maps.corpus.conditions[0] if choices.condition is None else choices.condition
    if read and chosen not in (EVERY, *read):
        choices.condition = min(read)


def text_view(maps: Maps, choices: TextChoices) -> View:
    maps = one_item(maps, choices.item)
    _take_version_s_condition(maps, choices)
    item, stack = maps.items[0], stacked_maps(maps, choices)
    words: list[Json] = [
        {
            "item_id": item.key,
            "word_index": index,
            "word": word,
            "source": layer.source,
            "value": value,
            "title": layer.title,
        }
        for layer in text_layers(maps, choices)
        for index, (word, value) in enumerate(
            zip(item.text.words, layer.values.tolist(), strict=True)
        )
    ]
    references = [(each.source, list(METRICS)) for each in stack[:1]]
    lead = next(iter(stack[1:]), None)
    by_reference = scores(maps, stack[1:], references, choices, lead)
    # One text says too little of how well its readers agree.
    found = [score for each in by_reference for score in each if score.source != CEILING]
    sentences = [
        f"{each.title} {'peaks' if each.direction > 0 else 'is lowest'} on "
        f"“{item.text.words[int(np.nanargmax(each.importance))]}”."
        for each in stack[:2]
        if not np.isnan(each.values).all()
        and np.nanmax(each.importance) > np.nanmin(each.importance)
    ]
    rho = {s.source: s.estimate for s in found if s.metric == "spearman" and s.estimate.defined}
    if len(stack) > 1 and str(stack[1].source) in rho and "baseline:length" in rho:
        sentences.append(
            f"Their Spearman correlation is {decimal(rho[str(stack[1].source)].mean)}; word length "
            f"alone reaches {decimal(rho['baseline:length'].mean)}."
        )
    return View(
        " ".join(sentences),
        {"words": words, "scores": [score.row() for score in found]},
        facts={"held_fixed": choices.held_fixed(maps)},
    )
