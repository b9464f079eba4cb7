"""Remove a source's top units, let a model write, and score its text by ROUGE."""

from gazelens.features.rouge.job.macro import ablate_macro
from gazelens.features.rouge.job.micro import ablate_micro

__all__ = ["ablate_macro", "ablate_micro"]
