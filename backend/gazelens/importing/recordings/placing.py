"""Put one recording on a text: its areas become a layout, and its fixations get offsets."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from gazelens.arrays import Floats, Ints, Spans
from gazelens.formats.contents import NO_AREA, Areas, Recording, Stimulus
from gazelens.gaze.measures import from_zero_filled, imported_measures, measure_named, when_skipped
from gazelens.gaze.trials import OFF_TEXT, Fixations, Layout
from gazelens.importing.library import Library, are_regions
from gazelens.importing.recordings.linking import (
    are_characters,
    area_keys,
    has_all_areas,
    names_of,
    own_names,
)
from gazelens.text.align import owners
from gazelens.text.areas import place_areas, spelling
from gazelens.text.locating import join_labels, locate, match_characters
from gazelens.text.words import Text, split_words

_ADDITIVE = ("fixation_count", "total_time")
_CHECKED = 0.6  # the share of a trial's labels that must be found in a text for it to be its text


@dataclass(frozen=True, eq=False)
class Placed:
    text: Text
    layout: Layout | None = None
    fixations: Fixations | None = None
    measures: Mapping[str, Floats] | None = None  # beside fixations, only the imported ones
    strays: list[str] = field(default_factory=list)  # labels that fit no word
    lacks: str | None = None  # "boxes" or "text"


def place(recording: Recording, library: Library, alone: bool) -> Placed:
    """`alone` says that the import shows one stimulus only."""
    stimulus = recording.stimulus or Stimulus("")
    name = next(iter(own_names(recording)), f"trial {recording.trial}")
    if recording.keystrokes is not None and recording.keystrokes.hold is not None:
        return Placed(_text_of(stimulus.content or "", library, name))  # typing, with no gaze
    if has_all_areas(stimulus) and (stimulus.content or _is_labelled(stimulus.areas)):
        placed = _on_all_areas(recording, stimulus, library, name)
    else:
        placed = _on_word_numbers(recording, stimulus, library, name, alone)
    if placed:
        return placed
    lacks = "boxes" if stimulus.areas is None and not _numbered(recording) else "text"
    return Placed(library.wordless(name), fixations=_off_text(recording.fixations), lacks=lacks)


def _is_labelled(areas: Areas | None) -> bool:
    return areas is not None and any(label.strip() for label in areas.labels)


def _numbered(recording: Recording) -> bool:
    fixations = recording.fixations
    return (
        fixations is not None
        and fixations.area is not None
        and bool((fixations.area != NO_AREA).any())
    )


def _off_text(fixations: Fixations | None) -> Fixations | None:
    return (
        None
        if fixations is None
        else replace(fixations, offset=np.full(len(fixations), OFF_TEXT, dtype=np.int32))
    )


def _text_of(content: str, library: Library, name: str) -> Text:
    return library.same_text(content) or library.new_text(name, content, split_words(content))


def _on_all_areas(
    recording: Recording, stimulus: Stimulus, library: Library, name: str
) -> Placed | None:
    areas = stimulus.areas
    assert areas is not None
    words: Spans | None
    if areas.spans is not None and stimulus.content:
        source, spans, words = stimulus.content, areas.spans, split_words(stimulus.content)
    else:
        source, spans, words = _spell_out(areas)
    if words is not None and areas.spans is None and are_regions(areas.labels):
        text = library.regional_text(name, source, words)
    elif stimulus.content and source is not stimulus.content:
        text = _text_of(stimulus.content, library, name)
    elif found := library.same_text(source, words is not None) or library.near_text(
        source, names_of(recording), recording.condition
    ):
        text = found
    elif words is None or not len(words):
        return None
    else:
        text = library.new_text(name, source, words)
    located = locate(source, spans, text)
    trailing = _trailing_spaces(areas)
    for index in trailing:
        located[index] = located[index - 1]
    fixations = recording.fixations
    if fixations is not None and areas.spans is not None and (fixations.offset != OFF_TEXT).any():
        offsets = np.append(match_characters(source, text).offsets, OFF_TEXT)
        at = np.clip(spans[trailing, 0], 0, len(source) - 1)
        offsets[at] = located[trailing, 0]
        inside = (fixations.offset >= 0) & (fixations.offset < len(source))
        fixations = replace(
            fixations, offset=offsets[np.where(inside, fixations.offset, -1)].astype(np.int32)
        )
    else:
        fixations = _by_area(fixations, areas, located)
    return _placed(recording, text, areas, located, fixations)


def _trailing_spaces(areas: Areas) -> list[int]:
    """A space counts for the next word, unless that is on another line."""
    if areas.boxes is None:
        return []
    top, bottom = areas.boxes[:, 1], areas.boxes[:, 3]
    trailing, following = [], None
    for index in range(len(areas.labels) - 1, 0, -1):
        if areas.labels[index].strip():
            following = index
        elif following is None or (top[following] + bottom[following]) / 2 > bottom[index]:
            trailing.append(index)
    return trailing[::-1]


def _spell_out(areas: Areas) -> tuple[str, Spans, Spans | None]:
    """The labels as one string, each area's span in it, and its words if they can be told."""
    if not are_characters(areas):
        labels = [" ".join(label.split()) for label in areas.labels]
        source, spans = join_labels(labels, " ")
        return source, spans, spans[spans[:, 1] > spans[:, 0]]
    source, spans = join_labels([label or " " for label in areas.labels], "")
    if " " in source.strip():
        return source, spans, split_words(source)
    # In Chinese and Japanese each character is a word. Elsewhere the text is needed.
    wide = sum(unicodedata.east_asian_width(character) == "W" for character in source)
    return source, spans, spans if 2 * wide > len(source) else None


