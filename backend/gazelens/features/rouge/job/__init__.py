"""The two ROUGE ablations. In `macro` the model writes anew without a source's top units; in
`micro` it predicts a person's text, with other units hidden at each word."""

from gazelens.features.rouge.job.macro import ablate_macro
from gazelens.features.rouge.job.micro import ablate_micro

__all__ = ["ablate_macro", "ablate_micro"]
