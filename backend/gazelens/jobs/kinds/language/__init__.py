"""Experiments on what gaze knows about language (Barrett 2018, chapters 3 to 8)."""

from gazelens.jobs.kinds.language import (
    discrimination,
    hmm_tagger,
    integration,
    signals,
    supervised,
    transfer,
)

KINDS = (
    discrimination.POS,
    discrimination.FUNCTIONS,
    supervised.TAGGER,
    supervised.PARSER,
    integration.KIND,
    hmm_tagger.KIND,
    transfer.KIND,
    signals.KIND,
)
