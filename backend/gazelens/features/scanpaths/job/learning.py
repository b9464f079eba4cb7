"""The work of training a model of scanpaths, and of testing it."""

import hashlib
import shutil
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch

from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.loading import explain_loading_errors, provenance, unload_models
from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.baselines import baseline_bits
from gazelens.features.scanpaths.compute.encoder import WordEncoder
from gazelens.features.scanpaths.compute.examples import (
    ReadText,
    read_texts,
    split_counts,
    split_texts,
    text_mark,
)
from gazelens.features.scanpaths.compute.fitting import ScanpathTraining, new_network
from gazelens.features.scanpaths.compute.moves import Moves
from gazelens.features.scanpaths.compute.presets import SIZES
from gazelens.features.scanpaths.compute.realism import Readings, path_measures, realism_tables
from gazelens.features.scanpaths.compute.sampler import SyntheticReader
from gazelens.features.scanpaths.view import CURVE, PLAN, likelihood_findings, realism_findings
from gazelens.jobs.context import Context
from gazelens.jobs.models import machine_of
from gazelens.jobs.resumable import publish_model, run_resumably, training_folder
from gazelens.saliency.findings.significance import with_holm
from gazelens.saliency.gaze_titles import gaze_marks
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.stats.systems import Scores
from gazelens.store.accounts.allowed_models import permitted_model
from gazelens.store.corpora.corpus import Corpus
from gazelens.store.corpora.items import load_items
from gazelens.store.corpora.trials import load_trials
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.tables import Json
from gazelens.wording import decimal

if TYPE_CHECKING:
    from gazelens.features.scanpaths.params import ScanpathModel

_DONE = "done"
_TEST_READERS = 40
_ENCODING, _TESTING = 0.1, 0.05  # shares of the progress


@dataclass(frozen=True, eq=False)
class _Setup:
    corpus: Corpus
    splits: dict[str, list[ReadText]]

    def digest(self) -> str:
        digest = hashlib.sha256()
        for split, texts in self.splits.items():
            for each in texts:
                paths = [path.tolist() for path in each.paths]
                digest.update(repr((split, each.text.words, paths)).encode())
        return digest.hexdigest()

    def moves(self, split: str) -> list[int]:
        return [each.fixations + len(each.paths) for each in self.splits[split]]


def _set_up(parameters: "ScanpathModel", context: Context) -> _Setup:
    with context.store.read() as session:
        maps = Maps(session, open_corpus(session, parameters.corpus))
        source, items = parameters.source(maps.corpus), load_items(session, maps.corpus.id)
        chosen = {trial.id for part in maps.parts() for trial in part.selected_trials(source)}
        trials = load_trials(session, maps.corpus.id, raw=True)
        texts = read_texts(items, (trial for trial in trials if trial.id in chosen))
    most = parameters.recipe.max_examples
    return _Setup(maps.corpus, split_texts(parameters.corpus, items, texts, most))


def _plan(parameters: "ScanpathModel", setup: _Setup) -> Json:
    sizes, splits = SIZES[parameters.preset], setup.splits
    blind = baseline_bits(splits["train"], splits["dev"], Moves(sizes.longest_jump))
    return {
        "digest": setup.digest(),
        "corpus": parameters.corpus,
        "gaze_marks": ", ".join(gaze_marks(setup.corpus, parameters.source(setup.corpus))),
        "language": setup.corpus.about.language,
        "preset": parameters.preset,
        "seed": parameters.seed,
        "counts": split_counts(splits),
        **{name: getattr(parameters.recipe, name) for name in ("learning_rate", "batch")},
        **{name: getattr(parameters.recipe, name) for name in ("epochs", "patience")},
        **asdict(sizes),
        **{f"dev_{name}": own.sum() / sum(setup.moves("dev")) for name, own in blind.items()},
    }


def train(parameters: "ScanpathModel", context: Context) -> Result:
    context.say("Preparing the scanpaths")
    stored = context.checkpoints()
    if _DONE not in stored:
        stored[_DONE] = _train(parameters, context, stored.get(PLAN, {}))
        context.checkpoint(_DONE, stored[_DONE])
    shutil.rmtree(training_folder(context), ignore_errors=True)
    tables = stored[_DONE]["tables"]
    own, lengths = (row["bits"] for row in tables["likelihood"][:2])
    message = f"{decimal(own)} bits a move on held-out texts, {decimal(lengths)} by saccade lengths"
    return Result(tables, stored[_DONE]["inputs"], message=message)


