"""The sizes and training settings of guided models under each preset."""

from dataclasses import dataclass
from typing import Literal

from gazelens.training.recipes import Preset, Recipe

Architecture = Literal["bilstm", "transformer"]
Guidance = Literal["none", "frequency", "gaze"]

ARCHITECTURE_TITLES = {"bilstm": "Word-and-character biLSTM", "transformer": "Transformer"}
GUIDANCE_TITLES: dict[Guidance, str] = {
    "none": "No guidance",
    "frequency": "Guided by frequency",
    "gaze": "Guided by gaze",
}
# Whose attention is guided. In a Transformer's last layer, only that of [CLS] reaches the answer.
GUIDED_QUERIES: dict[Architecture, Literal["all", "decision"]] = {
    "bilstm": "all",
    "transformer": "decision",
}


@dataclass(frozen=True)
class Sizes:
    """The biLSTM's sizes, besides its recipe's `hidden_size` in each direction."""

    letter_size: int
    state_size: int
    attention_size: int
    tunes_words: bool  # whether the word vectors learn too


SIZES: dict[Preset, Sizes] = {
    "quick": Sizes(16, 64, 32, tunes_words=False),
    "paper": Sizes(100, 200, 100, tunes_words=True),
}
RECIPES: dict[tuple[Preset, Architecture], Recipe] = {
    ("quick", "bilstm"): Recipe(4e-3, 32, 4, 48, 0.3, checks=2, patience=4, max_examples=10_000),
    ("quick", "transformer"): Recipe(
        3e-4, 16, 1, checks=2, max_examples=2000, max_held_out=250, frozen_layers=4
    ),
    ("paper", "bilstm"): Recipe(1e-3, 32, 30, 300, 0.5, patience=7),
    ("paper", "transformer"): Recipe(2e-5, 32, 4, checks=2),
}
