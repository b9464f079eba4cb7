"""Corpora in which the answer is known, and models small enough to learn it in a second."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from gazelens.importing.dataset import Dataset
from gazelens.text.words import Item, Text
from tests import made_up

FILLERS = ["the", "film", "and", "is", "she", "did"]
CUES = {"positive": "light", "negative": "row"}
OPPOSITE = {"positive": "negative", "negative": "positive"}


def _fillers(rng, size):
    return rng.choice(FILLERS, size).tolist()


def plain_reviews(size=60):
    """The text tells its polarity. Negative ones take longer, and bo gets every fourth wrong."""
    rng, items, trials = np.random.default_rng(0), [], []
    for n in range(size):
        label = list(CUES)[n % 2]
        words = rng.permutation([*_fillers(rng, 4), CUES[label], CUES[label]])
        text = Text.split(f"t{n}", " ".join(words))
        items.append(Item(text.key, text, labels=(label,), variables={"sarcasm": n % 6 == 1}))
        path = [0, 1, 1, 3, 1, 5] if label == "negative" else [0, 2, 4]
        durations = [300 if label == "negative" else 200] * len(path)
        for reader, response in (("ana", label), ("bo", OPPOSITE[label] if n % 4 == 0 else label)):
            trials.append(made_up.read(items[-1], reader, path, durations, response=response))
    return Dataset(items, trials)


def two_faced_reviews(size=300):
    """Every text has both cues. Only the order of the fixations tells which one is meant."""
    rng, items, trials = np.random.default_rng(1), [], []
    for n in range(size):
        label = list(CUES)[n % 2]
        words = rng.permutation([*_fillers(rng, 5), *CUES.values()]).tolist()
        text = Text.split(f"t{n}", " ".join(words))
        items.append(Item(text.key, text, labels=(label,)))
        path = [words.index(CUES[OPPOSITE[label]]), words.index(CUES[label])]
        trials += [made_up.read(items[-1], reader, path) for reader in ("ana", "bo")]
    return Dataset(items, trials)


def openings():
    rng = np.random.default_rng(2)
    texts = [Text.split(f"o{n}", " ".join(_fillers(rng, 8))) for n in range(120)]
    splits = ["train", "dev", "test"] * 40
    return Dataset(
        [
            Item(text.key, text, variables={"split": split})
            for text, split in zip(texts, splits, strict=True)
        ]
    )


def save_language_model(folder):
    tokens = ["<end>", "<unk>", "[positive]", "[negative]", *FILLERS, *CUES.values()]
    tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<end>", unk_token="<unk>"
    ).save_pretrained(folder)
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": 128, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = transformers.GPT2Config(
        vocab_size=len(tokens), bos_token_id=0, eos_token_id=0, **sizes
    )
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


def save_encoder_that_knows_the_cues(folder):
    """It stands in for a pretrained one, which the quick preset needs, since it freezes it.

    The cues stand out, wherever they are in a text. Which is positive, a scorer must still learn.
    """
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    made_up.save_model(folder, "Model", intermediate_size=32, **sizes)
    network = transformers.AutoModel.from_pretrained(folder)
    cues = made_up.tokenizer(128).convert_tokens_to_ids(list(CUES.values()))
    other_tokens = [token for token in range(network.config.vocab_size) if token not in cues]
    with torch.no_grad():
        network.embeddings.position_embeddings.weight.zero_()
        network.embeddings.word_embeddings.weight[other_tokens] *= 0.1
    network.save_pretrained(folder)
    return str(folder)


def _mixed_review(rng, label):
    """It has its label's cue more often than the other, which it may lack."""
    fewer, more = sorted(rng.choice(6, 2, replace=False))
    cues = [CUES[label]] * more + [CUES[OPPOSITE[label]]] * fewer
    return " ".join(rng.permutation([*_fillers(rng, rng.integers(2, 12)), *cues]))


def save_judge(folder):
    """It has learned which cue a text has more of."""
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    made_up.save_model(folder, "ForSequenceClassification", intermediate_size=16, **sizes)
    network = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    rng, optimizer = np.random.default_rng(3), torch.optim.Adam(network.parameters(), 3e-3)
    tokenizer = made_up.tokenizer(128)
    for _ in range(150):
        texts = [_mixed_review(rng, label) for label in ["negative", "positive"] * 8]
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        optimizer.zero_grad()
        network(**batch, labels=torch.tensor([0, 1] * 8)).loss.backward()
        optimizer.step()
    network.save_pretrained(folder)
    return str(folder)
