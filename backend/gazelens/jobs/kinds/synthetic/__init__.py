"""Synthetic readers: learning scanpaths, and reading new texts."""

from gazelens.jobs.kind import JobKind
from gazelens.jobs.kinds.synthetic import model, simulate

KINDS: tuple[JobKind, ...] = (model.KIND, simulate.KIND)
