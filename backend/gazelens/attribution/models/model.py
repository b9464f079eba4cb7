"""A loaded model, and the one place where windows become padded batches."""

import logging
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from gazelens.arrays import Floats
from gazelens.attribution.models.hub import ModelCard, input_limit
from gazelens.attribution.models.shortcut import Shortcut
from gazelens.attribution.options import Removal
from gazelens.attribution.windows import Window
from gazelens.errors import GazelensError

log = logging.getLogger(__name__)
Progress = Callable[[float], None]  # the share that is done; it may raise to stop the work
Value = TypeVar("Value")

# Tokens per batch. Beyond this two cores gain nothing, and padding and memory grow.
_CPU_TOKENS = 768
_GPU_TOKENS = 16_384


def no_progress(share: float) -> None:
    pass


def is_out_of_memory(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "not enough memory")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or (
        isinstance(error, RuntimeError) and any(sign in str(error).lower() for sign in signs)
    )


class Model:
    def __init__(self, card: ModelCard, network: Any, tokenizer: Any) -> None:
        self.card = card
        self.network = network.eval().requires_grad_(False)
        self.tokenizer = tokenizer
        self.config = network.config
        self.device: torch.device = network.device
        reading = network.get_encoder() if card.task == "seq2seq" else network
        self.embedding = reading.get_input_embeddings()
        self.batch_tokens = _CPU_TOKENS if self.device.type == "cpu" else _GPU_TOKENS
        self.limit = self._input_limit()
        if getattr(self.config, "pad_token_id", None) is None:  # causal models often have none
            self.config.pad_token_id = tokenizer.pad_token_id or tokenizer.eos_token_id or 0
        self.pads_safely = True
        self.shortcut: Shortcut | None = None

    def _input_limit(self) -> int:
        """RoBERTa spends positions on padding."""
        positions = getattr(self.config, "max_position_embeddings", None) or 0
        embeddings = getattr(getattr(self.network, "base_model", None), "embeddings", None)
        reserved = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
        positions -= 0 if reserved is None else reserved + 1
        return input_limit(positions, self.tokenizer.model_max_length)

    def check_padding(self, short: Window, long: Window) -> None:
        """Some models read the last position or mix padding in; they get no padded batches."""
        (alone,), (padded, _) = self.logits([short]), self.logits([short, long], together=True)
        self.pads_safely = bool(np.allclose(alone, padded, atol=1e-4))

    def check_shortcut(self, windows: Sequence[Window]) -> None:
        """Take the shortcut from now on, if it gives the same logits and gradients on these."""
        self.shortcut = None
        shortcut = Shortcut.of(self.network, self.card.task)
        if shortcut is None:
            return
        expected = self._outcome(windows)
        self.shortcut = shortcut
        try:
            pairs = zip(self._outcome(windows), expected, strict=True)
            agrees = all(np.abs(a - b).max() <= 1e-3 * np.abs(b).max() for a, b in pairs)
        except Exception:  # whatever it is, the general path has just worked
            log.debug("The shortcut failed", exc_info=True)
            agrees = False
        if not agrees:
            log.info("%s takes the general path, since the shortcut differs", self.card.name)
            self.shortcut = None

    def _outcome(self, windows: Sequence[Window]) -> tuple[Floats, Floats]:
        """Logits from the ids, and gradients at the embeddings: the two ways that methods ask."""
        with torch.enable_grad():
            embeddings = self.embed(windows).detach().requires_grad_()
            logits = self.output_logits(self.forward(windows, embeddings), windows)
            target = logits[:, 0].sum()
            (gradient,) = torch.autograd.grad(target, embeddings)
        return np.concatenate(self.logits(windows, together=True)), gradient.cpu().numpy()

    def special_token(self, name: str) -> int | None:
        """bart-large-cnn's tokenizer has a mask token for which the model has no embedding."""
        token = {
            "pad": self.config.pad_token_id,
            "mask": self.tokenizer.mask_token_id,
            "unknown": self.tokenizer.unk_token_id,
        }[name]
        return None if token is None or token >= len(self.embedding.weight) else int(token)

    def token_id(self, name: str) -> int:
        if (token := self.special_token(name)) is None:
            raise GazelensError(f"{self.card.name} has no {name} token. Choose another stand-in.")
        return token

    def resolve_removal(self, removal: Removal) -> Removal:
        if removal != "auto":
            return removal
        if self.special_token("mask") is not None:
            return "mask"
        return "unknown" if self.card.task == "span" else "delete"

    def replacement(self, removal: Removal) -> int | None:
        removal = self.resolve_removal(removal)
        return None if removal == "delete" else self.token_id(removal)

    def in_batches(
        self,
        windows: Sequence[Sized],
        compute: Callable[[list[int]], Sequence[Value]],
        progress: Progress = no_progress,
        plain: bool = False,
        room: int = 1,
    ) -> Iterator[tuple[int, Value]]:
        """Call `compute` on the indices of windows of like length; yield (index, its value).

        Out of memory halves the batch, for this and all later calls. `plain` says that `compute`
        asks `forward` for no extras; with the shortcut, lengths may then differ at no cost.
        `room` multiplies the batch and lets lengths differ, for work that is mostly decoding.
        """
        order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
        total, done, start = sum(map(len, windows)), 0, 0
        while start < len(order):
            longest = len(windows[order[start]])
            shortest = longest - max(2, longest // 8) if self.pads_safely else longest
            batch = order[start : start + max(1, room * self.batch_tokens // longest)]
            if not (plain and self.shortcut) and not (room > 1 and self.pads_safely):
                batch = [index for index in batch if len(windows[index]) >= shortest]
            try:
                values = compute(batch)
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise GazelensError(
                        f"The {self.device.type} has too little memory for {self.card.name} on "
                        f"a single input of {longest} tokens. Close other programs, choose a "
                        "smaller model, or use occlusion, which needs the least memory."
                    ) from None
                self.batch_tokens = max(1, longest * (len(batch) // 2) // room)
                log.warning("Out of memory; the batch is halved to %d inputs", len(batch) // 2)
                continue
            yield from zip(batch, values, strict=True)
            start += len(batch)
            done += sum(len(windows[index]) for index in batch)
            progress(done / total)

    def pad(self, rows: Sequence[Any], value: float = 0) -> Tensor:
        """On the right: on the left, padding would move RoBERTa's and GPT-2's positions."""
        tensors = [torch.as_tensor(row) for row in rows]
        padded = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=value)
        return padded.to(self.device)

    def forward(
        self, windows: Sequence[Window], embeddings: Tensor | None = None, **extra: Any
    ) -> Any:
        inputs = self.inputs(windows)
        # The shortcut has no dropout, and returns no attention or other extras.
        shortcut = None if extra or self.network.training else self.shortcut
        route = shortcut.taken(windows) if shortcut else self._read_out(windows)
        with self.embedded_as(inputs["input_ids"], embeddings), route:
            if self.card.task == "choice" and not self.card.is_reader:  # one option at a time
                inputs = {name: rows[:, None] for name, rows in inputs.items()}
            if self.card.task == "causal":
                extra["use_cache"] = False
            return self.network(**inputs, **extra)

    def inputs(self, windows: Sequence[Window]) -> dict[str, Tensor]:
        inputs = {
            "input_ids": self.pad([window.ids for window in windows], self.config.pad_token_id),
            "attention_mask": self.pad([np.ones_like(window.ids) for window in windows]),
        }
        if self.card.is_reader:
            inputs["segments"] = self.pad([window.segment for window in windows])
        elif "token_type_ids" in self.tokenizer.model_input_names and self._has_token_types:
            inputs["token_type_ids"] = self.pad([window.type_ids for window in windows])
        return inputs

    def _positions(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        at = torch.tensor([window.at % len(window) for window in windows], device=self.device)
        return torch.arange(len(windows), device=self.device), at

    @contextmanager
    def _read_out(self, windows: Sequence[Window]) -> Iterator[None]:
        """Only one position goes through the vocabulary, which is up to half of the work."""
        head = self.network.get_output_embeddings() if self.is_language_model else None
        if head is None:
            yield
            return

        def select(module: Any, inputs: tuple[Tensor, ...]) -> tuple[Tensor] | None:
            return (inputs[0][self._positions(windows)][:, None],) if inputs[0].ndim == 3 else None

        with head.register_forward_pre_hook(select):
            yield

    @property
    def is_language_model(self) -> bool:
        return self.card.task in ("masked", "causal")

    def vocabulary_logits(self, output: Any, windows: Sequence[Window]) -> Tensor:
        """A causal model's are log-probabilities: its raw logits drift together."""
        logits: Tensor = output.logits
        logits = logits[:, 0] if logits.shape[1] == 1 else logits[self._positions(windows)]
        return logits.log_softmax(dim=-1) if self.card.task == "causal" else logits

    @property
    def _has_token_types(self) -> bool:
        return getattr(self.config, "type_vocab_size", 2) > 1

    def output_logits(self, output: Any, windows: Sequence[Window]) -> Tensor:
        """(batch, labels), (batch, asked tokens), or (batch, tokens, 2) for the ends of a span."""
        if self.is_language_model:
            asked = self.pad([np.array(window.asked, dtype=np.int64) for window in windows])
            return self.vocabulary_logits(output, windows).gather(1, asked)
        if self.card.task == "span":
            return torch.stack([output.start_logits, output.end_logits], dim=-1)
        logits: Tensor = output.logits
        return logits

    def unpadded(self, logits: Tensor, windows: Sequence[Window]) -> list[Floats]:
        rows = logits.detach().float().cpu().numpy().astype(np.float64)
        if self.card.task == "span":
            return [row[: len(window)] for row, window in zip(rows, windows, strict=True)]
        if self.is_language_model:
            return [row[: len(window.asked)] for row, window in zip(rows, windows, strict=True)]
        return list(rows)

    def logits(
        self, windows: Sequence[Window], progress: Progress = no_progress, together: bool = False
    ) -> list[Floats]:
        def compute(batch: list[int]) -> list[Floats]:
            chosen = [windows[index] for index in batch]
            with torch.no_grad():
                return self.unpadded(self.output_logits(self.forward(chosen), chosen), chosen)

        if together:
            return compute(list(range(len(windows))))
        found = dict(self.in_batches(windows, compute, progress, plain=True))
        return [found[index] for index in range(len(windows))]

    def embed(self, windows: Sequence[Window]) -> Tensor:
        """Through the module, not its weights: some models scale inside it."""
        ids = self.pad([window.ids for window in windows], self.config.pad_token_id)
        embeddings: Tensor = self.embedding(ids)
        return embeddings

    @contextmanager
    def embedded_as(self, ids: Tensor, embeddings: Tensor | None) -> Iterator[None]:
        """Swap the first word-embedding lookup for `embeddings`.

        Passing `inputs_embeds` instead would hide the ids, which BART and GPT-2 classifiers need
        to find the token that they decide on. The lookup may be in another module than
        `get_input_embeddings()`, so every module with the same weights is watched.
        """
        if embeddings is None:
            yield
            return
        swapped = False

        def swap(module: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor | None:
            nonlocal swapped
            if swapped or inputs[0].ndim != 2:
                return None
            length = ids.shape[1]
            if torch.equal(inputs[0][:, :length], ids):  # Longformer pads further by itself
                swapped = True
                return torch.cat([embeddings, output[:, length:]], dim=1)
            if torch.equal(inputs[0], ids.T):  # XLNet puts time first
                swapped = True
                return embeddings.transpose(0, 1)
            return None

        hooks = [
            module.register_forward_hook(swap)
            for module in self.network.modules()
            if getattr(module, "weight", None) is self.embedding.weight
        ]
        try:
            yield
        finally:
            for hook in hooks:
                hook.remove()
        if not swapped:
            raise GazelensError(
                f"Gazelens cannot reach the word embeddings of {self.card.name}, so it cannot "
                "take gradients. Use occlusion or LIME."
            )
