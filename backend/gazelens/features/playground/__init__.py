"""Try a model on any text, and see its map at once."""

from gazelens.features.playground import params
from gazelens.jobs.requests import RequestKind
from gazelens.registry import Feature

FEATURE = Feature(requests=[RequestKind(params.Explain, run="explain_text")])
