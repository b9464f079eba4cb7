"""A tiny model of every kind, with seeded random weights."""

import torch
import transformers
from tokenizers import ByteLevelBPETokenizer

from gazelens.attribution.models.fit import with_prompt
from gazelens.attribution.models.hub import describe_model
from gazelens.training.new_models import new_network, save_model
from gazelens.training.recipes import Recipe
from gazelens.training.vectors import WordVectors
from tests import made_up

CHAT = "{% for m in messages %}<|user|>{{ m.content }}<|end|>\n{% endfor %}<|bot|>\n"
NETWORKS = [
    f"{task} {encoder}{attention}"
    for task in ("classification", "span", "choice")
    for encoder in ("lstm", "cnn")
    for attention in ("", "-attention")
]
HEADS = {
    "classification": "ForSequenceClassification",
    "span": "ForQuestionAnswering",
    "choice": "ForMultipleChoice",
    "masked": "ForMaskedLM",
}
PROMPTS = {
    "causal": (None, []),
    "prompted": ("Review: {text} Mood:", ["POSITIVE", "NEGATIVE"]),
    "prompted open": ("{text} It is", []),
    "chat choice": ("{text}\n{question}\n{choices}", []),
}
KINDS = [*HEADS, *PROMPTS, *NETWORKS]


def items_for(kind):
    if "choice" in kind:
        return made_up.quiz().items
    return made_up.story().items if "span" in kind else made_up.reviews().items[:4]


def save_causal(folder, chat=False, limit=160):
    pieces = ByteLevelBPETokenizer()
    texts = [made_up.STORY, *(text for text, _ in made_up.REVIEWS), " POSITIVE NEGATIVE" * 3]
    pieces.train_from_iterator(texts, 400, show_progress=False)
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces._tokenizer, eos_token="<|end|>", model_max_length=limit
    )
    words.add_special_tokens({"additional_special_tokens": ["<|user|>", "<|bot|>"]})
    words.chat_template = CHAT if chat else None
    sizes = {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3}
    config = transformers.GPT2Config(vocab_size=len(words), n_positions=limit, **sizes)
    torch.manual_seed(0)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def save_lstm_or_cnn(folder, task, architecture):
    backend = made_up.tokenizer(128).backend_tokenizer
    words = transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]"
    )
    torch.manual_seed(0)
    vectors = WordVectors(words, torch.randn(len(words), 12))
    recipe, labels = Recipe(0, 1, 1, hidden_size=8, dropout=0.5), ["NEGATIVE", "POSITIVE"]
    model = new_network(task, labels, architecture, recipe, vectors, torch.device("cpu"))
    save_model(model, folder, {"family": architecture, "seed": 0})
    return str(folder)


def make(kind, folder):
    """The model's card."""
    if kind in PROMPTS:
        return with_prompt(describe_model(save_causal(folder, "chat" in kind)), *PROMPTS[kind])
    if kind in HEADS:
        return describe_model(made_up.save_model(folder, HEADS[kind]))
    return describe_model(save_lstm_or_cnn(folder, *kind.split()))
