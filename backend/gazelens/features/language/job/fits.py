"""An experiment's many small trainings, each with a checkpoint, so that a stopped job resumes."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from numpy.typing import NDArray
from typing_extensions import TypedDict

from gazelens.jobs.context import Context
from gazelens.store.packing import pack, unpack

# What one training leaves, such as "right": whether it got each test token right.
Outcome = dict[str, NDArray[Any]]


class _Checkpoint(TypedDict):
    packed: str  # an Outcome: safetensors, compressed, in base 64


class Fits:
    """Runs each training of a job once, or takes its outcome from a checkpoint.

    `n_systems` are trained for each seed in all. Checkpoints count only if the `repr` of the
    `inputs` is the same, so none survives a change to a corpus.
    """

    def __init__(
        self, context: Context, seeds: Sequence[int], n_systems: int, inputs: Sequence[object]
    ) -> None:
        self._context, self._seeds = context, seeds
        self._checkpoints = cast(dict[str, _Checkpoint], context.checkpoints())
        self._done, self._total = 0, n_systems * len(seeds)
        digest = hashlib.sha256()
        for value in inputs:
            digest.update(repr(value).encode())
        self._digest = digest.hexdigest()[:12]

    def report_progress(self, message: str | None = None) -> None:
        """Call it within a training too, so that a cancel is noticed."""
        self._context.advance(min(0.99, self._done / self._total), message)

    def over_seeds(self, title: str, fit: Callable[[int], Outcome]) -> list[Outcome]:
        """`fit(seed)` for each seed. The title must be unique in the job."""
        return [self._outcome(title, seed, fit) for seed in self._seeds]

    def over_systems(
        self, titles: Mapping[str, str], fit: Callable[[str, int], Outcome]
    ) -> dict[str, list[Outcome]]:
        """`fit(system, seed)` for each system in `titles` and each seed.

        A seed's systems run one after another, so that they can share its training sample.
        """
        outcomes: dict[str, list[Outcome]] = {system: [] for system in titles}
        for seed in self._seeds:
            for system, title in titles.items():
                outcomes[system].append(self._outcome(title, seed, partial(fit, system)))
        return outcomes

    def _outcome(self, title: str, seed: int, fit: Callable[[int], Outcome]) -> Outcome:
        key = f"{self._digest} {title} {seed}"
        if key not in self._checkpoints:
            self.report_progress(f"{title}, seed {seed}")
            self._checkpoints[key] = {"packed": b64encode(zlib.compress(pack(fit(seed)))).decode()}
            self._context.checkpoint(key, self._checkpoints[key])
            self._context.pause_point()
        self._done += 1
        return unpack(zlib.decompress(b64decode(self._checkpoints[key]["packed"])))
