"""Eyettention's sizes and training settings under each preset."""

from dataclasses import dataclass

from gazelens.training.recipes import Preset, Recipe


@dataclass(frozen=True)
class Sizes:
    """The shape of the network. These names are stored in a model's config.json."""

    word_layers: int  # bidirectional LSTMs over the words
    word_size: int  # of each direction
    fixation_layers: int  # LSTMs over the fixations
    fixation_size: int
    head: tuple[int, ...]  # the sizes of the dense layers before the output
    longest_jump: int  # in words; longer ones share a class for each direction
    input_dropout: float = 0.4
    dropout: float = 0.2


PRESET_TITLES = {
    "quick": "Quick: a small model, minutes on a CPU",
    "paper": "Paper: Eyettention's sizes, for a GPU",
}
SIZES: dict[Preset, Sizes] = {
    "quick": Sizes(
        word_layers=1,
        word_size=48,
        fixation_layers=1,
        fixation_size=96,
        head=(192, 96),
        longest_jump=24,
        dropout=0.1,
    ),
    "paper": Sizes(
        word_layers=8,
        word_size=64,
        fixation_layers=8,
        fixation_size=128,
        head=(512, 256, 256, 256),
        longest_jump=64,
    ),
}
# `batch` and `max_examples` count scanpaths here.
RECIPES: dict[Preset, Recipe] = {
    "quick": Recipe(4e-3, batch=56, epochs=12, patience=4, max_examples=10_000),
    "paper": Recipe(1e-3, batch=256, epochs=200, patience=20),
}
