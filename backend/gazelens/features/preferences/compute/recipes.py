"""What each preset trains, and for how long."""

from dataclasses import dataclass

from gazelens.training.recipes import Preset, Recipe

JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FOLDS = 2  # a scorer learns from one half of the texts and ranks the other
SYNTHETIC_READERS = 7
PREFIX_WORDS = 3


@dataclass(frozen=True)
class Scoring:
    encoder: str
    schedule: Recipe  # a batch is of texts, each with all of its scanpaths
    size: int | None  # if given, the encoder stays fixed, and its states are projected to this


@dataclass(frozen=True)
class Tuning:
    base: str
    fine_tuning: Recipe
    fine_tuning_texts: int | None
    dpo: Recipe
    beta: float
    rejected: int  # for each chosen text
    max_texts: int | None
    max_pairs: int | None  # to learn from
    max_tokens: int  # of a text
    top_layers: int | None  # if given, only these learn, and under DPO only their attention
    mirrored: bool  # whether each pair is also learned the other way round, under the other tag
    prefixes: int  # to continue, where the model's own texts are ranked
    samples: int  # for each of them
    prompts: int
    new_tokens: int
    beams: int


SCORING: dict[Preset, Scoring] = {
    "quick": Scoring("distilbert/distilbert-base-uncased", Recipe(3e-3, 16, 6), 64),
    "paper": Scoring("google-bert/bert-base-cased", Recipe(1e-5, 5, 20), None),
}
TUNING: dict[Preset, Tuning] = {
    "quick": Tuning(
        base="distilbert/distilgpt2",
        fine_tuning=Recipe(5e-4, 8, 1),
        fine_tuning_texts=600,
        dpo=Recipe(2e-3, 4, 1),
        beta=0.05,
        rejected=1,
        max_texts=1000,
        max_pairs=384,
        max_tokens=40,
        top_layers=1,
        mirrored=True,
        prefixes=250,
        samples=4,
        prompts=200,
        new_tokens=16,
        beams=1,
    ),
    "paper": Tuning(
        base="openai-community/gpt2",
        fine_tuning=Recipe(5e-5, 2, 5),
        fine_tuning_texts=None,
        dpo=Recipe(5e-7, 2, 10, patience=10),
        beta=0.5,
        rejected=10,
        max_texts=None,
        max_pairs=None,
        max_tokens=100,
        top_layers=None,
        mirrored=False,
        prefixes=2500,
        samples=4,
        prompts=500,
        new_tokens=50,
        beams=4,
    ),
}
