"""Load models, check them on a short input, and cache the latest ones for the next job."""

import copy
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

from gazelens.attribution.models.cache import MODEL_CACHE
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import (
    IN_MEMORY_MODELS,
    ModelCard,
    TaskName,
    pretrained_arguments,
)
from gazelens.attribution.models.model import Model, is_out_of_memory
from gazelens.attribution.models.provenance import ModelSetup, Provenance
from gazelens.attribution.networks import architecture_name, load_network
from gazelens.attribution.tasks.prompt import chat_frame
from gazelens.attribution.windows import Window, encode
from gazelens.errors import GazelensError, Unreachable
from gazelens.text.words import Item, Text

_CPU_CACHE_SIZE = 3  # the playground's two panels, and its model for surprisal
_AUTO_CLASSES: dict[TaskName, str] = {
    "classification": "AutoModelForSequenceClassification",
    "span": "AutoModelForQuestionAnswering",
    "choice": "AutoModelForMultipleChoice",
    "masked": "AutoModelForMaskedLM",
    "causal": "AutoModelForCausalLM",
    "seq2seq": "AutoModelForSeq2SeqLM",
}
# The attention is named, so that a config.json cannot ask for a kernel from the hub.
_LOADING_OPTIONS = {"attn_implementation": "eager", "dtype": torch.float32}


def load_model(card: ModelCard, device: str = "auto") -> Model:
    """The model that the card describes, from the cache if it is there."""
    if in_memory := IN_MEMORY_MODELS.get(card.name):
        if card.random_weights is not None:
            raise GazelensError("A control needs the model's files. Save it, and give its folder.")
        return ready_model(card, in_memory.network, in_memory.tokenizer)
    torch_device = choose_device(device)
    key = (_weights_of(card), torch_device)
    if key not in MODEL_CACHE:
        # An accelerator's memory is scarce, so it holds one model at a time.
        cache_size = _CPU_CACHE_SIZE if torch_device.type == "cpu" else 1
        while len(MODEL_CACHE) >= cache_size:
            MODEL_CACHE.popitem(last=False)
            gc.collect()
        MODEL_CACHE[key] = _load(card, torch_device)
    if MODEL_CACHE[key].card != card:
        # A copy shares the network, and leaves its card to a job that still uses it.
        MODEL_CACHE[key] = copy.copy(MODEL_CACHE[key])
        MODEL_CACHE[key].card = card
    MODEL_CACHE.move_to_end(key)
    return MODEL_CACHE[key]


def _weights_of(card: ModelCard) -> ModelCard:
    """Without what only says how the model is asked, so that a new prompt loads nothing."""
    return replace(card, prompt=None, labels=(), writes=False)


def is_loaded(card: ModelCard) -> bool:
    """Whether `load_model` would find its weights in the cache."""
    return any(weights == _weights_of(card) for weights, _ in list(MODEL_CACHE))


def unload_models() -> None:
    """Empty the cache, before work that needs the memory."""
    MODEL_CACHE.clear()
    gc.collect()


def _load(card: ModelCard, device: torch.device) -> Model:
    source = pretrained_arguments(card.name, card.revision, card.folder)
    with explain_loading_errors(card.name, card.folder, device):
        tokenizer = load_tokenizer(card.name, source, card.is_lstm_or_cnn)
        network, missing = _network_of(card, source)
        network.to(device)
    if missing:
        raise GazelensError(
            f"The files of {card.name} lack weights such as {missing[0]}, which would be random. "
            "Choose a model that was fine-tuned and saved with its head."
        )
    return ready_model(card, network, tokenizer)


def ready_model(card: ModelCard, network: Any, tokenizer: Any) -> Model:
    """Wrap a network, and find out on two short texts whether padding and the shortcut suit it."""
    model = Model(card, network, tokenizer)
    if card.task == "seq2seq":
        return model
    short, long = _sample_window(model, repeats=1), _sample_window(model, repeats=2)
    model.check_padding(short, long)
    model.check_shortcut([replace(long, output_position=2), long, short])
    if card.task == "causal":
        _require_causal(model, long)
    return model


def _sample_window(model: Model, repeats: int) -> Window:
    item = Item("", Text.split("", "we read a text " * repeats), "who")
    window = encode(model.tokenizer, item, with_question=model.card.task == "span")
    return replace(window, candidate_ids=(0,))


