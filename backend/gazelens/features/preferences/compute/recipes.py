"""What each preset trains, and for how long. `paper` follows Kiegeland et al. (2024).

The fields of `Scoring` and `Tuning` are stored in results and in models' notes, and their `repr`
enters the digest of a job's plan. So the classes' names, their fields and their order must stay.
"""

from dataclasses import dataclass

from gazelens.training.recipes import Preset, Recipe

JUDGE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
FOLDS = 2  # a scorer learns from one half of the texts and ranks the other
SYNTHETIC_READERS = 7  # scanpaths that are simulated for each text
PREFIX_WORDS = 3  # of a text, which a prompt gives the language model to continue


@dataclass(frozen=True)
class Scoring:
    """How the criteria that learn (BERT and PLM-AS) are trained."""

    encoder: str  # the pretrained model
    schedule: Recipe  # a batch is of texts, each with all of its scanpaths
    size: int | None  # if given, the encoder is frozen, and its states are projected to this size


@dataclass(frozen=True)
class Tuning:
    """How the language model is tuned and evaluated. A limit of None is no limit."""

    base: str  # the pretrained model
    fine_tuning: Recipe
    fine_tuning_texts: int | None  # at most
    dpo: Recipe
    beta: float  # how closely DPO keeps to the fine-tuned model
    rejected: int  # texts for each chosen one
    max_texts: int | None  # of the corpus, to rank
    max_pairs: int | None  # to train on
    max_tokens: int  # of a text
    top_layers: int | None  # if given, only these learn, and under DPO only their attention
    mirrored: bool  # whether each pair is also learned the other way round, under the other tag
    prefixes: int  # to continue, where generated texts are ranked
    samples: int  # generated texts for each of those prefixes
    prompts: int  # to evaluate on
    new_tokens: int  # of a continuation, at most
    beams: int


SCORING: dict[Preset, Scoring] = {
    "quick": Scoring(
        "distilbert/distilbert-base-uncased", Recipe(3e-3, batch=16, epochs=6), size=64
    ),
    "paper": Scoring("google-bert/bert-base-cased", Recipe(1e-5, batch=5, epochs=20), size=None),
}
TUNING: dict[Preset, Tuning] = {
    "quick": Tuning(
        base="distilbert/distilgpt2",
        fine_tuning=Recipe(5e-4, batch=8, epochs=1),
        fine_tuning_texts=600,
        dpo=Recipe(2e-3, batch=4, epochs=1),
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
        fine_tuning=Recipe(5e-5, batch=2, epochs=5),
        fine_tuning_texts=None,
        dpo=Recipe(5e-7, batch=2, epochs=10, patience=10),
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
