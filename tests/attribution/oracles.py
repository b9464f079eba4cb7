"""Captum on one text at a time, with plain Transformers and none of our alignment."""

from functools import lru_cache

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import (
    FeatureAblation,
    InputXGradient,
    IntegratedGradients,
    Lime,
    Saliency,
    ShapleyValues,
)
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)


@lru_cache(maxsize=4)
def _loaded(name, has_question):
    loader = AutoModelForQuestionAnswering if has_question else AutoModelForSequenceClassification
    network = loader.from_pretrained(name, attn_implementation="eager")
    return network.eval().requires_grad_(False), AutoTokenizer.from_pretrained(name)


class Oracle:
    """Scores for the words of one item's text. `pick` takes the model's output to the target."""

    def __init__(self, name, item, pick=None):
        self.has_question = item.question is not None
        self.network, self.tokenizer = _loaded(name, self.has_question)
        parts = [item.question.split(), item.text.words] if self.has_question else [item.text.words]
        encoding = self.tokenizer(*parts, is_split_into_words=True, return_tensors="pt")
        self.ids = encoding["input_ids"]
        has_token_types = self.network.config.model_type == "bert"
        self.other_inputs = (
            {"token_type_ids": encoding["token_type_ids"]} if has_token_types else {}
        )
        self.question_words = len(parts[0]) if self.has_question else 0
        # Words are numbered through the question and the text; special tokens get -1.
        sequences_and_words = zip(encoding.sequence_ids(), encoding.word_ids(), strict=True)
        self.word = np.array(
            [
                -1 if part is None else word + self.question_words * part
                for part, word in sequences_and_words
            ]
        )
        self.words = self.word.max() + 1
        with torch.no_grad():
            self.output = self.network(self.ids, **self.other_inputs, output_attentions=True)
            self.embeddings = self.network.get_input_embeddings()(self.ids)
        self.pick = pick or self._predicted()

    def best_span(self):
        inside = np.flatnonzero(self.word >= self.question_words).tolist()
        start, end = self.output.start_logits[0].tolist(), self.output.end_logits[0].tolist()
        return max(
            ((a, b) for a in inside for b in inside if a <= b),
            key=lambda s: start[s[0]] + end[s[1]],
        )

    def _predicted(self):
        if self.has_question:
            first, last = self.best_span()
            return lambda output: output.start_logits[:, first] + output.end_logits[:, last]
        label = int(self.output.logits.argmax())
        return lambda output: output.logits[:, label]

    def _run(self, rows, **inputs):
        other_inputs = {name: value.expand(rows, -1) for name, value in self.other_inputs.items()}
        return self.pick(self.network(**inputs, **other_inputs))

    def from_embeddings(self, embeddings):
        return self._run(len(embeddings), inputs_embeds=embeddings)

    def from_ids(self, ids):
        return self._run(len(ids), input_ids=ids)

    def by_word(self, scores):
        scores = scores.detach().numpy()
        return np.array(
            [scores[self.word == word].sum() for word in range(self.question_words, self.words)]
        )

    def _words_replaced_by(self, token_id):
        return torch.where(torch.tensor(self.word >= 0), token_id, self.ids)

    def gradient(self):
        inputs = self.embeddings.clone().requires_grad_()
        return self.by_word(
            Saliency(self.from_embeddings).attribute(inputs, abs=False)[0].norm(dim=-1)
        )

    def gradient_times_input(self):
        inputs = self.embeddings.clone().requires_grad_()
        return self.by_word(InputXGradient(self.from_embeddings).attribute(inputs)[0].sum(dim=-1))

    def smoothgrad(self, noises, level):
        """On the given standard normal noise, which Captum's own tunnel does not take."""
        spread = level * (self.embeddings.max() - self.embeddings.min())
        inputs = (self.embeddings + spread * torch.tensor(np.array(noises))).requires_grad_()
        vectors = Saliency(self.from_embeddings).attribute(inputs, abs=False)
        return self.by_word(vectors.mean(dim=0).norm(dim=-1))

    def shapley(self):
        """Exact, over every order of the words."""
        scores = ShapleyValues(self.from_ids).attribute(
            self.ids,
            baselines=self._words_replaced_by(self.tokenizer.mask_token_id),
            feature_mask=torch.tensor(np.maximum(self.word, 0))[None],
            perturbations_per_eval=8,
        )[0]
        return np.array(
            [float(scores[self.word == n][0]) for n in range(self.question_words, self.words)]
        )

    def rollout(self, layers, queries):
        product = identity = torch.eye(len(self.word))
        for weights in self.output.attentions[:layers]:
            product = (0.5 * weights[0].mean(dim=0) + 0.5 * identity) @ product
        return self.by_word(product[queries].mean(dim=0))

    def integrated(self, baseline, steps, times_input, reduction):
        if baseline == "zero":
            start = self.embeddings * torch.tensor(self.word < 0)[:, None]
        else:
            token = getattr(self.tokenizer, f"{baseline.replace('unknown', 'unk')}_token_id")
            start = self.network.get_input_embeddings()(self._words_replaced_by(token)).detach()
        method = IntegratedGradients(self.from_embeddings, multiply_by_inputs=times_input)
        vectors, delta = method.attribute(
            self.embeddings, start, n_steps=steps, return_convergence_delta=True
        )
        scores = vectors[0].sum(dim=-1) if reduction == "sum" else vectors[0].norm(dim=-1)
        return self.by_word(scores), float(delta)

    def occlusion(self):
        scores = FeatureAblation(self.from_ids).attribute(
            self.ids,
            baselines=self._words_replaced_by(self.tokenizer.mask_token_id),
            feature_mask=torch.tensor(self.word + 1)[None],
            perturbations_per_eval=16,
        )[0]
        return np.array(
            [float(scores[self.word == word][0]) for word in range(self.question_words, self.words)]
        )

    def lime(self, patterns):
        """On the given perturbations, with the kernel of LIME's own text explainer."""
        rows = iter(torch.tensor(patterns).float())

        def similarity(original, perturbed, present, **_):
            cosine = torch.nn.functional.cosine_similarity(present, torch.ones_like(present))
            return float(torch.exp(-((100 * (1 - cosine)) ** 2) / 25**2).sqrt())

        method = Lime(
            self.from_ids,
            interpretable_model=SkLearnRidge(alpha=1.0),
            similarity_func=similarity,
            perturb_func=lambda *_, **__: next(rows)[None],
        )
        scores = method.attribute(
            self.ids,
            baselines=self._words_replaced_by(self.tokenizer.mask_token_id),
            feature_mask=torch.tensor(np.maximum(self.word, 0))[None],
            n_samples=len(patterns),
            perturbations_per_eval=10,
            return_input_shape=False,
        )
        return scores[0, self.question_words :].numpy()

    def attention(self, layer, queries):
        return self.by_word(self.output.attentions[layer][0].mean(dim=0)[queries].mean(dim=0))
