"""The work of guided attention: a model for each seed and guidance, each resumable at any step."""

import hashlib
import shutil
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from gazelens.arrays import Floats
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import ModelLocation, locate_model, revision_of
from gazelens.attribution.models.loading import explain_loading_errors, provenance, unload_models
from gazelens.attribution.models.model import Model, Progress
from gazelens.attribution.scores import Prediction
from gazelens.errors import GazelensError
from gazelens.features.guided.compute.alternation import Guide, GuidedTraining
from gazelens.features.guided.compute.bilstm import Vocabulary, new_bilstm
from gazelens.features.guided.compute.comparison import compare, macro_f1
from gazelens.features.guided.compute.gaze import Gaze
from gazelens.features.guided.compute.presets import GUIDANCE_TITLES, SIZES, Guidance
from gazelens.features.guided.params import GuidedAttention
from gazelens.features.guided.view import (
    PLAN,
    UNTRAINED,
    findings,
    message,
    progress_tables,
    run_key,
)
from gazelens.features.train.params.data import add_missing
from gazelens.gaze.measures import measure_named
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, require_children_done
from gazelens.jobs.models import machine_of
from gazelens.jobs.resumable import publish_model, run_resumably, training_folder
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.accounts.allowed_models import permitted_model, vectors_path
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.training import vectors
from gazelens.training.examples import Examples, prepare
from gazelens.training.new_models import new_transformer, save_model
from gazelens.training.scoring import baseline_scores, held_out, item_scores
from gazelens.wording import count, decimal

if TYPE_CHECKING:
    from gazelens.features.guided.params import GuidedAttention


