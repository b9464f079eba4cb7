"""Training with attention that gaze guides."""

from gazelens.jobs.kind import JobKind

KINDS: tuple[JobKind, ...] = ()
