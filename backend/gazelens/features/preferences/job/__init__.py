"""The functions that a worker runs, one for each job kind.

`pairing` and `tuning` load their `inputs`, get each criterion's verdicts from `ranking`, and run
all that takes long through `progress`. `prompt` needs only a tuned model.
"""

from gazelens.features.preferences.job.pairing import make_pairs
from gazelens.features.preferences.job.prompt import continue_prompt
from gazelens.features.preferences.job.tuning import tune_models

__all__ = ["continue_prompt", "make_pairs", "tune_models"]
