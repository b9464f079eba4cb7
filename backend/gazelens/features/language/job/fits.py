"""An experiment's many small trainings. Each is stored when done, so a stopped job goes on."""

import hashlib
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from numpy.typing import NDArray

from gazelens.gaze.token_table import Tokens
from gazelens.jobs.context import Context
from gazelens.store.packing import pack, unpack

Outcome = dict[str, NDArray[Any]]


class Fits:
    def __init__(
        self, context: Context, seeds: Sequence[int], systems: int, inputs: Sequence[object]
    ) -> None:
        """What was stored for other `inputs`, such as a corpus that has changed, does not count."""
        self._context, self._seeds, self._stored = context, seeds, context.checkpoints()
        self._done, self._total, digest = 0, systems * len(seeds), hashlib.sha256()
        for each in inputs:
            digest.update(repr(each.tokens if isinstance(each, Tokens) else each).encode())
        self._digest = digest.hexdigest()[:12]

    def tick(self) -> None:
        """Within a training, so that a cancel is noticed."""
        self._context.advance(min(0.99, self._done / self._total))

    def over_seeds(self, name: str, fit: Callable[[int], Outcome]) -> list[Outcome]:
        return [self._one(name, seed, fit) for seed in self._seeds]

    def by_seed(
        self, titles: Mapping[str, str], fit: Callable[[str, int], Outcome]
    ) -> dict[str, list[Outcome]]:
        """Of several systems. A seed's come one after another, so they can share its sample."""
        outcomes: dict[str, list[Outcome]] = {system: [] for system in titles}
        for seed in self._seeds:
            for system, title in titles.items():
                outcomes[system].append(self._one(title, seed, partial(fit, system)))
        return outcomes

    def _one(self, name: str, seed: int, fit: Callable[[int], Outcome]) -> Outcome:
        if (key := f"{self._digest} {name} {seed}") not in self._stored:
            self._context.advance(min(0.99, self._done / self._total), f"{name}, seed {seed}")
            self._stored[key] = {"packed": b64encode(zlib.compress(pack(fit(seed)))).decode()}
            self._context.checkpoint(key, self._stored[key])
            self._context.pause_point()
        self._done += 1
        return unpack(zlib.decompress(b64decode(self._stored[key]["packed"])))
