"""How each architecture is trained for each task, under each preset."""

from dataclasses import dataclass, replace
from typing import Literal

LearnedTask = Literal["classification", "span", "choice"]
Architecture = Literal["lstm", "lstm-attention", "cnn", "cnn-attention", "transformer"]
Preset = Literal["quick", "paper"]

TASK_TITLES = {
    "classification": "Classification",
    "span": "Span question answering",
    "choice": "Multiple-choice question answering",
}
ARCHITECTURE_TITLES = {
    "lstm": "LSTM",
    "lstm-attention": "LSTM with attention",
    "cnn": "CNN",
    "cnn-attention": "CNN with attention",
    "transformer": "Transformer",
}
PRESET_TITLES = {
    "quick": "Quick: small models, minutes on a CPU",
    "paper": "Paper: the published sizes, for a GPU",
}
BASE_MODELS = {
    "quick": "sentence-transformers/all-MiniLM-L6-v2",
    "paper": "google-bert/bert-base-cased",
}


@dataclass(frozen=True)
class Recipe:
    """The hyperparameters of a training.

    Its fields are stored in a model's note, and its `repr` enters the digest of a job's plan, so
    its names and their order must stay.
    """

    learning_rate: float  # at its peak
    batch: int  # items a step
    epochs: int  # at most
    hidden_size: int = 0
    dropout: float = 0.0
    blocks: int = 1  # of a QANet's model encoder
    checks: int = 1  # on the development set, in each epoch
    patience: int = 3  # checks without a better score, after which training stops
    max_examples: int | None = None
    max_held_out: int | None = None  # items of the development set; the test set has three times
    focus_words: int | None = None  # a training text is cut to its most relevant words
    frozen_layers: int | None = None  # of a Transformer, counted from its embeddings


# Ikhwantri (2024) gives the classifiers' sizes, Adam's rate, the batch and (for relations) the
# dropout. The rest is from the papers on BERT, BiDAF and QANet.
_PAPER: dict[tuple[LearnedTask, str], Recipe] = {
    ("classification", "lstm"): Recipe(1e-3, 32, 30, 512, 0.5, patience=5),
    ("classification", "cnn"): Recipe(1e-3, 32, 30, 192, 0.5, patience=5),
    ("classification", "transformer"): Recipe(2e-5, 32, 4, checks=2),
    ("span", "lstm"): Recipe(1e-3, 60, 12, 200, 0.2),
    ("span", "cnn"): Recipe(1e-3, 32, 30, 128, 0.1, blocks=7),
    ("span", "transformer"): Recipe(5e-5, 32, 3, checks=2),
    ("choice", "lstm"): Recipe(1e-3, 32, 20, 100, 0.1),
    ("choice", "cnn"): Recipe(1e-3, 32, 20, 100, 0.1),
    ("choice", "transformer"): Recipe(2e-5, 16, 4, checks=2),
}
_SMALL_SPAN_NETWORK = Recipe(
    3e-3, 32, 4, 64, 0.1, max_examples=12_000, max_held_out=300, focus_words=60
)
_SMALL_CHOICE_NETWORK = Recipe(3e-3, 16, 4, 32, 0.1, checks=2, max_examples=3000, max_held_out=300)
_SMALL_TRANSFORMER = Recipe(1e-4, 16, 1, checks=3, max_held_out=100, frozen_layers=2)
_QUICK: dict[tuple[LearnedTask, str], Recipe] = {
    ("classification", "lstm"): Recipe(2e-3, 32, 10, 96, 0.3, max_examples=10_000),
    ("classification", "cnn"): Recipe(1e-3, 32, 10, 32, 0.3, max_examples=10_000),
    ("classification", "transformer"): replace(
        _SMALL_TRANSFORMER, batch=32, epochs=3, checks=1, max_examples=6000, max_held_out=700
    ),
    ("span", "lstm"): _SMALL_SPAN_NETWORK,
    ("span", "cnn"): _SMALL_SPAN_NETWORK,
    ("span", "transformer"): replace(
        _SMALL_TRANSFORMER, learning_rate=3e-4, max_examples=5000, focus_words=75
    ),
    ("choice", "lstm"): _SMALL_CHOICE_NETWORK,
    ("choice", "cnn"): _SMALL_CHOICE_NETWORK,
    ("choice", "transformer"): replace(
        _SMALL_TRANSFORMER, batch=8, checks=2, max_examples=1200, focus_words=40
    ),
}


def encoder_of(architecture: Architecture) -> str:
    """The architecture without its attention: lstm, cnn or transformer."""
    return architecture.removesuffix("-attention")


def recipe_for(task: LearnedTask, architecture: Architecture, preset: Preset) -> Recipe:
    """The preset's recipe, which is the same with attention and without."""
    return (_QUICK if preset == "quick" else _PAPER)[task, encoder_of(architecture)]
