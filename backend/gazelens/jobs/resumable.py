"""What all jobs that train share: live curves, pausing and resuming, and saving the model."""

import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from gazelens.attribution.models.declared import TRAINED_TEXTS
from gazelens.attribution.models.hub import short_name
from gazelens.jobs.context import Context
from gazelens.tables import AnyRow
from gazelens.text.fingerprints import Fingerprints

_SAVE_SECONDS = 120  # what a killed worker loses, at most
_MAX_SETUP_SECONDS = 100  # a longer set-up was a download, or an earlier seed's training


class Resumable(Protocol):
    """A training loop that can be saved after any step and restored in another process."""

    step: int

    @property
    def curve(self) -> Sequence[AnyRow]:
        """The learning curve so far. The loop is saved at each point that has a `dev_score`."""

    def run(self, progress: Callable[[float], None]) -> Iterator[bool]:
        """Yields after each step whether the curve grew."""

    def save(self, path: Path) -> None: ...
    def restore(self, path: Path) -> None: ...


def training_folder(context: Context) -> Path:
    """Where a job keeps its training state. The job removes it when it no longer needs it."""
    return context.store.settings.training / context.job.id


def run_resumably(
    training: Resumable,
    context: Context,
    key: str,
    about: Mapping[str, object],
    advance: Callable[[float], None],
) -> None:
    """Train to the end, from the saved state if there is one, and pause when another job is due.

    The checkpoint `key` holds `about` and the curve so far, for the job's page to draw. `advance`
    gets the share of this training that is done.
    """
    state_file = training_folder(context) / f"{key}.safetensors"
    if state_file.is_file():
        training.restore(state_file)
        context.note(f"Training goes on from step {training.step:,}")
    saved_at = time.monotonic()
    # Resuming means setting up again, which must not eat most of every turn.
    setup_seconds = min(saved_at - context.began, _MAX_SETUP_SECONDS)
    may_pause_from = saved_at + 3 * setup_seconds
    for curve_grew in training.run(advance):
        was_evaluated = curve_grew and training.curve[-1].get("dev_score") is not None
        if curve_grew:
            context.checkpoint(key, {**about, "curve": training.curve})
        pauses = context.outranked and time.monotonic() >= may_pause_from
        if was_evaluated or pauses or time.monotonic() - saved_at > _SAVE_SECONDS:
            training.save(state_file)
            saved_at = time.monotonic()
        if pauses:
            context.pause_point()


def publish_model(
    context: Context, name: str, save: Callable[[Path], None], texts: Sequence[str] = ()
) -> None:
    """Let `save` write a model into the data folder's models/NAME, whole or not at all.

    A folder that is there is from an earlier attempt, and is replaced. `texts` are those that the
    model learned answers from, which must never count in its accuracy.
    """
    folder = context.store.settings.models / short_name(name)
    for needed in (training_folder(context), folder.parent):
        needed.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=training_folder(context)) as temporary:
        draft = Path(temporary) / "model"
        draft.mkdir()
        save(draft)
        if texts:
            Fingerprints.of(texts).save(draft / TRAINED_TEXTS)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.move(draft, folder)
