"""Load models, and keep the last ones for the next job."""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from gazelens.attribution.models.cache import KEPT
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import LENT, ModelCard, TaskName, source_of
from gazelens.attribution.models.model import Model, is_out_of_memory
from gazelens.attribution.networks import load_reader
from gazelens.attribution.tasks.prompt import chat_frame
from gazelens.attribution.windows import Window, encode
from gazelens.errors import GazelensError, Unreachable
from gazelens.text.words import Item, Text

_KEPT_MODELS = 2
_LOADERS: dict[TaskName, str] = {
    "classification": "AutoModelForSequenceClassification",
    "span": "AutoModelForQuestionAnswering",
    "choice": "AutoModelForMultipleChoice",
    "masked": "AutoModelForMaskedLM",
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
}
# The attention is named, so that a config.json cannot ask for a kernel from the hub.
_EXACT = {"attn_implementation": "eager", "dtype": torch.float32}


def load_model(card: ModelCard, device: str = "auto") -> Model:
    if card.name in LENT:
        if card.random_weights is not None:
            raise GazelensError("A control needs the model's files. Save it, and give its folder.")
        return ready_model(card, *LENT[card.name][1:])
    key = (card, choose_device(device))
    if key not in KEPT:
        # An accelerator's memory is scarce, so it holds one model at a time.
        while len(KEPT) >= (_KEPT_MODELS if key[1].type == "cpu" else 1):
            KEPT.popitem(last=False)
            gc.collect()
        KEPT[key] = _load(*key)
    KEPT.move_to_end(key)
    model: Model = KEPT[key]
    return model


def unload_models() -> None:
    """Before work that needs the memory."""
    KEPT.clear()
    gc.collect()


def _load(card: ModelCard, device: torch.device) -> Model:
    source = source_of(card.name, card.revision, card.folder)
    with loading_explained(card.name, card.folder, device):
        tokenizer = load_tokenizer(card.name, source, card.is_reader)
        network, missing = _load_network(card, source)
        network.to(device)
    if missing:
        raise GazelensError(
            f"The files of {card.name} lack weights such as {missing[0]}, which would be random. "
            "Choose a model that was fine-tuned and saved with its head."
        )
    return ready_model(card, network, tokenizer)


def ready_model(card: ModelCard, network: Any, tokenizer: Any) -> Model:
    """Tried out on two short texts."""
    model = Model(card, network, tokenizer)
    if card.task == "seq2seq":
        return model
    short, long = (
        replace(
            encode(
                tokenizer,
                Item("", Text.split("", "we read a text " * repeats), "who"),
                card.task == "span",
            ),
            asked=(0,),
        )
        for repeats in (1, 2)
    )
    model.check_padding(short, long)
    model.check_shortcut([replace(long, at=2), long, short])
    if card.task == "causal":
        _require_causal(model, long)
    return model


def _require_causal(model: Model, window: Window) -> None:
    """An encoder saved with a causal head sees the token that it is to predict."""
    seeing, blind = (replace(window.take(np.arange(len(window)) < n), at=1) for n in (5, 2))
    if not np.allclose(model.logits([seeing]), model.logits([blind]), atol=1e-3):
        raise GazelensError(
            f"{model.card.name} is saved as a causal language model, but looks ahead in the text. "
            "Choose another model."
        )


def load_tokenizer(name: str, source: dict[str, Any], is_reader: bool = False) -> Any:
    loader: Any = transformers.PreTrainedTokenizerFast if is_reader else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(**source)
    # Without its files, transformers makes a tokenizer that knows only the special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise GazelensError(
            f"{name} has no tokenizer that reports character offsets, which Gazelens needs "
            "to align tokens with words. Save its tokenizer.json beside the model."
        )
    return tokenizer


def _load_network(card: ModelCard, source: dict[str, Any]) -> tuple[Any, list[str]]:
    """With the names of the weights that its files lack."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(card.random_weights or 0)
        if card.is_reader and card.folder:
            return load_reader(card.folder, with_weights=card.random_weights is None), []
        if card.random_weights is None:
            return load_transformer(card.task, source)
        config = transformers.AutoConfig.from_pretrained(**source)
        loader = getattr(transformers, _LOADERS[card.task])
        return _fused(loader.from_config(config, trust_remote_code=False, **_EXACT)), []


def load_transformer(
    task: TaskName | None, source: dict[str, Any], **more: Any
) -> tuple[Any, list[str]]:
    source = dict(source)
    network, report = getattr(
        transformers, _LOADERS[task] if task else "AutoModel"
    ).from_pretrained(
        source.pop("pretrained_model_name_or_path"),
        output_loading_info=True,
        weights_only=True,
        **_EXACT,
        **source,
        **more,
    )
    return _fused(network), sorted(report["missing_keys"])


def _fused(network: Any) -> Any:
    if network._supports_sdpa:
        network.set_attn_implementation("sdpa")
    return network


@contextmanager
def loading_explained(name: str, folder: Path | None, device: torch.device) -> Iterator[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except GazelensError:
        raise
    except Exception as error:  # transformers raises anything from OSError to KeyError
        raise _explained(error, name, folder, device) from error


def _explained(
    error: Exception, name: str, folder: Path | None, device: torch.device
) -> GazelensError:
    if is_out_of_memory(error):
        return GazelensError(
            f"The {device.type} has too little memory to load {name}. Close other programs, "
            "choose a smaller model, or set GAZELENS_DEVICE to another device."
        )
    if "trust_remote_code" in str(error):
        return GazelensError(
            f"{name} needs its own code to run, and Gazelens never runs a model's code. "
            "Choose a model of an architecture that Transformers includes."
        )
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
    if folder:
        return GazelensError(
            f"Could not load {name}: {reason}. Save the model and its tokenizer there again "
            "with save_pretrained."
        )
    return Unreachable(f"Could not load {name}: {reason}. Check the network and retry.")


def provenance(model: Model) -> dict[str, Any]:
    """What, beside the options, it takes to get the same numbers again."""
    libraries = ("gazelens", "torch", "transformers", "tokenizers", "numpy")
    card = model.card
    special = {
        "random_weights": card.random_weights,
        "training": card.training and dict(zip(("family", "seed"), card.training, strict=True)),
        "prompt": card.prompt,
        "answers": list(card.labels) if card.prompt and card.labels else None,
        "chat_frame": "{prompt}".join(frame)
        if card.prompt and (frame := chat_frame(model))
        else None,
    }
    return {
        **{name: value for name, value in special.items() if value is not None},
        "revision": model.card.revision,
        "task": model.card.task,
        "architecture": type(model.network).__name__,
        "input_limit": model.limit,
        "device": str(model.device),
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "versions": {name: version(name) for name in libraries},
    }
