"""Teacher forcing: one pass gives the model's distribution at every step of a known output."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.modeling_outputs import BaseModelOutput

from gazelens.arrays import Ints
from gazelens.attribution.models.model import Model
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError


def decoder_start(model: Model) -> list[int]:
    """What a decoder has before its first step: BART has two tokens, and T5 one."""
    own, tokenizer = model.network.generation_config, model.tokenizer
    start = own.decoder_start_token_id
    start = getattr(model.config, "decoder_start_token_id", None) if start is None else start
    if start is None:
        raise GazelensError(
            f"{model.card.name} does not say which token starts its decoder. Set "
            "decoder_start_token_id in its config.json."
        )
    if own.forced_bos_token_id is not None:
        return [start, own.forced_bos_token_id]
    target = tokenizer(text_target="a", return_special_tokens_mask=True)
    opening = target["input_ids"][: target["special_tokens_mask"].index(0)]
    return [start, *(token for token in opening[:1] if token != start)]


class Forcing:
    def __init__(self, model: Model) -> None:
        self.model, self.has_encoder = model, model.card.task == "seq2seq"
        self.start = decoder_start(model) if self.has_encoder else []

    def states(self, windows: Sequence[Window], embeddings: Tensor | None = None) -> Tensor | None:
        """What all steps share: the encoder's output, or for a causal model the embeddings."""
        if not self.has_encoder:
            return embeddings
        inputs = self._padded([window.ids for window in windows])
        with self.model.embedded_as(inputs["input_ids"], embeddings):
            states: Tensor = self.model.network.get_encoder()(**inputs)[0]
        return states

    def _padded(self, rows: Sequence[Ints]) -> dict[str, Any]:
        padded = len(set(map(len, rows))) > 1
        return {
            "input_ids": self.model.pad(rows, self.model.config.pad_token_id),
            "attention_mask": self.model.pad(list(map(np.ones_like, rows))) if padded else None,
        }

    def first_position(self, window: Window) -> int:
        """That of the state from which step 0 is predicted."""
        return (len(self.start) if self.has_encoder else len(window)) - 1

    def read_out(
        self, windows: Sequence[Window], states: Tensor | None, output: Ints, steps: Sequence[Ints]
    ) -> tuple[Tensor, Tensor]:
        """At each window's steps, one after another: the last states and the log-probabilities.

        The output is run only as far as the last of these steps, and only they go through the
        vocabulary.
        """
        model, before = self.model, output[: max(int(own.max()) for own in steps)]
        rows = np.repeat(np.arange(len(windows)), [len(own) for own in steps])
        pairs = zip(windows, steps, strict=True)
        positions = np.concatenate([self.first_position(window) + own for window, own in pairs])
        picked: list[Tensor] = []

        def pick(module: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor]:
            picked.append(inputs[0][rows, positions])
            return (picked[0][None],)

        with model.network.get_output_embeddings().register_forward_pre_hook(pick):
            if self.has_encoder:
                logits = model.network(
                    encoder_outputs=BaseModelOutput(last_hidden_state=states),
                    attention_mask=self._padded([w.ids for w in windows])["attention_mask"],
                    decoder_input_ids=model.pad([np.append(self.start, before)] * len(windows)),
                    use_cache=False,
                ).logits
            else:
                inputs = self._padded([np.append(window.ids, before) for window in windows])
                if states is not None:
                    written = model.embedding(inputs["input_ids"][:, states.shape[1] :])
                    states = torch.cat([states, written], dim=1)
                with model.embedded_as(inputs["input_ids"], states):
                    logits = model.network(**inputs, use_cache=False).logits
        return picked[0], logits[0].log_softmax(dim=-1)

    def of_tokens(self, distributions: Tensor, tokens: Ints) -> Tensor:
        return distributions.gather(1, self.model.pad([tokens]).T)[:, 0]

    def log_probabilities(
        self, windows: Sequence[Window], output: Ints, embeddings: Tensor | None = None
    ) -> Tensor:
        """(windows, steps), of the output's own tokens."""
        steps = [np.arange(len(output))] * len(windows)
        with torch.no_grad():
            _, found = self.read_out(windows, self.states(windows, embeddings), output, steps)
            return self.of_tokens(found, np.tile(output, len(windows))).view(len(windows), -1)
