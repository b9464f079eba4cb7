"""Gaze as preference feedback."""

from gazelens.jobs.kind import JobKind

KINDS: tuple[JobKind, ...] = ()
