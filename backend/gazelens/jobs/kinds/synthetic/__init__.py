"""Synthetic readers: learning scanpaths, and reading new texts."""

from gazelens.jobs.kind import JobKind

KINDS: tuple[JobKind, ...] = ()
