"""Experiments on what gaze knows about language."""

from gazelens.jobs.kind import JobKind

KINDS: tuple[JobKind, ...] = ()
