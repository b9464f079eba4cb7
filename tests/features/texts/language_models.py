"""Tiny language models with seeded random weights."""

from tests import made_up


def save_causal(folder, limit=128):
    sizes = {"n_embd": 32, "n_layer": 2, "n_head": 2, "n_positions": limit}
    sizes |= {"initializer_range": 0.25, "bos_token_id": 2, "eos_token_id": 3}
    return made_up.save_model(folder, "LMHeadModel", limit, family="GPT2", **sizes)


def save_masked(folder, limit=128):
    return made_up.save_model(folder, "ForMaskedLM", limit)
