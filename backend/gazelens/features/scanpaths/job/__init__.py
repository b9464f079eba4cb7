"""Learn a model of scanpaths, and have it read a corpus."""

from gazelens.features.scanpaths.job.learning import train
from gazelens.features.scanpaths.job.simulating import simulate

__all__ = ["simulate", "train"]
