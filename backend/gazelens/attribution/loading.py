"""Load models, and keep the last ones for the next job."""

import gc
import warnings
from importlib.metadata import version
from typing import Any

import torch
import transformers

from gazelens.attribution.devices import choose_device
from gazelens.attribution.hub import ModelCard
from gazelens.attribution.kept import KEPT
from gazelens.attribution.model import Model, is_out_of_memory
from gazelens.attribution.windows import encode
from gazelens.errors import GazelensError, Unreachable
from gazelens.text.words import Item, Text

_KEPT_MODELS = 2


def load_model(card: ModelCard, device: str = "auto") -> Model:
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


def _load(card: ModelCard, device: torch.device) -> Model:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source: dict[str, Any] = {"trust_remote_code": False}
    if not card.folder:
        source["revision"] = card.revision
    try:
        with warnings.catch_warnings(action="ignore"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(
                card.folder or card.name, **source
            )
            network, report = _load_network(card, source)
        network.to(device)
    except Exception as error:  # transformers raises anything from OSError to KeyError
        raise _explained(error, card, device) from error
    if missing := sorted(report["missing_keys"]):
        raise GazelensError(
            f"The files of {card.name} lack weights such as {missing[0]}, which would be random. "
            "Choose a model that was fine-tuned and saved with its head."
        )
    # Without its files, transformers makes a tokenizer that knows only the special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise GazelensError(
            f"{card.name} has no tokenizer that reports character offsets, which Gazelens needs "
            "to align tokens with words. Save its tokenizer.json beside the model."
        )
    model = Model(card, network, tokenizer)
    short, long = (
        encode(
            tokenizer,
            Item("", Text.split("", "we read a text " * repeats), "who"),
            card.task == "span",
        )
        for repeats in (1, 2)
    )
    model.check_padding(short, long)
    return model


def _load_network(card: ModelCard, source: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    loader: Any = (
        transformers.AutoModelForQuestionAnswering
        if card.task == "span"
        else transformers.AutoModelForSequenceClassification
    )
    # Named, so that a config.json cannot ask for an attention kernel from the hub.
    network, report = loader.from_pretrained(
        card.folder or card.name,
        attn_implementation="eager",
        dtype=torch.float32,
        output_loading_info=True,
        weights_only=True,
        **source,
    )
    if network._supports_sdpa:
        network.set_attn_implementation("sdpa")
    return network, report


def _explained(error: Exception, card: ModelCard, device: torch.device) -> GazelensError:
    if is_out_of_memory(error):
        return GazelensError(
            f"The {device.type} has too little memory to load {card.name}. Close other programs, "
            "choose a smaller model, or set GAZELENS_DEVICE to another device."
        )
    if "trust_remote_code" in str(error):
        return GazelensError(
            f"{card.name} needs its own code to run, and Gazelens never runs a model's code. "
            "Choose a model of an architecture that Transformers includes."
        )
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
    if card.folder:
        return GazelensError(
            f"Could not load {card.name}: {reason}. Save the model and its tokenizer there again "
            "with save_pretrained."
        )
    return Unreachable(f"Could not load {card.name}: {reason}. Check the network and retry.")


def provenance(model: Model) -> dict[str, Any]:
    """What, beside the options, it takes to get the same numbers again."""
    libraries = ("gazelens", "torch", "transformers", "tokenizers", "numpy")
    return {
        "revision": model.card.revision,
        "task": model.card.task,
        "architecture": type(model.network).__name__,
        "input_limit": model.limit,
        "device": str(model.device),
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "versions": {name: version(name) for name in libraries},
    }
