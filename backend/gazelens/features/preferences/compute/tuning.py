"""Fine-tuning on plain texts, then direct preference optimisation (Rafailov et al. 2023).

TRL's trainer makes the batches, the reference's log-probabilities and the loss. Its own loop is
not used, because that resumes from pickled optimizer states.
"""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr
from functools import cached_property
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from gazelens.arrays import Floats
from gazelens.attribution.models.model import Progress
from gazelens.errors import GazelensError
from gazelens.features.preferences.compute.criteria import POLARITIES
from gazelens.features.preferences.compute.loop import Case, Descent
from gazelens.features.preferences.compute.pairs import Pair
from gazelens.features.preferences.compute.policy import Policy
from gazelens.features.preferences.compute.recipes import Tuning

_AT_ONCE = 16


def _unfreeze(policy: Policy, top_layers: int | None, named: str = "") -> None:
    policy.network.requires_grad_(top_layers is None)
    if top_layers:
        for name, weights in policy.layers[-top_layers:].named_parameters():
            weights.requires_grad_(bool(re.search(named, name)))
    if not any(weights.requires_grad for weights in policy.network.parameters()):
        raise GazelensError(f"{policy.name} has no attention to train. Choose the paper preset.")


def fine_tuning(policy: Policy, texts: Sequence[str], recipe: Tuning) -> Descent[list[int]]:
    """With no tags, so that one fine-tuned model serves every criterion."""

    def loss(batch: Sequence[list[int]]) -> Tensor:
        rows = [torch.tensor(own, device=policy.device) for own in batch]
        logits = policy.network(pad_sequence(rows, True)[:, :-1], use_cache=False).logits
        wanted = pad_sequence(rows, True, -100)[:, 1:]
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())

    _unfreeze(policy, recipe.top_layers)
    drawn = np.random.default_rng(0).permutation(len(texts))[: recipe.fine_tuning_texts]
    rows = [policy.prompt(None) + policy.completion(texts[n], recipe.max_tokens) for n in drawn]
    cases = [Case(row, len(row)) for row in rows]
    return Descent(policy.network, loss, cases, [], recipe.fine_tuning, 0)


class Dpo:
    """Any number of trainings on pairs of these texts, each from the policy as it is now."""

    def __init__(self, policy: Policy, texts: Sequence[str], recipe: Tuning) -> None:
        self.policy, self.recipe = policy, recipe
        _unfreeze(policy, recipe.top_layers, "attn|attention")
        self._start = {
            name: weights.detach().to("cpu", copy=True)
            for name, weights in policy.network.named_parameters()
            if weights.requires_grad
        }
        self._prompts = {sign: policy.prompt(sign) for sign in POLARITIES}
        self._texts = [policy.completion(text, recipe.max_tokens) for text in texts]

    @cached_property
    def _trainer(self) -> Any:
        with _quiet_and_private(), TemporaryDirectory() as unused:
            from datasets import Dataset
            from trl.trainer.dpo_config import DPOConfig
            from trl.trainer.dpo_trainer import DPOTrainer

            config = DPOConfig(
                unused,
                beta=self.recipe.beta,
                max_length=None,
                precompute_ref_log_probs=True,  # or TRL would load a reference by the model's name
                use_cpu=self.policy.device.type == "cpu",
                bf16=False,
                gradient_checkpointing=False,
                pad_to_multiple_of=None,
                report_to=[],
            )
            config._n_gpu = min(config.n_gpu, 1)  # it refuses to see several
            trainer = DPOTrainer(
                self.policy.network,
                args=config,
                train_dataset=Dataset.from_list(
                    [{"prompt": "a", "chosen": " b", "rejected": " c"}]
                ),
                processing_class=self.policy.tokenizer,
            )
        self.policy.network.to(self.policy.device)
        return trainer

    def _batch(self, pairs: Sequence[Pair], reference: Floats | None) -> dict[str, Tensor]:
        rows: list[dict[str, Any]] = []
        for sign, chosen, rejected, _ in pairs:
            rows.append({"prompt_ids": self._prompts[sign]})
            for name, text in (("chosen", chosen), ("rejected", rejected)):
                rows[-1][f"{name}_ids"] = self._texts[text]
                if reference is not None:
                    rows[-1][f"ref_{name}_logps"] = float(reference[int(sign < 0), text])
        return {n: t.to(self.policy.device) for n, t in self._trainer.data_collator(rows).items()}

    def reference(self, progress: Progress) -> Floats:
        """Each text's log-probability under the positive tag (row 0) and the negative (row 1)."""
        network = self._reset()
        order = sorted(range(len(self._texts)), key=lambda n: len(self._texts[n]))
        order += order[-1:] * (len(order) % 2)  # TRL takes texts two at a time
        found = np.zeros((2, len(self._texts)))
        for start in range(0, len(order), _AT_ONCE):
            first, second = (order[start + n : start + _AT_ONCE : 2] for n in (0, 1))
            for row, sign in enumerate(POLARITIES):
                pairs = [Pair(sign, *both) for both in zip(first, second, strict=True)]
                logs = self._trainer.compute_ref_log_probs(network, self._batch(pairs, None))
                found[row, first], found[row, second] = (own.cpu().numpy() for own in logs)
            progress(start / len(order))
        return found

    def _reset(self) -> Any:
        self.policy.network.load_state_dict(self._start, strict=False)
        return self.policy.network.eval()

    def training(
        self, pairs: Sequence[Pair], held_out: Sequence[Pair], reference: Floats, seed: int
    ) -> Descent[Pair]:
        def loss(batch: Sequence[Pair]) -> Tensor:
            # With its mirror image, whatever favours a text under both tags cancels out.
            both = [*batch, *(pair.mirrored for pair in batch if self.recipe.mirrored)]
            inputs = self._batch(both, reference)
            mean: Tensor = self._trainer.compute_loss(self.policy.network, inputs)
            return mean

        def case(pair: Pair) -> Case[Pair]:
            longer = max(len(self._texts[pair.chosen]), len(self._texts[pair.rejected]))
            return Case(pair, 2 * longer * (1 + self.recipe.mirrored))

        cases, held = ([*map(case, own)] for own in (pairs, held_out))
        return Descent(self._reset(), loss, cases, held, self.recipe.dpo, seed)


@contextmanager
def _quiet_and_private() -> Iterator[None]:
    """Making a trainer draws progress bars, and would report to Hugging Face."""
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True
    with redirect_stderr(io.StringIO()):
        yield
