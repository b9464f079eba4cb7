"""The job `preference-pairs`: rank the texts by each criterion, and pair them."""

import numpy as np

from gazelens.features.preferences.job.inputs import start_turn
from gazelens.features.preferences.job.progress import ResumableSteps
from gazelens.features.preferences.job.ranking import Ranker, generate_texts, ranking_effort
from gazelens.features.preferences.params import PreferencePairs
from gazelens.features.preferences.view.agreement import agreement_tables
from gazelens.features.preferences.view.checkpoints import checkpoint_tables
from gazelens.features.preferences.view.pairs import (
    PairRow,
    PairsTables,
    VerdictRow,
    pair_rows,
    pairs_findings,
    verdict_rows,
)
from gazelens.jobs.context import Context
from gazelens.store.jobs.results import Result
from gazelens.wording import count, decimal


def make_pairs(options: PreferencePairs, context: Context) -> Result[PairsTables]:
    """Each arm's agreement over all seeds, and its verdicts and pairs under the first seed."""
    inputs, checkpoints = start_turn(options, context)
    steps = ResumableSteps(context, checkpoints, total_effort=ranking_effort(inputs) or 1)
    generated = generate_texts(inputs, steps) if options.ranks_generations else []
    ranker = Ranker(inputs, steps, generated)
    rankings = ranker.rank_all()

    texts, seed = ranker.paired_texts, options.seed[0]
    pairs: list[PairRow] = []
    verdicts: list[VerdictRow] = []
    for arm in options.arms:
        ranking = rankings[arm, seed]
        verdicts += verdict_rows(arm, ranker.of_paired(ranking), texts, ranker.paired_gold)
        pairs += pair_rows(arm, ranker.pairs(ranking, np.arange(len(texts)), seed), texts)

    agreement = agreement_tables(ranker.of_sample(rankings), inputs.sample)
    tables: PairsTables = {
        **agreement,
        "findings": pairs_findings(agreement, options.corpus, len(pairs)),
        "pairs": pairs,
        "verdicts": verdicts,
        **checkpoint_tables(steps.checkpoints),
    }
    shares = ", ".join(decimal(row["agreement"]) for row in tables["agreement"])
    message = f"{count(len(pairs), 'pair')}; agreement {shares}"
    return Result(tables, inputs.corpus_revisions, message=message)
