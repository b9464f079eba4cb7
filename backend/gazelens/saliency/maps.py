"""The saliency maps of a corpus, or of some of its items, from any source."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, TypeVar, get_args

import numpy as np
from sqlalchemy.orm import Session

from gazelens.arrays import Floats, Ints, Mask, Spans
from gazelens.attribution.scores import Explanation, Segment, TokenScores
from gazelens.errors import GazelensError, NotFound
from gazelens.gaze.measures import (
    FIXATED,
    MEASURES,
    Skipped,
    is_imported,
    measure_named,
    with_skipped,
)
from gazelens.gaze.writing import Phase, phase_measures
from gazelens.saliency.cache import Cache
from gazelens.saliency.gaze_titles import gaze_title
from gazelens.saliency.metrics.reader_maps import ReaderMaps
from gazelens.saliency.offloading import OneThread
from gazelens.saliency.run_steps import OverSteps, over_steps, run_matrices
from gazelens.saliency.runs import Run, name_runs
from gazelens.saliency.sources import Source, baseline, integration_cost
from gazelens.saliency.trial_filter import TrialFilter
from gazelens.stats.ragged import Rows
from gazelens.store.corpora.annotations import load_parses, tagging_id
from gazelens.store.corpora.description import Description, describe_corpus
from gazelens.store.corpora.loading import Corpus, Outline, corpus_row, load_items, load_outline
from gazelens.store.corpora.measured import TrialFacts, load_measured
from gazelens.store.corpora.trials import load_trials
from gazelens.store.packing import PackedFloats
from gazelens.store.runs.scores import finished_runs, load_explanations
from gazelens.store.schema import CorpusRow
from gazelens.text import syntax
from gazelens.text.align import Pooling
from gazelens.text.baselines import BASELINES
from gazelens.text.words import Item

Value = TypeVar("Value")
# A part has at most this many items, and about this many words summed over its trials.
PART_ITEMS, PART_WORDS = 500, 50_000
_LARGE = 500_000  # words summed over trials
_ZIPF_OF_CERTAINTY = 9  # Zipf values are log10 of occurrences in a billion words
_TEXT_ROOM = 2**32  # characters that each text gets when they are laid end to end
shared_cache = Cache(capacity=64 * 2**20)
# Large corpora are analysed one request at a time, so that their memory does not add up.
_analyst = OneThread()


@dataclass(frozen=True, eq=False)
class SaliencyMap:
    source: Source
    title: str
    unit: str
    values: Floats  # flat; see Maps.rows
    signed: bool = False
    limit: Source | None = None  # it has values only where this source has

    def limited_to(self, other: "SaliencyMap | None") -> "SaliencyMap":
        """A yardstick is fair only on the words that the run has too."""
        if other is None or not (lacking := np.isnan(other.values)).any():
            return self
        return replace(self, values=np.where(lacking, np.nan, self.values), limit=other.source)

    def names(self) -> dict[str, str]:
        """The columns that a row about it begins with."""
        return {"source": str(self.source), "kind": self.source.kind, "title": self.title}

    @property
    def direction(self) -> int:
        """1 if a higher value means more attention, and -1 if less, as a skipping rate does."""
        return measure_named(self.source.name).direction if self.source.kind == "gaze" else 1

    @property
    def importance_title(self) -> str:
        return f"(1 − {self.title})" if self.direction < 0 else self.title

    @property
    def importance(self) -> Floats:
        """Higher means more attention. Attention has no sign, so a signed map gives its size."""
        if self.direction < 0:
            return 1 - self.values  # the rate at which the word is not skipped
        if (self.source.kind, self.source.name) == ("baseline", "frequency"):
            return self.values + _ZIPF_OF_CERTAINTY  # −log10 of the word's probability
        return np.abs(self.values) if self.signed or self.source.kind == "gaze" else self.values


def cache_id(session: Session, corpus_id: str) -> Hashable:
    """A corpus that was deleted and restored can meet its old revisions with other data."""
    row = session.get(CorpusRow, corpus_id)
    return corpus_id, row and row.created_at


def _described(session: Session, row: CorpusRow) -> Description:
    key = (cache_id(session, row.id), row.revision)
    return shared_cache.get(key, lambda: describe_corpus(session, row))


def open_corpus(session: Session, name: str) -> Corpus:
    return _described(session, corpus_row(session, name)).corpus


class Maps:
    """Lives as long as its session. Results for a whole corpus are cached beyond that.

    `items`, `trials` and `explanations` hold an object for each, so for a whole corpus, take them
    from its `parts`.
    """

    def __init__(self, session: Session, corpus: Corpus, keys: Sequence[str] | None = None) -> None:
        self.session, self.corpus, self.keys = session, corpus, keys
        self.item_range = self.word_range = slice(None)  # of a part, within its whole
        self._whole: Maps | None = None
        self._own: dict[Hashable, Any] = {}
        self._last_readers: tuple[Source, ReaderMaps] | None = None

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        # A request keeps what it has used, or a full cache would have it compute that again.
        if key not in self._own:
            whole = self.keys is None
            self._own[key] = (
                self.shared((self.corpus.revision, key), compute) if whole else compute()
            )
        value: Value = self._own[key]
        return value

    def shared(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Cached for all requests, under a key that itself tells when the value changes."""
        return shared_cache.get((self._cache_id, key), compute, _analyst if self.is_large else None)

    @cached_property
    def _cache_id(self) -> Hashable:
        return cache_id(self.session, self.corpus.id)

    @property
    def _words_read(self) -> int:
        return self.corpus.words * max(1, self.corpus.trials // max(1, self.corpus.items))

    @property
    def is_large(self) -> bool:
        return self._words_read > _LARGE

    def only(self, keys: Sequence[str]) -> "Maps":
        some = Maps(self.session, self.corpus, keys)
        some.runs = self.runs
        return some

    @cached_property
    def nothing(self) -> "Maps":
        """Of no item: enough to check a source and to learn its title."""
        return self.only([])

    def parts(self) -> Iterator["Maps"]:
        """At least one. Whatever is computed within an item is the same in its part."""
        if self.keys is not None:
            yield self
            return
        whole, starts = self.outline, np.append(0, np.cumsum(self.outline.lengths))
        fitting = PART_WORDS * self.corpus.items // max(1, self._words_read)
        size = min(PART_ITEMS, max(1, fitting))
        for first in range(0, max(1, len(whole.keys)), size):
            own = slice(first, min(first + size, len(whole.keys)))
            outline = Outline(*(column[own] for column in vars(whole).values()))
            part = self.only(outline.keys)
            part.outline, part._whole = outline, self
            part.item_range, part.word_range = own, slice(starts[own.start], starts[own.stop])
            yield part

    def cut(self, whole: SaliencyMap) -> SaliencyMap:
        """A part's share of a map of its whole."""
        return replace(whole, values=whole.values[self.word_range])

    def _by_parts(self, key: Hashable, compute: Callable[["Maps"], Floats]) -> Floats:
        return self.cached(key, lambda: self._flat([compute(part) for part in self.parts()]))

    @cached_property
    def description(self) -> Description:
        return _described(self.session, self.session.get_one(CorpusRow, self.corpus.id))

    @cached_property
    def outline(self) -> Outline:
        return self.cached("outline", lambda: load_outline(self.session, self.corpus.id, self.keys))

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.outline.lengths)

    @property
    def texts(self) -> Ints:
        """The number of each item's text. Items on one text are not independent."""
        return self.outline.texts

    @cached_property
    def items(self) -> list[Item]:
        return [] if self.keys == [] else load_items(self.session, self.corpus.id, self.keys)

    @cached_property
    def _measured(self) -> tuple[list[TrialFacts], PackedFloats]:
        return load_measured(self.session, self.corpus.id, self.keys)

    @property
    def trials(self) -> list[TrialFacts]:
        return self._measured[0]

    @cached_property
    def runs(self) -> list[Run]:
        return name_runs(finished_runs(self.session, self.corpus.id))

    @cached_property
    def controls(self) -> list[Floats]:
        """What partial correlations hold fixed."""
        return [self.get(baseline(name)).values for name in ("length", "frequency")]

    def run(self, run_id: str) -> Run:
        for run in self.runs:
            if run.id == run_id:
                return run
        known = ", ".join(run.id for run in self.runs) or "none yet"
        raise NotFound(f"{self.corpus.name} has no finished run {run_id!r}. Its runs: {known}.")

    def explanations(self, run: Run) -> dict[str, Explanation]:
        if self.keys == []:
            return {}
        return self.cached(
            ("explanations", run.id),
            lambda: dict(load_explanations(self.session, run.row, self.keys)),
        )

    def gaze_sources(self) -> list[Source]:
        """Each measure, and each condition apart if there are several."""
        implied = self.corpus.implied_condition
        conditions = [None if name == implied else name for name in self.corpus.conditions]
        return [
            Source("gaze", name).qualified(condition=condition)
            for name in self.corpus.measures
            for condition in conditions
        ]

    def run_sources(self) -> list[Source]:
        return [Source("run", run.id) for run in self.runs]

    def get(self, source: Source) -> SaliencyMap:
        read = {"gaze": self._gaze, "run": self._run, "baseline": self._baseline}[source.kind]
        return read(source)

    def load_together(self, sources: Sequence[Source]) -> None:
        """So that `get` has these gaze measures and runs after one pass over the corpus."""
        stored = [source for source in dict.fromkeys(sources) if source.kind != "baseline"]

        @cache
        def in_one_pass() -> dict[Source, Floats]:
            by_part = [[part.get(source).values for source in stored] for part in self.parts()]
            return dict(zip(stored, map(self._flat, zip(*by_part, strict=True)), strict=True))

        for source in stored:
            self.cached(source, partial(lambda wanted: in_one_pass()[wanted], source))

    def _flat(self, parts: Sequence[Floats]) -> Floats:
        return np.concatenate(parts, dtype=np.float64) if parts else np.zeros(0)

    def _baseline(self, source: Source) -> SaliencyMap:
        if source.name == integration_cost().name:
            return self._integration_cost(source)
        if source.name not in BASELINES:
            known = ", ".join([*BASELINES, integration_cost().name])
            raise NotFound(f"There is no {source}. Baselines: {known}.")
        kind, seed = BASELINES[source.name], abs(source.whole_number("seed", 0))
        language = self.corpus.about.language
        values = self._by_parts(
            source,
            lambda part: self._flat([kind.values(i.text, language, seed) for i in part.items]),
        )
        return SaliencyMap(source, kind.title, kind.unit, values)

    def _integration_cost(self, source: Source) -> SaliencyMap:
        later = source.one_of("at", ("dependent", "later"), "dependent") == "later"

        def compute(part: Maps) -> Floats:
            parses = load_parses(self.session, self.corpus.id, part.keys) if part.items else {}
            own = ((parses.get(i.text.key, ("", []))[1], i.text) for i in part.items)
            return self._flat([syntax.integration_cost(*each, not later) for each in own])

        key = (source, tagging_id(self.session, self.corpus))
        title = "Integration cost" + " (at the later word)" * later
        return SaliencyMap(source, title, "referents", self._by_parts(key, compute))

    def run_view(self, source: Source) -> tuple[Run, Pooling, int, int | None]:
        """A run, how its pieces are pooled, its layer from 1 (0 if it has none) and its head."""
        run = self.run(source.name)
        pieces: Pooling = source.one_of("pieces", get_args(Pooling), "sum")
        layers, heads = run.sizes["layer"], run.sizes["head"]
        layer = source.whole_number("layer", run.options.layer)
        if (layers or source.get("layer")) and not 0 < abs(layer) <= layers:
            cure = f"Choose a layer from 1 to {layers}." if layers else "This run stores none."
            raise GazelensError(f"In {source}, there is no layer {layer}. {cure}")
        head = source.whole_number("head", 0)
        if source.get("head") and not 0 < head <= heads:
            cure = f"Choose a head from 1 to {heads}." if heads else "Run attention by head."
            raise GazelensError(f"In {source}, there is no head {head}. {cure}")
        layer = layer if layer > 0 else layers + 1 + layer
        return run, pieces, layer if layers else 0, head or None

    def pooling(self, run: Run) -> Callable[[Pooling, int, int | None], Floats]:
        """A part's map of a run, for any pieces, layer and head.

        The texts are laid end to end, so that one pooling serves them all.
        """
        found, tokens = self.explanations(run), []
        for number, key in enumerate(self.outline.keys):
            if (explanation := found.get(key)) and (own := explanation.scores):
                tokens.append(replace(own, spans=own.spans + np.int64(number * _TEXT_ROOM)))
        if not tokens:
            return lambda *_: np.full(len(self.rows.row), np.nan)
        spans = self._whole._word_spans()[self.word_range] if self._whole else self._word_spans()
        words = spans + self.rows.row[:, None].astype(np.int64) * _TEXT_ROOM
        return partial(TokenScores.join(tokens).on_words, words, Segment.TEXT)

    def _word_spans(self) -> Spans:
        """Kept apart, so that a hundred runs do not each load the texts."""

        def compute() -> Spans:
            by_part = (np.concatenate([i.text.spans for i in p.items]) for p in self.parts())
            return np.concatenate(list(by_part))

        return self.cached("word spans", compute)

    def _run(self, source: Source) -> SaliencyMap:
        run, pieces, layer, head = self.run_view(source)
        if run.decoding:
            values = self._by_parts(source, lambda part: part._over_steps(run, source, pieces))
        elif source.get("steps") or source.get("reader"):
            raise GazelensError(f"In {source}, the model writes nothing, so it has no steps.")
        else:
            values = self._by_parts(source, lambda part: part.pooling(run)(pieces, layer, head))
        title, unit = run.title_with(self.run_details(source)), "bits" * run.is_surprisal
        return SaliencyMap(source, title, unit, values, run.signed)

    def _over_steps(self, run: Run, source: Source, pieces: Pooling) -> Floats:
        how: OverSteps = source.one_of("steps", get_args(OverSteps), "max")
        reader = source.one_of("reader", self.corpus.readers, "")
        found = run_matrices(self.session, run, self.items, pieces)
        wanted = (each for each in found if reader in ("", each.written.reader))
        return self._flat(over_steps(wanted, self.items, how))

    def run_details(self, source: Source) -> list[str]:
        """What a title says of a run's qualifiers."""
        run, pieces, layer, head = self.run_view(source)
        details = [f"layer {layer}"] * (layer > 0)
        details += [f"head {head}" if head else "mean of heads"] * (run.sizes["head"] > 0)
        details += [f"{source.get('steps') or 'max'} over steps"] * bool(run.decoding)
        details += [f"reader {source.get('reader')}"] * bool(source.get("reader"))
        return details + [f"{pieces} of pieces"] * (pieces != "sum" and not run.is_surprisal)

    def _selected(self, source: Source) -> Mask:
        wanted = TrialFilter.of(self.corpus, source)
        admitted = self.cached(wanted, lambda: wanted.admits(self.trials))
        return admitted & self._measured[1].have(source.name)

    def selected_trials(self, source: Source) -> list[TrialFacts]:
        """The trials that a gaze source draws on."""
        return [self.trials[number] for number in np.flatnonzero(self._selected(source)).tolist()]

    def trial_maps(self, source: Source, skipped: Skipped) -> tuple[Rows, Floats]:
        """A row for each of the selected trials."""
        selected, measures = self._selected(source), self._measured[1]
        fixated = self.cached(FIXATED, lambda: measures.flat(FIXATED))
        values = measures.flat(source.name)
        skipping: Floats | float = 1.0
        if phase := source.one_of("phase", get_args(Phase), None):
            if is_imported(source.name):
                raise GazelensError(f"In {source}, the measure is of whole trials. Drop the phase.")
            own = self.cached(phase, lambda: self._in_phase(phase))
            fixated, values = (self._flat([t[n] for t in own]) for n in (FIXATED, source.name))
        elif measure_named(source.name).first_pass:
            has_flag = measures.have("skipping")[measures.rows.row]
            skipping = np.where(has_flag, measures.flat("skipping"), 1.0)
        values = with_skipped(source.name, values, fixated, skipped, skipping)
        return Rows(measures.rows.lengths[selected]), values[selected[measures.rows.row]]

    def _in_phase(self, phase: Phase) -> list[dict[str, Floats]]:
        """Each trial's measures; unknown for one without keys."""
        texts, found = {item.key: item.text for item in self.items}, []
        for trial in load_trials(self.session, self.corpus.id, list(texts), raw=True):
            text = texts[trial.item]
            unknown = dict.fromkeys((FIXATED, *MEASURES), np.full(len(text), np.nan))
            found.append(phase_measures(trial, text.spans, phase) or unknown)
        return found

    @cached_property
    def _numbers(self) -> Ints:
        """Each trial's item and reader."""
        items = {key: number for number, key in enumerate(self.outline.keys)}
        readers = {key: number for number, key in enumerate(self.corpus.readers)}
        pairs = [(items[trial.item], readers[trial.reader]) for trial in self.trials]
        return np.array(pairs, dtype=int).reshape(-1, 2)

    def reader_maps(self, source: Source) -> ReaderMaps:
        """Readers are numbered as in `corpus.readers`."""
        if self._last_readers is None or self._last_readers[0] != source:
            item, reader = self._numbers[self._selected(source)].T
            skipped: Skipped = source.one_of("skipped", get_args(Skipped), "zero")
            values = self.trial_maps(source, skipped)[1]
            self._last_readers = source, ReaderMaps.of_trials(self.rows, item, reader, values)
        return self._last_readers[1]

    def _gaze(self, source: Source) -> SaliencyMap:
        values = self._by_parts(source, lambda part: part.reader_maps(source).mean())
        title, unit = gaze_title(self.corpus, source), measure_named(source.name).unit
        return SaliencyMap(source, title, unit, values, signed=bool((values < 0).any()))
