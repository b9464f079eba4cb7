"""The jobs of the language experiments. `data`, `fits` and `induction` are what they share."""

from gazelens.features.language.job.discrimination import discriminate
from gazelens.features.language.job.hmm_tagger import induce_tags
from gazelens.features.language.job.signals import combine_signals
from gazelens.features.language.job.supervised import run_parser, run_tagger
from gazelens.features.language.job.transfer import transfer_tags

__all__ = [
    "combine_signals",
    "discriminate",
    "induce_tags",
    "run_parser",
    "run_tagger",
    "transfer_tags",
]
