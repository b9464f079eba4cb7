"""The route that exports a corpus."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import FileResponse, Response

from gazelens.features.export.params import Export
from gazelens.features.export.view import write_export
from gazelens.scratch import scratch_folder
from gazelens.ui.dependencies import ANALYSIS, CorpusMaps

api = APIRouter(tags=["corpora"])


def _scratch_folder() -> Iterator[Path]:
    """A folder that lasts until the answer has been sent."""
    with scratch_folder() as folder:
        yield folder


@api.get("/corpora/{name}/export", dependencies=ANALYSIS)
def export(
    maps: CorpusMaps,
    choices: Annotated[Export, Query()],
    folder: Annotated[Path, Depends(_scratch_folder)],
) -> Response:
    """The same file as `gazelens export` writes. It takes the choices of a view's page."""
    path = folder / f"export.{choices.format}"
    write_export(maps, choices.table, choices.source or (), choices, path)
    return FileResponse(path, filename=f"{maps.corpus.name}-{choices.table}.{choices.format}")
