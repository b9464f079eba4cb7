"""What all jobs that train share: live curves, turns, going on after a stop, and the shelf."""

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from gazelens.attribution.models.declared import TRAINED_TEXTS
from gazelens.attribution.models.hub import short_name
from gazelens.jobs.context import Context
from gazelens.tables import Json
from gazelens.text.fingerprints import Fingerprints

_SAVE_SECONDS = 120  # what a killed worker loses, at most
_LONGEST_SET_UP = 100  # seconds; more is a download or an earlier seed


class Resumable(Protocol):
    step: int
    curve: list[Json]  # a point with a `dev_score` is worth saving at

    def run(self, progress: Callable[[float], None]) -> Iterator[bool]:
        """Yields after each step whether the curve grew."""

    def save(self, path: Path) -> None: ...
    def restore(self, path: Path) -> None: ...


def scratch_folder(context: Context) -> Path:
    """The job removes it when it no longer needs it."""
    return context.store.settings.training / context.job.id


def run_resumably(
    training: Resumable, context: Context, key: str, about: Json, advance: Callable[[float], None]
) -> None:
    """The checkpoint `key` holds `about` and the curve so far, for the job's page to draw."""
    state = scratch_folder(context) / f"{key}.safetensors"
    if state.is_file():
        training.restore(state)
        context.note(f"Training goes on from step {training.step:,}")
    saved = time.monotonic()
    # Going on means setting up again, which must not eat most of every turn.
    may_pause_from = saved + 3 * min(saved - context.began, _LONGEST_SET_UP)
    for grew in training.run(advance):
        checked = grew and training.curve[-1].get("dev_score") is not None
        if grew:
            context.checkpoint(key, {**about, "curve": training.curve})
        pauses = context.outranked and time.monotonic() >= may_pause_from
        if checked or pauses or time.monotonic() - saved > _SAVE_SECONDS:
            training.save(state)
            saved = time.monotonic()
        if pauses:
            context.pause_point()


def publish_model(
    context: Context, name: str, save: Callable[[Path], None], texts: Sequence[str] = ()
) -> None:
    """As models/NAME, whole or not at all. A folder that is there is of an earlier try.

    `texts` are those that it learned answers from, which must never count in its accuracy.
    """
    folder = context.store.settings.models / short_name(name)
    for needed in (scratch_folder(context), folder.parent):
        needed.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=scratch_folder(context)) as temporary:
        (draft := Path(temporary) / "model").mkdir()
        save(draft)
        if texts:
            Fingerprints.of(texts).save(draft / TRAINED_TEXTS)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(draft, folder)
