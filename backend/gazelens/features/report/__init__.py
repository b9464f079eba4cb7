"""The report: pinned figures, with what it takes to describe, cite and repeat them."""

from gazelens.registry import Feature

FEATURE = Feature()