def _require_causal(model: Model, window: Window) -> None:
    """An encoder saved with a causal head sees the token that it is to predict."""
    window, positions = replace(window, output_position=1), np.arange(len(window))
    with_future, without_future = window.take(positions < 5), window.take(positions < 2)
    if not np.allclose(model.logits([with_future]), model.logits([without_future]), atol=1e-3):
        raise GazelensError(
            f"{model.card.name} is saved as a causal language model, but looks ahead in the text. "
            "Choose another model."
        )


def load_tokenizer(name: str, source: dict[str, Any], from_json: bool = False) -> Any:
    """A tokenizer that reports character offsets, from the arguments of `from_pretrained`.

    With `from_json`, it is built from tokenizer.json alone, for a folder whose config.json
    Transformers does not know.
    """
    loader: Any = transformers.PreTrainedTokenizerFast if from_json else transformers.AutoTokenizer
    tokenizer = loader.from_pretrained(**source)
    # Without its files, transformers makes a tokenizer that knows only the special tokens.
    if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise GazelensError(
            f"{name} has no tokenizer that reports character offsets, which Gazelens needs "
            "to align tokens with words. Save its tokenizer.json beside the model."
        )
    return tokenizer


def _network_of(card: ModelCard, source: dict[str, Any]) -> tuple[Any, list[str]]:
    """The network, and the names of the weights that its files lack."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(card.random_weights or 0)
        if card.is_lstm_or_cnn and card.folder:
            return load_network(card.folder, with_weights=card.random_weights is None), []
        if card.random_weights is None:
            return load_transformer(card.task, source)
        config = transformers.AutoConfig.from_pretrained(**source)
        loader = getattr(transformers, _AUTO_CLASSES[card.task])
        return _with_fused_attention(
            loader.from_config(config, trust_remote_code=False, **_LOADING_OPTIONS)
        ), []


def load_transformer(
    task: TaskName | None, source: dict[str, Any], **options: Any
) -> tuple[Any, list[str]]:
    """A network with the task's head (or none), and the names of the weights that its files lack.

    `source` and `options` are arguments of `from_pretrained`.
    """
    source = dict(source)
    loader = getattr(transformers, _AUTO_CLASSES[task] if task else "AutoModel")
    network, report = loader.from_pretrained(
        source.pop("pretrained_model_name_or_path"),
        output_loading_info=True,
        weights_only=True,
        **_LOADING_OPTIONS,
        **source,
        **options,
    )
    return _with_fused_attention(network), sorted(report["missing_keys"])


def _with_fused_attention(network: Any) -> Any:
    if network._supports_sdpa:
        network.set_attn_implementation("sdpa")
    return network


@contextmanager
def explain_loading_errors(name: str, folder: Path | None, device: torch.device) -> Iterator[None]:
    """Silence Transformers while a model loads, and turn its errors into ones with advice."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except GazelensError:
        raise
    except Exception as error:  # transformers raises anything from OSError to KeyError
        raise _loading_error(error, name, folder, device) from error


def _loading_error(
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


def provenance(model: Model) -> Provenance:
    """What, beside the options, it takes to get the same numbers again."""
    libraries = ("gazelens", "torch", "transformers", "tokenizers", "numpy")
    return {
        **_setup(model),
        "revision": model.card.revision,
        "task": model.card.task,
        "architecture": architecture_name(model.network),
        "input_limit": model.limit,
        "device": str(model.device),
        "dtype": str(model.network.dtype).removeprefix("torch."),
        "versions": {name: version(name) for name in libraries},
    }


def _setup(model: Model) -> ModelSetup:
    card = model.card
    setup: ModelSetup = {}
    if card.random_weights is not None:
        setup["random_weights"] = card.random_weights
    if card.training:
        family, seed = card.training
        setup["training"] = {"family": family, "seed": seed}
    if card.prompt is not None:
        setup["prompt"] = card.prompt
    if card.prompt and card.labels:
        setup["answers"] = list(card.labels)
    if card.prompt and (frame := chat_frame(model)):
        setup["chat_frame"] = "{prompt}".join(frame)
    return setup