@dataclass(frozen=True, eq=False)
class _Setup:
    corpora: list[Corpus]  # the gaze corpus first
    examples: Examples
    gaze_texts: list[str]  # with gaze or without
    guiding: Gaze
    held_out: Gaze
    start: ModelLocation | Path  # the pretrained model, or the file of word vectors

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Held-out words are in it, so that they have their pretrained vectors."""
        splits = self.examples.splits.values()
        texts = [*(item.text.content for items in splits for item in items), *self.gaze_texts]
        if isinstance(self.start, Path):
            return Vocabulary.of(vectors.from_file(self.start, texts), texts)
        return Vocabulary.of(vectors.from_transformer(self.start), texts)

    def digest(self, settings: object) -> str:
        """Of all that a model depends on, apart from its guidance and seed."""
        digest = hashlib.sha256(repr((settings, revision_of(self.start))).encode())
        for items in self.examples.splits.values():
            digest.update(repr([(item.text.content, item.labels) for item in items]).encode())
        for gaze in (self.guiding, self.held_out):
            digest.update(repr([item.text.words for item in gaze.items]).encode())
            digest.update(repr(np.concatenate(gaze.values).tolist()).encode())
        return digest.hexdigest()


def _set_up(parameters: "GuidedAttention", context: Context, pinned: str | None) -> _Setup:
    with context.store.read() as session:
        corpora = [open_corpus(session, name) for name in (parameters.corpus, *parameters.data)]
        read, *data = (load_items(session, corpus.id) for corpus in corpora)
        guiding, others = parameters.gaze(Maps(session, corpora[0]))
        path = parameters.vectors and vectors_path(session, parameters.vectors)
        base = "" if path else permitted_model(session, parameters.base_name)
    named = dict(zip(parameters.data, data, strict=True))
    return _Setup(
        corpora,
        prepare(named, read, "classification", parameters.own_recipe),
        sorted({item.text.content for item in read}),
        guiding,
        others,
        path or locate_model(base, pinned, context.store.settings.models),
    )


def _plan(parameters: "GuidedAttention", setup: _Setup) -> Json:
    examples, corpus = setup.examples, setup.corpora[0]
    source = parameters.source(corpus)
    settings = parameters.model_dump(include={"architecture", "preset", "weight", "chance"})
    return {
        "digest": setup.digest((settings, parameters.own_recipe)),
        "task": examples.task,
        **settings,
        "data": parameters.data,
        "corpus": parameters.corpus,
        "gaze": str(source),
        "measure": measure_named(source.name).name,
        "gaze_marks": ", ".join(gaze_marks(corpus, source)),
        "seeds": len(parameters.seed),
        "started_from": setup.start.name,
        "started_from_revision": revision_of(setup.start),
        "recipe": asdict(parameters.own_recipe),
        "counts": examples.counts,
        "removed": sum(int(row["in_gaze_corpus"]) for row in examples.counts),
        "guiding_texts": setup.guiding.text_count,
        "held_out_texts": setup.held_out.text_count,
        "dev_baseline": float(baseline_scores(examples, "dev").mean()),
    }


def train(parameters: "GuidedAttention", context: Context) -> Result:
    stored = context.checkpoints()
    setup = _set_up(parameters, context, stored.get(PLAN, {}).get("started_from_revision"))
    plan = _plan(parameters, setup)
    if stored.setdefault(PLAN, plan)["digest"] != plan["digest"]:
        raise GazelensError(
            "The training data, the gaze or the word vectors have changed since this job began, "
            "and its models must not mix the two. Launch a new job."
        )
    context.checkpoint(PLAN, plan)
    context.note(f"Removed {count(plan['removed'], 'item')} with texts of {parameters.corpus}")
    unload_models()
    runs = [(guidance, seed) for seed in parameters.seed for guidance in GUIDANCE_TITLES]
    for number, run in enumerate(runs):
        if "model" not in stored.get(key := run_key(*run), {}):
            shares = (number / len(runs), 1 / len(runs))
            stored[key] = plain(_train_one(parameters, context, setup, plan, run, shares))
            context.checkpoint(key, stored[key])
            shutil.rmtree(training_folder(context), ignore_errors=True)
    tables = plain(_compared(parameters, setup, stored) | progress_tables(stored))
    tables["held_out_items"] = [{"item": item.key} for item in setup.held_out.items]
    tables["warnings"] = [{"warning": each} for each in _warnings(setup, tables["models"])]
    tables = {"findings": [{"finding": each} for each in findings(tables)], **tables}
    inputs = {corpus.id: corpus.revision for corpus in setup.corpora}
    return Result(tables, inputs, message=message(tables))


def _new_model(parameters: "GuidedAttention", setup: _Setup, context: Context, seed: int) -> Model:
    device, start = choose_device(context.store.settings.device), setup.start
    labels, recipe = setup.examples.labels, parameters.own_recipe
    with explain_loading_errors(
        start.name, start if isinstance(start, Path) else start.folder, device
    ):
        if parameters.architecture == "transformer" and isinstance(start, ModelLocation):
            torch.manual_seed(seed)
            return new_transformer("classification", labels, start, recipe, device)
        words = setup.vocabulary
    torch.manual_seed(seed)
    return new_bilstm(labels, words, recipe, SIZES[parameters.preset], device)


def _train_one(
    parameters: "GuidedAttention",
    context: Context,
    setup: _Setup,
    plan: Json,
    run: tuple[Guidance, int],
    shares: tuple[float, float],  # of the job: what is done, and this model's
) -> Json:
    (guidance, seed), examples = run, setup.examples
    title = f"{GUIDANCE_TITLES[guidance]}, seed {seed}"
    context.say(f"{title}: loading the pretrained weights (a first use downloads them)")
    model = _new_model(parameters, setup, context, seed)
    guide = Guide(setup.guiding.targets(guidance), parameters.weight, parameters.chance)
    training = GuidedTraining(model, examples, parameters.own_recipe, seed, guide)

    def advance(share: float) -> None:
        said = f"{title}: epoch {training.epoch} of at most {training.recipe.epochs}"
        if training.checks:
            said += f", best accuracy {decimal(training.best['dev_score'])}"
        context.advance(shares[0] + 0.95 * share * shares[1], said)

    own: Json = {"guidance": guidance, "seed": seed}
    if guidance == "none":  # the other models of its seed start alike
        earlier = context.checkpoints().get(run_key(*run), {}).get(UNTRAINED)
        own[UNTRAINED] = earlier or plain(_scored(training, setup, lambda _: advance(0))[1])
    run_resumably(training, context, run_key(*run), own, advance)
    found, by_item = _scored(training, setup, lambda _: advance(1))
    known = by_item["spearman"][~np.isnan(by_item["spearman"])]
    kept = {UNTRAINED: own.pop(UNTRAINED, None), "curve": training.curve, "by_item": by_item}
    own = {
        "model": parameters.model_name(context.job.id, guidance, seed),
        **own,
        **asdict(held_out(examples, found)),
        "macro_f1": macro_f1(examples.splits["test"], found),
        "spearman": known.mean() if len(known) else None,
        "best_epoch": training.best["epoch"],
        "dev_score": training.best["dev_score"],
        "stopped_early": training.stopped_early,
        **machine_of(provenance(model)),
    }
    note = plain(plan | own | _note(parameters, context, setup, plan, guidance))
    publish_model(
        context,
        own["model"],
        lambda folder: save_model(model, folder, note),
        setup.examples.learned_from,
    )
    return own | kept


def _scored(
    training: GuidedTraining, setup: _Setup, progress: Progress
) -> tuple[list[Prediction | None], dict[str, Floats]]:
    """The test predictions, and each item's accuracy or likeness to held-out gaze."""
    test = setup.examples.splits["test"]
    found = training.objective.predictions(test, progress)
    likeness = setup.held_out.likeness(training.attention(setup.held_out.items, progress))
    return found, {"accuracy": item_scores("classification", test, found), **likeness}


