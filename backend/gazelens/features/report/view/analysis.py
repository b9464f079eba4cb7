"""How a view's numbers were computed, in sentences. They come from the state that made them."""

from collections.abc import Iterator, Sequence

from gazelens.features.report.view.origin import Origin
from gazelens.gaze.measures import is_imported, measure_named
from gazelens.gaze.writing import SEGMENTATION_TITLES
from gazelens.saliency.choices import MetricChoices
from gazelens.saliency.mentions import metrics_in
from gazelens.saliency.sources import EVERY, Source
from gazelens.ui.state import PageState
from gazelens.wording import first_few, listed

_POOLED = {"sum": "summed", "mean": "averaged", "max": "reduced to the largest"}
_CEILING = (
    "The ceiling is what a perfect map could expect against this mean of readers, from the "
    "agreement of random halves of the readers in the same metric, stepped up by the "
    "Spearman-Brown formula."
)
_SENSITIVITY = (
    "To see what a finding depends on, one of these choices was changed at a time; the "
    "alternatives were not corrected for one another."
)
_NAMED = 6  # of many measures or layers


def scaling_sentence(scaling: str) -> str:
    if scaling == "thesis":
        return (
            "As in Ikhwantri (2024), the compared map was min-max scaled and the reference was "
            "not; both were then scaled to sum to 1 within each text."
        )
    return "Both maps were scaled alike, to sum to 1 within each text."


def span_sentence(scaling: str) -> str:
    first = ", all but gaze after min-max scaling" if scaling == "thesis" else ""
    return f"Every map was scaled to sum to 1 within each text{first}."


def distance_sentence(scaling: str, smoothing: float) -> str:
    distance = "The saliency distance is the Kullback-Leibler divergence KL(map, reference) in nats"
    if not smoothing:
        return f"{distance}, without smoothing; texts on which it is infinite were left out."
    smoothed = "the reference" if scaling == "thesis" else "each map"
    return f"{distance}, after {100 * smoothing:g}% of {smoothed} was spread evenly over the words."


def _trials(source: Source, state: PageState) -> str:
    """Its filters, in brackets."""
    filters = dict(source.qualified(skipped=None, reader=None, phase=None).qualifiers)
    if len(repetitions := state.maps.corpus.repetitions) > 1:
        filters.setdefault("repetition", str(repetitions[0]))
    parts = [
        f"{name}: {'all, pooled' if value == EVERY else value or 'unnamed'}"
        for name, value in filters.items()
    ]
    if phase := source.get("phase"):
        parts.append(f"only {'from' if phase == 'writing' else 'before'} the first keystroke")
    return f" ({'; '.join(parts)})" if parts else ""


def _skipped(measure: str, rule: str | None) -> str:
    if measure == "skipping" or (is_imported(measure) and rule != "omit"):
        return ""
    return f", with skipped words {'left out' if rule == 'omit' else 'counted as 0'}"


def _of_gaze(state: PageState, sources: Sequence[Source]) -> Iterator[str]:
    alike: dict[str, dict[str, None]] = {}
    for source in sources:
        if source.kind == "gaze":
            rule = _skipped(source.name, source.get("skipped"))
            alike.setdefault(rule + _trials(source, state), {})[source.name] = None
    for number, (how, names) in enumerate(alike.items()):
        titles = [measure_named(name).title for name in names]
        if len(titles) == 1:
            which, definition = (
                "Another" if number else "The",
                measure_named(next(iter(names))).definition,
            )
            yield f"{which} gaze map is the readers' mean {titles[0]}{how}. {definition}"
        else:
            which = "Other" if number else "The"
            yield f"{which} gaze maps are the readers' means of {listed(titles)}{how}."


def _of_contrast(origin: Origin, state: PageState) -> Iterator[str]:
    facts = origin.facts
    filters = "; ".join(f"{name}: {value}" for name, value in facts["filters"].items())
    yield (
        f"Each trial gave its {facts['what']}{_skipped(facts['measure'], facts['skipped'])}"
        f"{f' ({filters})' if filters else ''}. {measure_named(facts['measure']).definition}"
    )
    if facts["factor"]:
        first, second = facts["levels"]
        unit = state.choices.model_dump()["unit"]
        yield (
            f"The difference is {second} minus {first} of the factor {facts['factor']}, tested "
            f"over readers and over items (unit: {unit})."
        )


