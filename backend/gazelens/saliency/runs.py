"""Runs as the views see them: named so that they can be told apart, with their predictions."""

import json
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gazelens.attribution.generation.options import DecodingOptions
from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.hub import IN_MEMORY, short_name
from gazelens.attribution.options import MethodOptions
from gazelens.attribution.scores import Explanation, Prediction, misses_change
from gazelens.store.imports.imported_maps import IMPORTED
from gazelens.store.runs.scores import has_answers
from gazelens.store.schema import RunRow
from gazelens.tables import Json
from gazelens.wording import count

OUTCOMES = ("right", "wrong", "neither", "left_out")
_LIKELY_ANSWERS = 0.05
_WRITING = ("decoding", "language", *DecodingOptions.model_fields)
_QUOTED = 24  # characters of a prompt in a title


@dataclass(frozen=True, eq=False)
class Run:
    row: RunRow
    options: MethodOptions
    title: str

    @property
    def id(self) -> str:
        return self.row.id

    @property
    def is_span(self) -> bool:
        return bool(self.row.provenance["task"] == "span")

    @property
    def random_weights(self) -> int | None:
        """The seed of a control's weights."""
        return self.row.provenance.get("random_weights")

    @property
    def is_control(self) -> bool:
        return self.random_weights is not None

    @property
    def is_imported(self) -> bool:
        return self.row.method == IMPORTED

    @property
    def has_model(self) -> bool:
        """One that a worker could load again."""
        return not self.is_imported and not self.row.model.startswith(IN_MEMORY)

    @property
    def signed(self) -> bool:
        return bool(self.row.provenance.get("signed", self.options.signed))

    @property
    def is_surprisal(self) -> bool:
        return self.row.method == "surprisal"

    @property
    def has_answers(self) -> bool:
        return has_answers(self.row.provenance)

    @property
    def decoding(self) -> str | None:
        """free or forced, for a model that writes."""
        return self.row.provenance.get("decoding")

    @property
    def sizes(self) -> dict[str, int]:
        """How many layers and heads it stores apart; 0 if it does not."""
        return {name: self.row.provenance.get(f"{name}s", 0) for name in ("layer", "head")}

    @property
    def family(self) -> str | None:
        """What the models that were trained alike, but for their seeds, are called."""
        return (self.row.provenance.get("training") or {}).get("family")

    def title_with(self, details: Sequence[str]) -> str:
        method, separator, model = self.title.partition(" · ")
        return ", ".join([method, *details]) + separator + model

    def setting(self) -> str:
        """Equal for runs that ask the same of their models, whatever their seeds."""
        asked = [self.row.provenance.get(name) for name in ("prompt", "answers", *_WRITING)]
        meanings = self.row.label_map if self.options.target == "gold" else None
        options = self.options.model_dump(mode="json", exclude={"seed"})
        return json.dumps([options, asked, meanings], sort_keys=True)


def twin_of(run: Run, runs: Sequence[Run]) -> Run | None:
    """A run's newest control with random weights, or the run that a control stands for."""
    twins = [
        other
        for other in runs
        if other.row.model == run.row.model or (run.family and other.family == run.family)
        if other.is_control != run.is_control and other.setting() == run.setting()
    ]
    return max(
        reversed(twins),
        key=lambda twin: (twin.row.model == run.row.model, twin.options.seed == run.options.seed),
        default=None,
    )


def method_title(row: RunRow, options: MethodOptions, seeds: bool = True) -> str:
    """The method, the options that are not its defaults, the prompt, and random weights."""
    if row.method == IMPORTED:
        return f"{row.model.replace('·', ' ')} (imported)"
    usual, made = MethodOptions(method=options.method, variant=options.variant), row.provenance
    # Where every layer is stored, the layer is a choice of the view, which then names it.
    unnamed = ["layer"] * ("layers" in made) + ["seed"] * (not seeds)
    details = ["thesis variant"] if options.variant == "thesis" else []
    details += [
        f"{name} {' − '.join(value) if isinstance(value, list) else value}"
        for name, value in options
        if value != getattr(usual, name) and name not in unnamed
    ]
    if decoding := made.get("decoding"):
        details += [decoding] + [
            f"{name} {made[name]}"
            for name, value in DecodingOptions()
            if made.get(name, value) != value
        ]
    if (prompt := made.get("prompt")) and not made.get("usual_prompt"):
        details.append(f"prompt “{_shortened(prompt)}”")
    if answers := made.get("answers"):
        details.append(f"answers {_shortened('/'.join(answers))}")
    if (seed := made.get("random_weights")) is not None:
        details.append(f"random weights (seed {seed})" if seed and seeds else "random weights")
    crosses = row.method == "attention" and made["task"] == "seq2seq"
    return ", ".join(["Cross-attention" if crosses else METHODS[row.method].title, *details])


