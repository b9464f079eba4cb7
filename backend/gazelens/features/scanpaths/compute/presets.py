"""Eyettention's sizes and training settings under each preset."""

from dataclasses import dataclass

from gazelens.training.recipes import Preset, Recipe


@dataclass(frozen=True)
class Sizes:
    """These names are stored in a model's config.json."""

    word_layers: int
    word_size: int  # of each direction
    fixation_layers: int
    fixation_size: int
    head: tuple[int, ...]
    longest_jump: int  # in words; longer ones share a class for each direction
    input_dropout: float = 0.4
    dropout: float = 0.2


PRESET_TITLES = {
    "quick": "Quick: a small model, minutes on a CPU",
    "paper": "Paper: Eyettention's sizes, for a GPU",
}
SIZES: dict[Preset, Sizes] = {
    "quick": Sizes(1, 48, 1, 96, (192, 96), 24, dropout=0.1),
    "paper": Sizes(8, 64, 8, 128, (512, 256, 256, 256), 64),
}
# A batch counts scanpaths here.
RECIPES: dict[Preset, Recipe] = {
    "quick": Recipe(4e-3, 56, 12, patience=4, max_examples=10_000),
    "paper": Recipe(1e-3, 256, 200, patience=20),
}