def _on_word_numbers(
    recording: Recording, stimulus: Stimulus, library: Library, name: str, alone: bool
) -> Placed | None:
    """For a source that numbers the words of a text, and at most labels the fixated ones."""
    areas = stimulus.areas
    pairs = zip(areas.ids.tolist(), areas.labels, strict=True) if areas else ()
    written = {n: label.strip() for n, label in pairs if label.strip()}
    text = _numbered_text(recording, stimulus, library, name, alone, written)
    if text is None:
        return None
    # A few single letters would fit almost anywhere, so character areas must all be known.
    if (
        (areas is None and not _numbered(recording))
        or (areas and written and are_characters(areas, 4))
        or _may_restart(recording.fixations, bool(written))
    ):
        return Placed(text, fixations=_off_text(recording.fixations), lacks="boxes")
    first_id = _best_numbering(written, text, stimulus.first_id)[1]
    labels = {n - first_id: label for n, label in written.items()}
    placed = {n: n for n in range(len(text))}
    if labels:
        found = place_areas(labels, text.words)
        # Another spelling may be another condition's word.
        placed = {area: word for area, word in found.words.items() if area not in found.respelled}
        if len(labels.keys() & placed.keys()) < _CHECKED * len(labels):
            return None
    if areas is not None and not stimulus.partial:
        numbers = (areas.ids - first_id).tolist()
        spans = np.array([text.spans[placed[n]] if n in placed else (-1, -1) for n in numbers])
        return _placed(recording, text, areas, spans, _by_area(recording.fixations, areas, spans))
    numbers = sorted(placed)
    every = Areas(np.array(numbers, dtype=int) + first_id, [""] * len(numbers))
    spans = text.spans[[placed[n] for n in numbers]]
    if recording.measures and areas:  # for the words that the table leaves out
        rows = dict(zip(areas.ids.tolist(), range(len(areas.ids)), strict=True))
        at = [rows.get(n, -1) for n in every.ids.tolist()]
        filled = {
            name: np.append(values, np.nan if stimulus.rest_is_unknown else when_skipped(name))[at]
            for name, values in recording.measures.items()
        }
        recording = replace(recording, measures=filled)
    strays = [label for n, label in sorted(labels.items()) if n not in placed]
    fixations = _by_area(recording.fixations, every, spans)
    return replace(_placed(recording, text, every, spans, fixations), strays=strays)


def _numbered_text(
    recording: Recording,
    stimulus: Stimulus,
    library: Library,
    name: str,
    alone: bool,
    labels: Mapping[int, str],
) -> Text | None:
    """The named text; of several, the one that the labels fit best. A tie gives none."""
    if stimulus.content:
        return _text_of(stimulus.content, library, name)
    items = library.named(names_of(recording), recording.condition)
    if not items and alone and (labels or not own_names(recording)):
        items = library.only_upload()
    fits = [_best_numbering(labels, item.text, stimulus.first_id)[0] for item in items]
    return items[fits.index(max(fits))].text if fits and fits.count(max(fits)) == 1 else None


def _best_numbering(labels: Mapping[int, str], text: Text, expected: int) -> tuple[int, int]:
    """How many labels fit, and the first word's id, which the lowest fixated id cannot tell."""
    words = dict(enumerate(map(spelling, text.words)))
    fits = {
        first: sum(words.get(n - first) == spelling(label) for n, label in labels.items())
        for first in (expected, expected - 1, expected + 1)
    }
    best = max(fits, key=fits.__getitem__)
    return fits[best], best


