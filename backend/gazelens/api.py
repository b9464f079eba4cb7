"""The Python API. It works on the data folder that the dashboard shows, and needs no server."""

import os
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm.auto import tqdm

from gazelens.errors import GazelensError
from gazelens.features.export.params import TableName, table_name
from gazelens.features.export.view import export_table
from gazelens.features.texts.params import TextChoices
from gazelens.features.texts.view.text import text_layers
from gazelens.importing.paths import given_files
from gazelens.jobs.context import Status
from gazelens.jobs.in_process import checked, require_done, run_to_end
from gazelens.jobs.kind import JobKind, parse_parameters
from gazelens.logs import start_logging
from gazelens.registry import find_kind, job_kinds, view_kinds
from gazelens.saliency import maps as stored
from gazelens.saliency.layers import one_item
from gazelens.saliency.source_titles import source_titles
from gazelens.saliency.writings import WritingChoices
from gazelens.settings import Settings
from gazelens.store.database import Store
from gazelens.store.schema import JobRow
from gazelens.tables import Json
from gazelens.ui.heatmap import heatmap
from gazelens.ui.rendering import rendered

PathLike = str | os.PathLike[str]
_MAP_COLUMNS = ("item_id", "text_id", "word_index", "word", "value")


@cache
def _store_of(environment: tuple[tuple[str, str], ...]) -> Store:
    store = Store(Settings())
    start_logging(store.settings, as_library=True)
    return store


def _store() -> Store:
    return _store_of(tuple(Settings().as_environment().items()))


def _run(store: Store, kind: JobKind, given: Json) -> tuple[JobRow, Json]:
    parameters, layout = parse_parameters(kind, given), "{l_bar}{bar}| {elapsed}"
    with tqdm(total=1, leave=False, bar_format=layout, disable=None, miniters=0) as bar:

        def show(step: JobRow, status: Status) -> None:
            bar.set_description(status.message, refresh=False)
            bar.update(status.progress - bar.n)

        job, tables = run_to_end(store, checked(parameters), show)
    if job.status == "cancelled":
        raise KeyboardInterrupt
    require_done(job)
    _warn([row["warning"] for row in tables.get("warnings", ())])
    return job, tables


def _warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))


class Heatmaps:
    """Maps of one item, one below another. A notebook shows it; `html` needs no other file."""

    def __init__(self, html: str) -> None:
        self.html = html

    def _repr_html_(self) -> str:
        return self.html


