"""The work of a tuning job: one fine-tuned model, and from it one for each criterion and seed."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from gazelens.arrays import Floats
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.model import Progress, no_progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import Arm
from gazelens.features.preferences.compute.judge import positivity
from gazelens.features.preferences.compute.pairs import Pair, hold_out, spelling
from gazelens.features.preferences.compute.policy import Policy
from gazelens.features.preferences.compute.tuning import Dpo, fine_tuning
from gazelens.features.preferences.job.progress import Bench
from gazelens.features.preferences.job.ranking import Ranker, own_texts, ranking_effort
from gazelens.features.preferences.params import PreferenceTuning
from gazelens.features.preferences.view.agreement import FINE_TUNED, agreement_tables, common_tables
from gazelens.features.preferences.view.tuning import score_note, tags_of, tuning_tables
from gazelens.jobs.context import Context
from gazelens.jobs.resumable import publish_model, run_resumably
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.wording import count, decimal, first_few

_EFFORT = {"fine-tuning": 1.7, "reference": 3, "dpo": 4, "judging": 0.4}


def tune(options: PreferenceTuning, context: Context) -> Result:
    bench = Bench(options, context)
    more = len(options.arms) * len(options.seed) * (_EFFORT["dpo"] + _EFFORT["judging"])
    bench.effort = ranking_effort(bench) + sum(_EFFORT.values()) - _EFFORT["dpo"] + more
    tuner = _Tuner(bench, options)
    tuner.fine_tune()
    ranker = Ranker(bench, own_texts(bench, tuner.policy) if options.rank == "generations" else [])
    rankings, pairs = ranker.rankings(), {}
    for (arm, seed), ranking in rankings.items():
        splits = hold_out(np.arange(len(ranker.paired)), ranker.groups, seed)
        pairs[arm, seed] = [ranker.pairs(ranking, among, seed) for among in splits]
        if not pairs[arm, seed][0]:
            raise GazelensError(
                f"{arm.title} gives the texts one verdict, so there are no pairs. Leave it out."
            )
    own = {key: ranking.of(ranker.corpus_part) for key, ranking in rankings.items()}
    agreement = agreement_tables(own, bench.sample)
    tuner.texts = list(map(spelling, ranker.paired))
    del ranker  # and with it the encoder's memory
    for seed in options.seed:  # the first seed of every criterion is on the page soonest
        for arm in options.arms:
            tuner.prefer(arm, seed, *pairs[arm, seed])
    tables = tuning_tables(bench.stored) | agreement | common_tables(bench.stored)
    best = first_few([f"{row['ranking']} {decimal(row['f1'])}" for row in tables["scores"]], 3)
    return Result(tables, bench.revisions, message=f"F1 on {options.split} prompts: {best}")


class _Tuner:
    def __init__(self, bench: Bench, options: PreferenceTuning) -> None:
        self.bench, self.options, self.context = bench, options, bench.context
        self.recipe, self.prefixes = bench.recipe, bench.prefixes[options.split]
        self.texts: list[str] = []  # that the pairs count in

    @cached_property
    def policy(self) -> Policy:
        """From the shelf even in the first turn, so that every turn starts from the same."""
        name = self.options.model_name(self.context.job.id)
        return Policy(locate_model(name, None, self.bench.settings.models), self.bench.device)

    def fine_tune(self) -> None:
        learning = self.bench.step("Fine-tuning", _EFFORT["fine-tuning"])
        judging = self.bench.step("Judging the fine-tuned model", _EFFORT["judging"])
        about = {
            "stage": FINE_TUNED,
            "ranking": FINE_TUNED,
            "title": "Fine-tuning alone",
            "seed": 0,
        }

        def train() -> Json:
            self.context.say("Loading the language model (a first use downloads it)")
            policy = Policy(self.bench.models["base"], self.bench.device)
            loop = fine_tuning(policy, list(map(spelling, self.bench.sample.texts)), self.recipe)
            run_resumably(loop, self.context, FINE_TUNED, about, learning)
            own = {**about, "curve": loop.curve, "prefixes": self.prefixes}
            return self._judged(policy, self.options.model_name(self.context.job.id), own, judging)

        self.bench.once(FINE_TUNED, "model", train)

    @cached_property
    def _dpo(self) -> tuple[Dpo, Floats]:
        scoring = self.bench.step("The reference's log-probabilities", _EFFORT["reference"])
        dpo = Dpo(self.policy, self.texts, self.recipe)
        stored = self.bench.once("reference", "logs", lambda: {"logs": dpo.reference(scoring)})
        return dpo, np.array(stored["logs"])

    def prefer(self, arm: Arm, seed: int, pairs: Sequence[Pair], held_out: Sequence[Pair]) -> None:
        key = f"dpo-{self.options.arms.index(arm)}-{seed}"
        if "model" in self.bench.stored.get(key, {}):
            self.bench.step("", _EFFORT["dpo"] + _EFFORT["judging"])
            return
        dpo, reference = self._dpo
        random, most = np.random.default_rng([seed, 6]), self.recipe.max_pairs
        pairs, held_out = (
            [own[n] for n in random.permutation(len(own))[:limit]]
            for own, limit in ((pairs, most), (held_out, most and most // 9 + 1))
        )
        about = {"stage": "dpo", "ranking": arm.key, "title": arm.title, "seed": seed}
        about |= {"place": self.options.arms.index(arm), "pairs": len(pairs)}
        learning = self.bench.step(f"{arm.title}: DPO, seed {seed}", _EFFORT["dpo"])
        judging = self.bench.step(f"{arm.title}: judging, seed {seed}", _EFFORT["judging"])

        def train() -> Json:
            loop = dpo.training(pairs, held_out, reference, seed)
            run_resumably(loop, self.context, key, about, learning)
            name = self.options.model_name(self.context.job.id, arm, seed)
            return self._judged(self.policy, name, {**about, "curve": loop.curve}, judging)

        self.bench.once(key, "model", train)

    def _judged(self, policy: Policy, name: str, about: Json, progress: Progress) -> Json:
        """Evaluates the policy and shelves it. The judge sees prefix and continuation, no tag."""
        bench, recipe, tags = self.bench, self.recipe, tags_of(self.prefixes).tolist()
        prompts = [policy.prompt(*each) for each in zip(tags, self.prefixes, strict=True)]
        rests = policy.continuations(prompts, recipe.new_tokens, recipe.beams, progress)
        texts = [prefix + rest for prefix, rest in zip(self.prefixes, rests, strict=True)]
        odds = positivity(bench.card("judge"), texts, bench.device, no_progress)
        own = {**about, "model": name, "continuations": rests, "odds": odds.tolist()}
        learned = [text.content for text in bench.sample.texts]
        publish_model(
            self.context, name, partial(policy.save, note=plain(self._note(own))), learned
        )
        self.context.note(f"Saved {name}, judged on {count(len(texts), 'prompt')}")
        return own

    def _note(self, own: Json) -> Json:
        """It has no `corpus_id`, which would say that the corpus was kept out of its training."""
        bench, base, job = self.bench, self.bench.models["base"], self.context.job
        what = f"DPO by {own['ranking']}" if own["stage"] == "dpo" else "Fine-tuned"
        return {
            "task": "causal",
            "family": f"{what} on {bench.corpus.name}, {bench.plan['digest'][:6]}",
            "seed": own["seed"],
            "preset": self.options.preset,
            "model": own["model"],
            "job": job.id,
            "owner": job.owner_id,
            "started_from": base.name,
            "started_from_revision": base.revision,
            "removed": 0,
            "trained_on": bench.corpus.id,
            "preference": {"ranking": own["ranking"], "title": own["title"]}
            | {"fine_tuned": self.options.model_name(job.id), "recipe": bench.plan["recipe"]},
            **{name: bench.plan[name] for name in ("device", "versions")},
            **score_note(own, bench.stored.get(FINE_TUNED) if own["stage"] == "dpo" else None),
        }
