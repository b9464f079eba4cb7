"""The one state of a corpus's page. Its address, controls, numbers, links and pins derive from it.

An address has three parts, as in `sdpc?run=run:1f&smoothing=0.05&auto=run&overview.metric=js`:
the page's choices with the defaults written out; in `auto`, those of them that nobody chose; and
under a name with a dot, what was chosen on other tabs and only passes through this one.
"""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any
from urllib.parse import parse_qs, quote, urlencode

from gazelens.registry import view_kinds
from gazelens.saliency import defaults
from gazelens.saliency.choices import Choices
from gazelens.saliency.maps import Maps
from gazelens.saliency.views import View
from gazelens.saliency.writings import WritingChoices

Query = dict[str, list[str]]
_AUTO = "auto"
_STAYING = ("page", "among")  # they mean nothing on another tab


@cache
def _choice_models() -> dict[str, type[Choices]]:
    """By page. The page about a corpus has the choices of its export."""
    return {name: kind.choices for name, kind in view_kinds().items()} | {"about": WritingChoices}


@cache
def _keys(page: str) -> dict[str, str]:
    """The dotted name of each of a page's choices. Pages share those that they inherit."""
    if page not in _choice_models():
        return {}
    model, keys = _choice_models()[page], {}
    for name in model.model_fields:
        declaring = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
        home = next(
            view for view, other in _choice_models().items() if issubclass(other, declaring)
        )
        if page in view_kinds() and name in view_kinds()[page].unshared:
            home = page
        keys[name] = f"{'all' if declaring is Choices else home}.{name}"
    return keys


@cache
def _key_by_name() -> dict[str, str]:
    """A plain name that a page lacks is that of the first page which has it."""
    return {name: key for page in reversed(_choice_models()) for name, key in _keys(page).items()}


def _written(value: Any) -> list[str]:
    if isinstance(value, bool):
        return [str(value).lower()]
    return list(map(str, value)) if isinstance(value, list) else [str(value)]


def encoded(query: Mapping[str, Iterable[str]]) -> str:
    """With its question mark, unless it is empty."""
    pairs = [(name, value) for name, values in query.items() for value in values]
    return f"?{urlencode(pairs, safe=':,*')}" if pairs else ""


def _taken(maps: Maps, page: str, kept: Query) -> tuple[Query, Query]:
    """Of the choices made elsewhere, those that a page takes up, and the rest."""
    keys = {name: key for name, key in _keys(page).items() if key in kept}
    if "run" in keys and page in view_kinds():
        asked = kept[keys["run"]][-1].split(",")[0]
        run = next((run for run in maps.runs if f"run:{run.id}" == asked), None)
        if not view_kinds()[page].takes_run(run):
            del keys["run"]
    rest = {key: values for key, values in kept.items() if key not in keys.values()}
    return {name: kept[key] for name, key in keys.items()}, rest


