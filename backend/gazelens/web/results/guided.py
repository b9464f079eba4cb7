"""The job pages. Training with attention that gaze guides."""

from gazelens.web.results.progress import Show

SHOWN: dict[str, Show] = {}