def _train(parameters: "ScanpathModel", context: Context, earlier: Json) -> Json:
    settings, setup = context.store.settings, _set_up(parameters, context)
    with context.store.read() as session:
        name = permitted_model(session, parameters.base_name)
    base = locate_model(name, earlier.get("started_from_revision"), settings.models)
    plan = _plan(parameters, setup)
    plan |= {"started_from": base.name, "started_from_revision": base.revision}
    if any(earlier.get(key, plan[key]) != plan[key] for key in ("digest", "started_from_revision")):
        raise GazelensError(
            "The scanpaths or the pretrained model have changed since this job began, and one "
            "model must not mix the two. Launch a new job."
        )
    context.checkpoint(PLAN, plan)
    context.say("Loading the pretrained weights (a first use downloads them)")
    unload_models()
    device = choose_device(settings.device)
    with explain_loading_errors(base.name, base.folder, device):
        encoder = WordEncoder.pretrained(base, device)
    texts = [each.text for own in setup.splits.values() for each in own]
    vectors = encoder.encode(texts, lambda s: context.advance(_ENCODING * s, "Encoding the texts"))
    torch.manual_seed(parameters.seed)
    network = new_network(SIZES[parameters.preset], encoder, setup.splits["train"])
    encoded = {text.key: own for text, own in zip(texts, vectors, strict=True)}
    training = ScanpathTraining(network, setup.splits, encoded, parameters.recipe, parameters.seed)

    def advance(share: float) -> None:
        message = f"Epoch {training.epoch} of at most {training.recipe.epochs}"
        if training.checks:
            message += f", best {decimal(training.best['dev_score'])} bits a move"
        context.advance(_ENCODING + (1 - _ENCODING - _TESTING) * share, message)

    context.say("Training")
    run_resumably(training, context, CURVE, {}, advance)
    context.say("Reading the held-out texts")
    reader, model = SyntheticReader(encoder, network), parameters.model_name(context.job.id)
    tables = {
        "likelihood": _likelihood(training, setup),
        **_realism(reader, setup, parameters.seed),
    }
    summary = {key: value for key, value in plan.items() if key != "counts"} | {
        "model": model,
        "reach": network.config.reach,
        "simulated_readers": _TEST_READERS,
        "best_epoch": training.best["epoch"],
        "stopped_early": training.stopped_early,
        "parameters": sum(weights.numel() for weights in training.weights.values()),
        **machine_of(provenance(encoder.model)),
    }
    note = summary | _note(context, setup, tables["likelihood"])
    publish_model(context, model, lambda folder: reader.save(folder, plain(note)))
    found = [*likelihood_findings(tables["likelihood"]), *realism_findings(tables)]
    tables = {"findings": [{"finding": each} for each in found], **tables}
    tables |= {"data": plan["counts"], "summary": [summary], "curve": training.curve}
    return {"tables": plain(tables), "inputs": {setup.corpus.id: setup.corpus.revision}}


def _likelihood(training: ScanpathTraining, setup: _Setup) -> list[Json]:
    """Eyettention first. `gain` is its lead over the row's model, paired by text."""
    test = setup.splits["test"]
    own = training.bits(test)
    blind = baseline_bits(setup.splits["train"], test, training.eyettention.moves)
    rows, moves = [], np.array(setup.moves("test"), dtype=float)
    for name, bits in {"eyettention": own, **blind}.items():
        level, gain = (Scores.of_ratio(each[None], moves).interval() for each in (bits, own - bits))
        row: Json = {"model": name}
        for column, each in (("bits", level), ("gain", gain)):
            row |= {column: each.mean, f"{column}_low": each.low, f"{column}_high": each.high}
        row |= {"p": gain.p}
        if bits is own:
            row |= dict.fromkeys(("gain", "gain_low", "gain_high", "p"))
        rows.append(row | {"texts": len(test), "moves": sum(setup.moves("test"))})
    return with_holm(rows)


def _realism(reader: SyntheticReader, setup: _Setup, seed: int) -> dict[str, list[Json]]:
    test, readings = setup.splits["test"], []
    simulated = reader.read([each.text for each in test], _TEST_READERS, seed)
    for each, paths in zip(test, simulated, strict=True):
        trials = zip(each.paths, each.known, strict=True)
        people = [path_measures(path, each.text, known) for path, known in trials]
        readings.append(Readings(each.text, people, [path_measures(p, each.text) for p in paths]))
    return realism_tables(readings)


def _note(context: Context, setup: _Setup, likelihood: list[Json]) -> Json:
    """What the models page shows, and which texts the model has met."""
    (own, lengths, _), splits = likelihood, setup.splits
    return {
        "task": "scanpaths",
        "run_with": "simulate",
        "family": f"Eyettention on {setup.corpus.name}",
        "job": context.job.id,
        "owner": context.job.owner_id,
        "corpus_id": setup.corpus.id,
        "corpus_revision": setup.corpus.revision,
        "removed": len(splits["test"]),
        "metric": "bits a move",
        **{f"score{end}": own[f"bits{end}"] for end in ("", "_low", "_high")},
        "exact_match": None,
        "baseline": lengths["bits"],
        "baseline_name": "saccade lengths",
        "beats_baseline": (lengths["gain_low"] or 0) > 0,
        **{f"{split}_texts": [each.text.key for each in own] for split, own in splits.items()},
        "met": [text_mark(each.text) for each in (*splits["train"], *splits["dev"])],
    }
