"""A kind of view. Each has a page, a JSON twin and a CSV twin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from gazelens.registry import Question
from gazelens.saliency import defaults
from gazelens.saliency.choices import Choices
from gazelens.saliency.gaze_titles import is_pointer_data
from gazelens.saliency.maps import Maps
from gazelens.saliency.mentions import sources_in
from gazelens.saliency.runs import Run
from gazelens.saliency.views import Streamed, View
from gazelens.tables import Json, TemplateValues
from gazelens.wording import count, some


@dataclass(frozen=True)
class ViewKind:
    """A feature's view. Its template is frontend/features/FEATURE/NAME.html."""

    name: str  # the end of its address
    title: str
    choices: type[Choices]
    compute: Callable[[Maps, Any], View]
    page: Callable[[Maps, Any, Any], TemplateValues]  # what its template needs beside the view
    runs: Literal["none", "chosen", "all"] = "chosen"  # those that it shows
    scans: bool = True  # whether it needs the whole corpus
    question: Question = "Compare"  # the tab that it is under
    follows_gaze: bool = True  # whether the chosen gaze source says what gaze its tables have
    filters_trials: bool = False  # whether it has a measure and a condition even so
    defaults: Callable[[Maps, Any, Any], Mapping[str, object]] = defaults.of_run
    # Choices whose default depends on the others, and so is found anew when those change.
    following: tuple[str, ...] = ()
    resets: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # see PageState.resets
    unshared: tuple[str, ...] = ()  # inherited choices that mean something else here
    # Whether it takes up the run of another tab. None stands for a source that is no run.
    takes_run: Callable[[Run | None], bool] = lambda run: True
    empty_page: Callable[[Maps], TemplateValues] | None = None  # for NAME-empty.html
    feature: str = ""  # set by the registry

    def view(self, maps: Maps, choices: Choices) -> View:
        maps = choices.narrowed(maps)
        view = self.compute(maps, choices)
        subject = choices.subject(maps.nothing) if self.runs == "chosen" else None
        first = next(iter(view.tables.values()), None)  # the one that the finding rests on
        named = {source.name for source in sources_in(first if isinstance(first, list) else [])}
        if subject and not any(run.id in named for run in maps.runs):
            named.add(subject.source.name)
        shown = [run for run in maps.runs if self.runs != "none" and run.id in named]
        smaller = [f"“{run.title}”" for run in shown if choices.beyond(maps, run)]
        lacking = (
            "Without the chosen layer or head, these keep their own layer or the mean of their "
            f"heads: {some(smaller, 3)}."
        )
        warnings = [*view.warnings, *[lacking] * bool(smaller), *_outdated(maps, shown)]
        tables = view.tables
        if extra := choices.extra_control(maps.nothing):
            tables = {name: _naming(str(extra.source), rows) for name, rows in tables.items()}
        tables = {name: self.marked(maps, choices, rows) for name, rows in tables.items()}
        return replace(view, tables=tables, warnings=warnings)

    def marked(self, maps: Maps, choices: Choices, rows: Any) -> Any:
        if not (maps.corpus.has_pointer_data and self.follows_gaze and maps.corpus.measures):
            return rows
        return _marking(is_pointer_data(maps.corpus, choices.reference(maps.nothing).source), rows)


def _marking(is_pointer: bool, rows: Any) -> Any:
    """A downloaded table has no badge."""

    def marked() -> Iterator[Json]:
        return ({**row, "pointer_data": is_pointer} for row in rows)

    return Streamed(marked) if isinstance(rows, Streamed) else list(marked())


def _naming(control: str, rows: Any) -> Any:
    """A downloaded table must tell what its partial correlations hold fixed."""
    if not isinstance(rows, list) or not rows or "metric" not in rows[0]:
        return rows
    return [{**row, "control": control if row["metric"] == "partial" else None} for row in rows]


def _outdated(maps: Maps, runs: Sequence[Run]) -> list[str]:
    by_items: dict[int, list[str]] = {}
    for run in runs:
        if newer := maps.description.items_newer_than(run.row.corpus_revision):
            by_items.setdefault(newer, []).append(run.title)
    return [
        f"{titles[0]} is out of date: {count(newer, 'item')} came or got a label or question "
        "after it. Run it again, and delete this run on its page."
        + f" So are: {some([f'“{title}”' for title in titles[1:]], 3)}."
        * (len(titles) > 1)
        for newer, titles in by_items.items()
    ]
