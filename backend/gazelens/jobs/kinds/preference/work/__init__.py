"""All that needs torch. Only a runner imports this package."""

from gazelens.jobs.kinds.preference.work.pairing import make_pairs
from gazelens.jobs.kinds.preference.work.prompt import try_prompt
from gazelens.jobs.kinds.preference.work.tuning import tune

__all__ = ["make_pairs", "try_prompt", "tune"]