def _note(
    parameters: "GuidedAttention", context: Context, setup: _Setup, plan: Json, guidance: Guidance
) -> Json:
    corpus, texts = setup.corpora[0], count(plan["guiding_texts"], "text")
    # Runs are titled by the family, so every view says which gaze the model has seen.
    how = f"guided by gaze on {texts} of {corpus.name}"
    how = how if guidance == "gaze" else GUIDANCE_TITLES[guidance].lower()
    note: Json = {"family": f"{parameters.about}, {how}, {plan['digest'][:6]}"}
    note |= {"job": context.job.id, "owner": context.job.owner_id}
    note |= {"corpus_id": corpus.id, "corpus_revision": corpus.revision}
    note["held_out_items"] = [item.key for item in setup.held_out.items]
    if guidance == "gaze":
        note["caution"] = (
            f"This model's attention was trained on the gaze on {texts} of {corpus.name}, so it is "
            "too much like gaze there. Its training's page has its likeness on the other texts."
        )
    return note


def _compared(parameters: "GuidedAttention", setup: _Setup, stored: Json) -> Json:
    gaze, test = setup.held_out, setup.examples.splits["test"]
    baselines = {
        "accuracy": {"majority": baseline_scores(setup.examples, "test")},
        "spearman": {
            name: gaze.likeness(gaze.baseline(kind))["spearman"]
            for name, kind in (("length", "length"), ("rarity", "frequency"))
        },
        "partial": {},
    }
    test_texts = np.unique([item.text.content for item in test], return_inverse=True)[1]
    tables: Json = {"scores": [], "differences": []}
    places = {UNTRAINED: ("none", UNTRAINED)} | {str(g): (g, "by_item") for g in GUIDANCE_TITLES}
    for measure, plain_scores in baselines.items():
        scores = {
            source: np.array(
                [stored[run_key(guidance, seed)][part][measure] for seed in parameters.seed],
                dtype=float,
            )
            for source, (guidance, part) in places.items()
        }
        scores |= {name: own[None] for name, own in plain_scores.items()}
        texts = test_texts if measure == "accuracy" else gaze.texts
        for rows, more in zip(tables.values(), compare(measure, scores, texts), strict=True):
            rows += more
    return tables


def _warnings(setup: _Setup, models: list[Json]) -> list[str]:
    (gaze, *data), warnings = setup.corpora, []
    if failing := sum(not row["beats_baseline"] for row in models):
        warnings.append(
            f"{failing} of the {len(models)} models did not clearly beat the majority label, so "
            "the comparison says little. Train longer or on more items."
        )
    if others := [each for each in data if each.about.language != gaze.about.language]:
        warnings.append(
            f"The gaze is on texts in the language {gaze.about.language}, and {others[0].name} is "
            f"in {others[0].about.language}."
        )
    return warnings


def run(parameters: GuidedAttention, context: Context) -> Result:
    require_children_done(context)
    delegate(context, lambda session, job: add_missing(session, job, parameters.data))
    context.say("Preparing the training data")
    return train(parameters, context)