@dataclass(frozen=True)
class PageState:
    maps: Maps
    page: str
    choices: Choices  # on a page that has none of these, such as the trials, the defaults
    auto: frozenset[str] = frozenset()
    kept: Query = field(default_factory=dict)

    @classmethod
    def parse(cls, maps: Maps, page: str, query: str) -> "PageState":
        given, keys = parse_qs(query, keep_blank_values=True), _keys(page)
        auto = {name for names in given.get(_AUTO, []) for name in names.split(",")}
        known = {key for other in _choice_models() for key in _keys(other).values()}
        kept = {key: values for key, values in given.items() if key in known}
        if not keys:
            return cls(maps, page, Choices.parsed({}), kept=kept)
        for name, key in _key_by_name().items():
            if name in given and name not in {*keys, *auto, *_STAYING}:
                kept[key] = given[name]
        plain = {name: values for name, values in given.items() if name in keys}
        auto &= plain.keys()
        # A default may stand in for a choice that this page cannot show, which then goes on.
        passing = {keys[name]: kept[keys[name]] for name in auto if keys[name] in kept}
        taken, rest = _taken(maps, page, kept)
        if "run" in plain:
            rest.pop(keys["run"], None)
        fields = _choice_models()[page].model_fields
        choices = _choice_models()[page].parsed(
            {
                name: values if isinstance(fields[name].default, list) else values[-1]
                for name, values in (taken | plain).items()
            }
        )
        return cls(choices.narrowed(maps), page, choices, frozenset(auto), rest | passing)

    def resolved(self) -> tuple["PageState", View]:
        """The view, and the state with every default that the view took written out."""
        kind, used = view_kinds()[self.page], self.choices.model_copy()
        view = kind.view(self.maps, used)  # the views of writers fill in their condition
        shown: dict[str, object] = {"condition": used.condition}
        if kind.follows_gaze or kind.filters_trials:
            shown |= defaults.of_gaze(self.maps, used)
        shown |= kind.defaults(self.maps, used, view)
        filled = {
            name: value for name, value in shown.items() if value != getattr(self.choices, name)
        }
        kept = dict(self.kept)
        if "run" in filled and self.choices.run and "run" not in self.auto:
            kept["all.run"] = [self.choices.run]
        auto = {name for name in {*self.auto, *filled} if filled.get(name, "") is not None}
        choices = self.choices.model_copy(update=filled)
        return replace(self, choices=choices, auto=frozenset(auto), kept=kept), view

    @property
    def has_choices(self) -> bool:
        return self.page in _choice_models()

    @property
    def values(self) -> Query:
        """The page's choices alone: all that its numbers depend on."""
        chosen = self.choices.model_dump(exclude_defaults=True)
        return {name: _written(value) for name, value in chosen.items()}

    def _whole(self, values: Query, auto: Iterable[str], kept: Query) -> Query:
        marked = ",".join(sorted(name for name in auto if name in values))
        return values | ({_AUTO: [marked]} if marked else {}) | dict(sorted(kept.items()))

    def query(self, **changes: Any) -> str:
        """Of this page, with these choices changed; None removes one."""
        values = {name: own for name, own in self.values.items() if name not in changes}
        values |= {name: _written(value) for name, value in changes.items() if value is not None}
        return encoded(self._whole(values, self.auto - changes.keys(), self.kept))

    @property
    def before_a_change(self) -> str:
        """The query to which a control adds its value: without the defaults that follow from it."""
        following = view_kinds()[self.page].following if self.page in view_kinds() else ()
        return self.query(**dict.fromkeys(["page", *self.auto.intersection(following)]))

    @property
    def resets(self) -> Mapping[str, tuple[str, ...]]:
        """For a choice, the others that lose their meaning when it changes."""
        return view_kinds()[self.page].resets if self.page in view_kinds() else {}

    def path(self, page: str) -> str:
        corpus = f"/corpora/{quote(self.maps.corpus.name, safe='')}"
        return corpus if page == "about" else f"{corpus}/{page}"

    @property
    def address(self) -> str:
        return self.path(self.page) + self.query()

    def link(self, page: str, **changes: Any) -> str:
        """To another page of the corpus, with every choice that was made so far."""
        keys, fields = _keys(self.page), type(self.choices).model_fields
        chosen = {
            keys[name]: values
            for name, values in self.values.items()
            if name not in {*self.auto, *_STAYING} and not fields[name].is_required()
        }
        values, kept = _taken(self.maps, page, self.kept | chosen)
        auto = {name for name in self.auto - values.keys() if self._same_default(name, page)}
        values |= {name: self.values[name] for name in sorted(auto) if name in self.values}
        values = {name: own for name, own in values.items() if name not in changes}
        values |= {name: _written(value) for name, value in changes.items() if value is not None}
        return self.path(page) + encoded(self._whole(values, auto - changes.keys(), kept))

    def _same_default(self, name: str, page: str) -> bool:
        """Whether that page would take the same run or ablation, unless a newer one has come."""
        if name not in ("run", "result") or not {page, self.page} <= view_kinds().keys():
            return False
        here, there = view_kinds()[self.page], view_kinds()[page]
        if name == "result":
            return _keys(page).get(name) == _keys(self.page)[name]
        return here.choices.default_run is there.choices.default_run and all(
            kind.runs != "none" and name not in kind.following for kind in (here, there)
        )
