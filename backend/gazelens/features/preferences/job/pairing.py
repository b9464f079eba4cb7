"""The work of the job that makes pairs."""

import numpy as np

from gazelens.features.preferences.compute.criteria import POLARITIES
from gazelens.features.preferences.compute.pairs import spelling, tag
from gazelens.features.preferences.job.progress import Bench
from gazelens.features.preferences.job.ranking import Ranker, own_texts, ranking_effort
from gazelens.features.preferences.params import PreferencePairs
from gazelens.features.preferences.view.agreement import (
    agreement_tables,
    common_tables,
    pairs_findings,
)
from gazelens.jobs.context import Context
from gazelens.store.jobs.results import Result
from gazelens.tables import Json
from gazelens.wording import count, decimal


def make_pairs(options: PreferencePairs, context: Context) -> Result:
    bench = Bench(options, context)
    bench.effort = ranking_effort(bench) or 1
    ranker = Ranker(bench, own_texts(bench) if options.rank == "generations" else [])
    rankings, seed = ranker.rankings(), options.seed[0]
    keys, texts = [text.key for text in ranker.paired], list(map(spelling, ranker.paired))
    gold = [0] * len(keys) if ranker.written else bench.sample.gold.tolist()
    pairs: list[Json] = []
    verdicts: list[Json] = []
    for arm in options.arms:
        ranking = ranker.of_paired(rankings[arm, seed])
        verdicts += [
            {"ranking": arm.key, "text_id": keys[n], "reader": ranking.readers[row]}
            | {"verdict": POLARITIES[ranking.verdicts[row, n]], "gold": POLARITIES.get(gold[n])}
            | {"score": ranking.scores[row, n]}
            for row, n in np.argwhere(ranking.verdicts).tolist()
        ]
        pairs += [
            {"ranking": arm.key, "reader": reader, "prompt": tag(sign)}
            | {"chosen": texts[chosen], "rejected": texts[rejected]}
            | {"chosen_id": keys[chosen], "rejected_id": keys[rejected]}
            for sign, chosen, rejected, reader in ranker.pairs(
                rankings[arm, seed], np.arange(len(keys)), seed
            )
        ]
    own = {key: ranking.of(ranker.corpus_part) for key, ranking in rankings.items()}
    tables = agreement_tables(own, bench.sample)
    tables |= {"findings": pairs_findings(tables, options.corpus, len(pairs))}
    tables |= {"pairs": pairs, "verdicts": verdicts, **common_tables(bench.stored)}
    shares = ", ".join(decimal(row["agreement"]) for row in tables["agreement"])
    return Result(
        tables, bench.revisions, message=f"{count(len(pairs), 'pair')}; agreement {shares}"
    )
