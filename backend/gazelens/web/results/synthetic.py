"""The job pages. Synthetic readers: learning scanpaths, and reading new texts."""

from gazelens.web.results.progress import Show

SHOWN: dict[str, Show] = {}