def _of_writing(origin: Origin, state: PageState) -> Iterator[str]:
    chosen = state.choices.model_dump()
    if state.page == "steps" and not origin.facts["has_gaze"]:
        return
    if state.page != "writers":
        used = [chosen["segmentation"]] if state.page == "steps" else list(SEGMENTATION_TITLES)
        segments = " and ".join(SEGMENTATION_TITLES[name] for name in used)
        yield f"Fixations on the source were counted for each written word, in {segments} segments."
        if "fix" in used:
            fate = "left out of" if chosen["before"] == "omit" else "counted in"
            yield f"The reading before the first keystroke was {fate} the Fix segments."
    if state.page != "steps":
        source = state.choices.applied(state.maps, Source("gaze", "fixation_count"))
        if trials := _trials(source, state):
            yield f"Only some writers' trials were used{trials}."


def _of_runs(state: PageState, sources: Sequence[Source]) -> Iterator[tuple[str, str]]:
    maps = state.maps
    runs = {f"run:{run.id}": run for run in maps.runs}
    shown = [(s, run) for s in sources if (run := runs.get(f"{s.kind}:{s.name}"))]
    pooled: dict[str, dict[str, None]] = {}
    layers: dict[str, dict[str, None]] = {}
    for source, run in shown:
        if not run.is_imported and not run.is_surprisal:
            pooled.setdefault(_POOLED[source.get("pieces") or "sum"], {})[f"“{run.title}”"] = None
        if run.sizes["layer"] and state.page != "heads":
            details = maps.run_details(source.qualified(pieces=None))
            layers.setdefault(run.title, {})[", ".join(details)] = None
    if pooled:
        ways = [f"{how} for {first_few(list(titles), _NAMED)}" for how, titles in pooled.items()]
        how = next(iter(pooled)) if len(pooled) == 1 else ", and ".join(ways)
        attached = "Tokens were attached to words by character offsets"
        yield "pieces", f"{attached}, and a word's attributions were {how}."
    if any(run.is_surprisal for _, run in shown):
        yield "", "A word's surprisal is the sum of its tokens' surprisals."
    for title, places in layers.items():
        yield f"layer of {title}", f"“{title}” was read at {first_few(list(places), _NAMED)}."
    if any(run.signed for _, run in shown):
        yield from _of_signs(state)


def _of_signs(state: PageState) -> Iterator[tuple[str, str]]:
    if state.page in ("ablation", "rouge"):  # their jobs' settings say how they ranked
        return
    if state.choices.sign == "signed" and state.page not in ("pos", "span", "sdpc"):
        yield "sign", "Signed scores kept their sign in correlations, and nowhere else."
    else:
        yield "sign", "Signed scores were compared by their absolute values."


def _of_metrics(origin: Origin, state: PageState) -> Iterator[tuple[str, str]]:
    choices, metrics = state.choices, metrics_in(origin.shown)
    if isinstance(choices, MetricChoices):  # that of the finding
        metrics.add(choices.metric)
    if "held fixed" in origin.finding:
        metrics.add("partial")
    if state.page == "sdpc":
        metrics.add("sd")
    named = {row.get("source") for row in origin.shown if row.get("mean", 0) is not None}
    if "partial" in metrics:
        held = choices.held_fixed(state.maps)
        yield "partial", f"Partial correlations are of ranks within each text, with {held}."
    if metrics & {"sd", "js"} or "difference" in named:
        yield "scaling", scaling_sentence(choices.scaling)
    elif state.page == "span":
        yield "scaling", span_sentence(choices.scaling)
    if "sd" in metrics:
        yield "smoothing", distance_sentence(choices.scaling, choices.smoothing)
    if "js" in metrics:
        yield "", "The Jensen-Shannon divergence is in nats, and was not smoothed."
    if "ceiling" in named or "the ceiling of" in origin.finding:
        yield "", _CEILING


def analysis(origin: Origin) -> Iterator[tuple[str, str]]:
    """Each sentence with what it is about, where another pin could say otherwise."""
    if (state := origin.state) is None:
        return
    if state.page == "contrast":
        yield "gaze", " ".join(_of_contrast(origin, state))
    elif state.page in ("steps", "micro", "writers"):
        yield "gaze", " ".join(_of_writing(origin, state))
    else:
        yield "gaze", " ".join(_of_gaze(state, origin.sources))
    if taggers := origin.facts.get("taggers"):
        yield "tags", f"Parts of speech are from {', '.join(taggers)}."
    yield from _of_runs(state, origin.sources)
    yield from _of_metrics(origin, state)
    if origin.table == "sensitivity":
        yield "", _SENSITIVITY