def _shortened(text: str) -> str:
    line = " ".join(text.replace("·", " ").split())  # in a title, the dot comes before the model
    return line if len(line) <= _QUOTED else f"{line[: _QUOTED - 1].rstrip()}…"


def name_runs(rows: Sequence[RunRow]) -> list[Run]:
    """A title also gives the model, if there are several."""
    runs: list[Run] = []
    one_model = len({row.model for row in rows if row.method != IMPORTED}) == 1
    for row in rows:
        options = MethodOptions(**row.options)
        title = method_title(row, options)
        if not one_model and row.method != IMPORTED:
            title = f"{title} · {short_name(row.model)}"
        if any(run.title == title for run in runs):
            title = f"{title} · run {row.id[:6]}"
        runs.append(Run(row, options, title))
    return runs


def is_incomplete(explanation: Explanation) -> bool:
    return misses_change(explanation.diagnostics)


def outcome_of(prediction: Prediction | None) -> str | None:
    if prediction is None:
        return None
    if prediction.left_out:
        return "left_out"
    return {True: "right", False: "wrong", None: "neither"}[prediction.correct]


def prediction_row(key: str, explanation: Explanation) -> Json:
    prediction = explanation.prediction
    share = prediction and prediction.answers_share
    return {
        "item_id": key,
        "prediction": prediction and prediction.answer,
        "label": prediction and prediction.label,
        "probability": prediction and prediction.probability,
        "correct": prediction and prediction.correct,
        "gold_probability": prediction and prediction.gold_probability,
        "left_out_because": prediction and prediction.left_out,
        "windows": explanation.windows,
        "no_scores_because": explanation.reason,
        **explanation.diagnostics,
        **({} if share is None else {"answers_share": share}),
    }


def unlikely_answers_warning(predictions: Sequence[Json]) -> list[str]:
    shares = [row["answers_share"] for row in predictions if "answers_share" in row]
    if not shares or (usual := statistics.median(shares)) >= _LIKELY_ANSWERS:
        return []
    return [
        f"The model usually gives all the answers together only {usual:.2%} of its probability, "
        "so it would say something else. Check their case, or end the prompt where an answer fits."
    ]


def lost_warning(outputs: Sequence[Json]) -> list[str]:
    """From the diagnostics of each output of a run."""
    stopped = [about["lost_words"] for about in outputs if about.get("lost_words")]
    lost = [about for about in outputs if about.get("lost")]
    older = sum("lost_words" not in about for about in lost)
    warnings = []
    if stopped:
        warnings.append(
            f"In {len(stopped):,} of {count(len(outputs), 'written text')}, the model loses its "
            "thread and finds the words about as unlikely as random ones (t5-small does after 114 "
            f"tokens). The {count(sum(stopped), 'word')} from there on are left out."
        )
    if older:
        warnings.append(
            f"{older:,} of {count(len(outputs), 'written text')} are left out, since the model "
            "loses its thread somewhere in them. Run it again to keep their beginnings."
        )
    if never := len(lost) - older:
        warnings.append(
            f"The model finds {never:,} of {count(len(outputs), 'written text')} about as unlikely "
            "as random words. Their maps show how it reads a text that it cannot write itself, "
            "perhaps one in another language."
        )
    return warnings


def run_summary(explanations: Iterable[Explanation]) -> Json:
    summary = dict.fromkeys(("items", *OUTCOMES, "without_scores", "windowed", "incomplete"), 0)
    for explanation in explanations:
        summary["items"] += 1
        summary[outcome_of(explanation.prediction) or "neither"] += 1
        summary["without_scores"] += explanation.reason is not None
        summary["windowed"] += explanation.windows > 1
        summary["incomplete"] += is_incomplete(explanation)
    judged = summary["right"] + summary["wrong"]
    return {**summary, "accuracy": summary["right"] / judged if judged else None}