def _may_restart(fixations: Fixations | None, labelled: bool) -> bool:
    """Whether word numbers could begin again on a later page. The text alone has no pages."""
    if fixations is None or fixations.area is None or fixations.screen is None:
        return False
    on_word = fixations.area != NO_AREA
    area, screen = fixations.area[on_word], fixations.screen[on_word]
    steps = np.diff(screen[np.lexsort((-screen, area))])
    return bool((steps < 0).any() if labelled else steps.any())


def _by_area(fixations: Fixations | None, areas: Areas, spans: Spans) -> Fixations | None:
    """Offsets from the source's own areas. Without them, a recipe assigns by position."""
    if fixations is None or fixations.area is None:
        return _off_text(fixations)
    paged = fixations.screen is not None and areas.screen is not None
    starts = dict(
        zip(
            area_keys(areas.ids, areas.screen if paged else None), spans[:, 0].tolist(), strict=True
        )
    )
    keys = area_keys(fixations.area, fixations.screen if paged else None)
    offsets = [OFF_TEXT if key[1] == NO_AREA else starts.get(key, OFF_TEXT) for key in keys]
    return replace(fixations, offset=np.array(offsets, dtype=np.int32))


def _on_pages(layout: Layout, fixations: Fixations) -> tuple[Layout, Fixations] | None:
    """Count screens from 0, and drop those that were not seen: their words were not skipped.

    None if only one side says which page it means, and it has several.
    """
    if layout.screen is None or fixations.screen is None:
        screens = fixations.screen if layout.screen is None else layout.screen
        if screens is not None and len(set(screens.tolist())) > 1:
            return (layout, fixations) if (fixations.offset != OFF_TEXT).any() else None
        return replace(layout, screen=None), replace(fixations, screen=None)
    seen, first = np.isin(layout.screen, fixations.screen), layout.screen.min(initial=2**31 - 1)
    first = min(first, fixations.screen.min(initial=first))
    boxes = None if layout.boxes is None else layout.boxes[seen]
    layout = Layout(layout.spans[seen], layout.screen[seen] - first, boxes)
    return layout, replace(fixations, screen=fixations.screen - first)


def _placed(
    recording: Recording, text: Text, areas: Areas, spans: Spans, fixations: Fixations | None
) -> Placed:
    is_found = spans[:, 0] >= 0
    kept = slice(None) if is_found.all() else is_found  # a slice copies nothing
    screen = None if areas.screen is None else areas.screen[kept]
    boxes = None if areas.boxes is None else areas.boxes[kept]
    strays = [
        label
        for label, found in zip(areas.labels, is_found, strict=True)
        if label.strip() and not found
    ]
    layout = Layout(spans[kept].astype(np.int32), screen, boxes)
    measures = None
    # A writer's screens are windows, not pages.
    if fixations is not None and recording.keystrokes is None and recording.written is None:
        if (paged := _on_pages(layout, fixations)) is None:
            return Placed(text, fixations=fixations, lacks="pages")
        layout, fixations = paged
    given = recording.measures or {}
    if given := given if fixations is None else imported_measures(given):
        reported = {name: values[kept] for name, values in given.items()}
        measures = _on_words(reported, owners(spans[kept], text.spans), len(text))
    blind = fixations is not None and boxes is None and fixations.area is None
    return Placed(text, layout, fixations, measures, strays, "boxes" if blind else None)


def _on_words(reported: Mapping[str, Floats], word: Ints, words: int) -> dict[str, Floats] | None:
    """Where a word has several areas, only counts and total times can be added up."""
    pieces = np.bincount(word, minlength=words)
    has_pieces = pieces.max(initial=0) > 1
    is_one_each = np.array_equal(word, np.arange(words))
    summed = {
        name: values
        if is_one_each
        else np.where(pieces > 0, np.bincount(word, values, words), np.nan)
        for name, values in reported.items()
        if name in _ADDITIVE or not has_pieces or not measure_named(name).first_pass
    }
    if not summed:
        return None
    measures = from_zero_filled(summed)
    for name in summed.keys() - set(_ADDITIVE) if has_pieces else ():
        measures[name] = np.where(pieces > 1, np.nan, measures[name])
    return {
        name: values
        for name, values in measures.items()
        if name not in summed or name in _ADDITIVE or not np.isnan(values).all()
    }