class Corpus:
    """A stored corpus. Get one from `open_corpus`, `add_corpus` or `import_files`.

    A source names a map: `gaze:total_time`, `baseline:length`, or what `attribute` returns.
    """

    def __init__(self, name: str) -> None:
        self.name, self._store = name, _store()
        with self._maps():  # it must be there
            pass

    def __repr__(self) -> str:
        return f"<gazelens.Corpus {self.name!r}>"

    @contextmanager
    def _maps(self) -> Iterator[stored.Maps]:
        with self._store.read() as session:
            yield stored.Maps(session, stored.open_corpus(session, self.name))

    def items(self) -> pd.DataFrame:
        """A row for each: `item_id`, `text_id`, `text`, `question` and `labels`."""
        with self._maps() as maps:
            items = (item for part in maps.parts() for item in part.items)
            rows = [(i.key, i.text.key, i.text.content, i.question, i.labels) for i in items]
        return pd.DataFrame(rows, columns=["item_id", "text_id", "text", "question", "labels"])

    def sources(self) -> dict[str, str]:
        """The title of each gaze measure, run and baseline."""
        with self._maps() as maps:
            return {
                k: title for group in source_titles(maps).values() for k, title in group.items()
            }

    def attribute(
        self,
        model: Any,
        tokenizer: Any = None,
        *,
        method: str = "gradient",
        name: str | None = None,
        **options: Any,
    ) -> str:
        """Explain a model on every item, store the run, and return its source.

        `model` is a Hugging Face id, a folder, or a Transformers model with its `tokenizer`, which
        is left as it was and listed under `name`. `options` are those of `gazelens run attribute`.
        """
        given = {"corpus": self.name, "method": method, **options}
        if isinstance(model, str | os.PathLike):
            if tokenizer is not None or name is not None:
                raise GazelensError("Only a model in memory takes a tokenizer and a name.")
            job, _ = _run(self._store, job_kinds()["attribute"], given | {"model": str(model)})
        else:
            from gazelens.attribution.models.in_memory import model_in_memory  # it loads torch

            with model_in_memory(model, tokenizer, name) as called:
                job, _ = _run(self._store, job_kinds()["attribute"], given | {"model": called})
        return f"run:{job.id}"

    def add_map(self, scores: pd.DataFrame, name: str) -> str:
        """Store a map that was made elsewhere, and return its source.

        `scores` has `item_id` or `text_id`, `word_index` (from 0), `value`, and at best `word`.
        """
        columns = set(scores.columns)
        if not ({"word_index", "value"} <= columns and columns & {"item_id", "text_id"}):
            raise GazelensError("A map needs the columns item_id or text_id, word_index and value.")
        hints = {"kind": "maps", "index_base": 0, "decimal": "."}
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "scores.parquet")
            scores.filter(_MAP_COLUMNS).assign(source=name).to_parquet(path, index=False)
            given = {"corpus": self.name, "files": given_files([path]), "from_frame": True}
            _, made = _run(self._store, find_kind("import"), given | {"settings": {"hints": hints}})
        digest = made["maps"][0]["digest"]
        with self._maps() as maps:
            run = next(run for run in maps.runs if run.row.provenance["revision"] == digest)
        return f"run:{run.id}"

    def run(self, kind: str, **options: Any) -> dict[str, pd.DataFrame]:
        """Any job of `gazelens run`, with its options. Returns its tables."""
        own = {"corpus": [self.name] if kind == "study" else self.name}
        own = own if "corpus" in find_kind(kind).parameters.model_fields else {}
        _, tables = _run(self._store, find_kind(kind), own | options)
        return {name: pd.DataFrame(rows) for name, rows in tables.items()}

    def compare(self, *sources: str, gaze: str | None = None, **choices: Any) -> pd.DataFrame:
        """Their likeness to `gaze` by every metric, beside the baselines and the ceiling.

        Without sources, that of every run. `choices` are those in the overview's address.
        """
        kind, frames = view_kinds()["overview"], []
        with self._maps() as maps:
            for source in sources or [None]:
                chosen = kind.choices.parsed({"gaze": gaze, "run": source, **choices})
                view, subject = kind.view(maps, chosen), chosen.subject(maps.nothing)
                rows = pd.DataFrame(view.tables["scores"])
                if source and subject:
                    rows = rows[(rows["kind"] != "run") | (rows["source"] == str(subject.source))]
                frames.append(rows)
                _warn(view.warnings)
        # A yardstick comes again only where a source lacks words, and so has its own.
        return pd.concat(frames).drop_duplicates(ignore_index=True)

    def table(
        self, shape: TableName = "words", sources: Sequence[str] = (), **choices: Any
    ) -> pd.DataFrame:
        """What `gazelens export --table` writes. `choices` are those in a page's address."""
        shape, chosen = table_name(shape), WritingChoices.parsed(choices)
        with self._maps() as maps:
            named = [sources] if isinstance(sources, str) else sources
            table = export_table(maps.session, maps.corpus, shape, named, chosen)
            return pd.DataFrame(table.rows, columns=list(table.columns))

    def heatmap(
        self, item: str, *sources: str, gaze: str | None = None, **choices: Any
    ) -> Heatmaps:
        """The gaze on an item, each source (by default a run), and the first one's difference."""
        given = {
            "item": item,
            "gaze": gaze,
            "run": next(iter(sources), None),
            "source": sources[1:],
        }
        with self._maps() as maps:
            own, chosen = one_item(maps, item), TextChoices.parsed(given | choices)
            drawn = [heatmap(layer, own.items[0]) for layer in text_layers(own, chosen)]
        return Heatmaps(rendered("ui/notebook.html", {"heatmaps": drawn}))


def open_corpus(name: str) -> Corpus:
    """One that is in the data folder."""
    return Corpus(name)


def add_corpus(name: str, folder: PathLike | None = None) -> Corpus:
    """From the catalogue, unless it is here already. `folder` holds its files."""
    place = folder and Path(folder).expanduser().resolve()
    _run(_store(), find_kind("add-corpus"), {"corpus": name, "folder": place})
    return Corpus(name)


def import_files(
    corpus: str,
    files: PathLike | Sequence[PathLike],
    *,
    texts: PathLike | Sequence[PathLike] = (),
    areas: PathLike | Sequence[PathLike] = (),
    language: str | None = None,
    onset_message: str | None = None,
    detection: Mapping[str, Any] | None = None,
    **hints: Any,
) -> Corpus:
    """As `gazelens import`. `hints` correct its guesses, such as `columns={"reader": "pp"}`."""
    given = given_files(_paths(files), _paths(texts), _paths(areas))
    settings = {
        "language": language,
        "onset_message": onset_message,
        "detection": detection or {},
        "hints": hints,
    }
    _run(_store(), find_kind("import"), {"corpus": corpus, "files": given, "settings": settings})
    return Corpus(corpus.strip())
