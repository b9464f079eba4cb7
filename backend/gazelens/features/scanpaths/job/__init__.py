"""The functions that a worker runs: `learning` trains a model, and `simulating` has it read."""

from gazelens.features.scanpaths.job.learning import learn_scanpaths
from gazelens.features.scanpaths.job.simulating import simulate

__all__ = ["learn_scanpaths", "simulate"]
