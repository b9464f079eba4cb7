"""A corpus as one tidy table, for other programs."""

from gazelens.registry import Feature

FEATURE = Feature()
