"""The work of a training job: one model for each seed, each resumable at any step."""

import hashlib
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import ModelLocation, locate_model, revision_of
from gazelens.attribution.models.loading import explain_loading_errors, provenance, unload_models
from gazelens.attribution.models.model import Model
from gazelens.errors import GazelensError
from gazelens.features.train.params import Train
from gazelens.features.train.params.data import add_missing
from gazelens.features.train.view import PLAN, training_message, training_tables
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, require_children_done
from gazelens.jobs.models import machine_of
from gazelens.jobs.resumable import publish_model, run_resumably, training_folder
from gazelens.store.accounts.allowed_models import permitted_model, vectors_path
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.training import vectors
from gazelens.training.examples import Examples, guess_task, prepare
from gazelens.training.new_models import new_network, new_transformer, save_model
from gazelens.training.recipes import Recipe
from gazelens.training.scoring import METRIC_NAMES, baseline_scores, held_out
from gazelens.training.supervised import Training
from gazelens.wording import count, decimal

if TYPE_CHECKING:
    from gazelens.features.train.params import Train


@dataclass(frozen=True, eq=False)
class _Setup:
    examples: Examples
    recipe: Recipe
    start: ModelLocation | Path  # the pretrained model, or the file of word vectors
    gaze_texts: list[str]
    revisions: dict[str, int]  # by corpus id, the gaze corpus first

    def digest(self) -> str:
        """Of all that a model depends on, apart from its architecture and seed."""
        digest = hashlib.sha256(repr((self.examples.task, self.recipe)).encode())
        digest.update(revision_of(self.start).encode())
        for items in self.examples.splits.values():
            for i in items:
                task = (i.question, i.choices, i.right_choice, i.labels, i.answer_spans)
                digest.update(repr((len(items), i.text.content, task)).encode())
        return digest.hexdigest()


def _set_up(parameters: "Train", context: Context, pinned: str | None) -> _Setup:
    with context.store.read() as session:
        rows = {name: corpus_row(session, name) for name in (parameters.corpus, *parameters.data)}
        data = {name: load_items(session, row.id) for name, row in rows.items()}
        path = parameters.vectors and vectors_path(session, parameters.vectors)
        base = "" if path else permitted_model(session, parameters.base_name)
    gaze = data.pop(parameters.corpus)
    task = parameters.task or guess_task([item for items in data.values() for item in items])
    if task is None:
        raise GazelensError(
            f"No item of {' or '.join(data)} has a label, a marked answer or a right option. "
            "Import it again with that column, or choose other training data."
        )
    recipe = parameters.recipe(task, parameters.architecture)
    return _Setup(
        prepare(data, gaze, task, recipe),
        recipe,
        path or locate_model(base, pinned, context.store.settings.models),
        sorted({item.text.content for item in gaze}),
        {row.id: row.revision for row in rows.values()},
    )


def _new_model(parameters: "Train", setup: _Setup, device: torch.device, seed: int) -> Model:
    start, examples = setup.start, setup.examples
    if isinstance(start, Path):
        items = [item for split in examples.splits.values() for item in split]
        texts = {part for i in items for part in (i.text.content, i.question or "", *i.choices)}
        words = vectors.from_file(start, [*texts, *setup.gaze_texts])
    else:
        with explain_loading_errors(start.name, start.folder, device):
            if parameters.architecture == "transformer":
                torch.manual_seed(seed)
                return new_transformer(examples.task, examples.labels, start, setup.recipe, device)
            words = vectors.from_transformer(start)
    torch.manual_seed(seed)
    architecture = parameters.architecture
    return new_network(examples.task, examples.labels, architecture, setup.recipe, words, device)


def _plan(parameters: "Train", setup: _Setup) -> Json:
    examples, start = setup.examples, setup.start
    return {
        "digest": setup.digest(),
        "task": examples.task,
        "architecture": parameters.architecture,
        "preset": parameters.preset,
        "data": parameters.data,
        "corpus": parameters.corpus,
        "started_from": start.name,
        "started_from_revision": revision_of(setup.start),
        "recipe": asdict(setup.recipe),
        "counts": examples.counts,
        "removed": sum(int(row["in_gaze_corpus"]) for row in examples.counts),
        "gaze_texts": len(setup.gaze_texts),
        "gaze_texts_found": examples.gaze_texts_found,
        "metric": METRIC_NAMES[examples.task],
        "dev_baseline": float(baseline_scores(examples, "dev").mean()),
    }


def train(parameters: "Train", context: Context) -> Result:
    stored = context.checkpoints()
    setup = _set_up(parameters, context, stored.get(PLAN, {}).get("started_from_revision"))
    plan = _plan(parameters, setup)
    if stored.setdefault(PLAN, plan)["digest"] != plan["digest"]:
        raise GazelensError(
            "The training data or the word vectors have changed since this job began, and its "
            "models must not mix the two. Launch a new job."
        )
    context.checkpoint(PLAN, plan)
    context.note(f"Removed {count(plan['removed'], 'item')} with texts of {parameters.corpus}")
    unload_models()
    for number, seed in enumerate(parameters.seed):
        if "model" not in stored.get(str(seed), {}):
            stored[str(seed)] = _train_one(parameters, context, setup, plan, number)
            context.checkpoint(str(seed), stored[str(seed)])
            shutil.rmtree(training_folder(context), ignore_errors=True)
    tables = training_tables(stored)
    return Result(tables, setup.revisions, message=training_message(tables["models"]))


def _train_one(
    parameters: "Train", context: Context, setup: _Setup, plan: Json, number: int
) -> Json:
    settings, seed = context.store.settings, parameters.seed[number]
    context.say(f"Seed {seed}: loading the pretrained weights (a first use downloads them)")
    model = _new_model(parameters, setup, choose_device(settings.device), seed)
    training = Training(model, setup.examples, setup.recipe, seed)

    def advance(share: float) -> None:
        epoch = max(0, training.step - 1) // training.epoch_steps + 1
        best = (
            f", best {plan['metric']} {decimal(training.best['dev_score'])}"
            if training.checks
            else ""
        )
        message = f"Seed {seed}: epoch {epoch} of at most {setup.recipe.epochs}{best}"
        context.advance((number + 0.95 * share) / len(parameters.seed), message)

    run_resumably(training, context, str(seed), {"seed": seed}, advance)
    found = training.objective.predictions(setup.examples.splits["test"], lambda _: advance(1))
    own = {
        "model": parameters.model_name(context.job.id, seed),
        "seed": seed,
        **asdict(held_out(setup.examples, found)),
        "training_items": len(training.cases),
        "best_epoch": training.best["epoch"],
        "dev_score": training.best["dev_score"],
        "stopped_early": training.stopped_early,
        "parameters": sum(weights.numel() for weights in training.weights.values()),
    }
    made = machine_of(provenance(model))
    family = f"{parameters.about}, {plan['digest'][:6]}"
    note = {**plan, **own, **made, "family": family}
    note |= {"job": context.job.id, "owner": context.job.owner_id}
    note["corpus_id"], note["corpus_revision"] = next(iter(setup.revisions.items()))
    texts = setup.examples.learned_from
    publish_model(
        context, str(own["model"]), lambda folder: save_model(model, folder, plain(note)), texts
    )
    return {**own, **made, "curve": training.curve}


def run(parameters: Train, context: Context) -> Result:
    require_children_done(context)
    delegate(context, lambda session, job: add_missing(session, job, parameters.data))
    context.say("Preparing the training data")
    return train(parameters, context)
