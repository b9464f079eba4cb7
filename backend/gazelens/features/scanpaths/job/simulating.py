"""The job `simulate`: draw scanpaths in chunks of texts, and store them at once as a corpus."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np
from typing_extensions import TypedDict

from gazelens.arrays import Ints
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.loading import unload_models
from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.examples import text_mark
from gazelens.features.scanpaths.compute.realism import RealismTables
from gazelens.features.scanpaths.compute.sampler import ScanpathSampler
from gazelens.features.scanpaths.job.storing import Simulation
from gazelens.features.scanpaths.params import Simulate
from gazelens.features.scanpaths.params.privacy import owner_of_copy
from gazelens.features.scanpaths.view.findings import realism_findings, simulation_finding
from gazelens.features.scanpaths.view.tables import (
    DONE,
    PLAN,
    ConditionLikenessRow,
    ConditionRateRow,
    ModelNote,
    SimulationSummary,
    SimulationTables,
)
from gazelens.jobs.context import Context
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.store.schema import CheckpointRow
from gazelens.text.words import Text
from gazelens.wording import count

_TEXTS_PER_CHUNK = 200  # what a restart can lose
_SAMPLING_SHARE, _MEASURING_SHARE = 0.6, 0.3  # of the progress bar

_Checkpoints = Mapping[str, Mapping[str, object]]


class _Plan(TypedDict):
    """The checkpoint `PLAN`: what must not change while the job runs."""

    revision: str  # of the model
    digest: str  # of the texts


class _Chunk(TypedDict):
    """The checkpoint whose key is the index of its first text."""

    paths: list[list[list[int]]]  # for each text, for each reader, the fixated words


class _Done(TypedDict):
    """The checkpoint `DONE`."""

    tables: SimulationTables
    inputs: dict[str, int]  # the revisions of the source and the new corpus, by id


def simulate(parameters: Simulate, context: Context) -> Result[SimulationTables]:
    """Leaves a new corpus, and compares its readers with the source's people, if it has any."""
    context.say("Loading the model")
    checkpoints = context.checkpoints()
    done = cast(_Done | None, checkpoints.get(DONE))
    if done is None:
        done = _simulate_and_store(parameters, context, checkpoints)
    (summary,) = done["tables"]["summary"]
    message = f"{count(summary['readers'], 'simulated reader')} in {summary['new_corpus']}"
    return Result(done["tables"], done["inputs"], message=message)


def _simulate_and_store(parameters: Simulate, context: Context, checkpoints: _Checkpoints) -> _Done:
    with context.store.read() as session:
        parameters.check(session)
        training_note, source = parameters.note(session), open_corpus(session, parameters.corpus)
        items = load_items(session, source.id)
    note = cast(ModelNote, training_note)
    texts = list({item.text.key: item.text for item in items}.values())
    paths = _sample_paths(parameters, context, texts, checkpoints)

    training_marks = set(note["met"])
    seen_texts = frozenset(text.key for text in texts if text_mark(text) in training_marks)
    simulation = Simulation(source, items, seen_texts)
    for number, item in enumerate(items):
        context.advance(_SAMPLING_SHARE + _MEASURING_SHARE * number / len(items), "Measuring")
        simulation.add_trials(item, paths[item.text.key])

    context.say("Storing")
    with context.store.read() as session:
        realism = simulation.realism_by_condition(session)
    warnings, trials = _warnings(simulation, texts, note), simulation.all_trials()
    with context.write() as session:
        name = parameters.new_name(session)
        source_row = corpus_row(session, source.name, changing=False)
        owner = owner_of_copy(session, source_row, training_note)
        copy = simulation.store(session, name, note, warnings)
        copy.owner_id = owner
        summary: SimulationSummary = {
            "new_corpus": name,
            "model": parameters.model,
            "learned_from": note["corpus"],
            "readers": parameters.readers,
            "items": len(items),
            "texts": len(texts),
            "texts_met": len(seen_texts),
            "trials": len(trials),
            "fixations": sum(len(trial.fixations or ()) for trial in trials),
        }
        done: _Done = {
            "tables": _tables(summary, realism, warnings),
            "inputs": {source.id: source.revision, copy.id: copy.revision},
        }
        # In the corpus's transaction, so that a restart never makes a second one.
        session.merge(CheckpointRow(job_id=context.job.id, key=DONE, value=plain(done)))
    return done


def _sample_paths(
    parameters: Simulate, context: Context, texts: Sequence[Text], checkpoints: _Checkpoints
) -> dict[str, list[Ints]]:
    """By text key, each reader's scanpath. The job may pause after every chunk."""
    settings = context.store.settings
    model = locate_model(parameters.model, models_folder=settings.models)
    words = repr([(text.key, text.words) for text in texts])
    plan: _Plan = {"revision": model.revision, "digest": hashlib.sha256(words.encode()).hexdigest()}
    if checkpoints.get(PLAN, plan) != plan:
        raise GazelensError(
            "The texts or the model have changed since this job began. Launch a new job."
        )
    context.checkpoint(PLAN, plan)
    unload_models()
    assert model.folder is not None  # it is named models/NAME
    sampler = ScanpathSampler.load(model.folder, choose_device(settings.device))
    paths: dict[str, list[Ints]] = {}
    for start in range(0, len(texts), _TEXTS_PER_CHUNK):
        context.advance(_SAMPLING_SHARE * start / len(texts), "Reading")
        chunk_texts = texts[start : start + _TEXTS_PER_CHUNK]
        chunk = cast(_Chunk | None, checkpoints.get(str(start)))
        if chunk is None:
            sampled = sampler.sample(chunk_texts, parameters.readers, parameters.seed)
            chunk = {"paths": [[path.tolist() for path in by_reader] for by_reader in sampled]}
            context.checkpoint(str(start), chunk)
            context.pause_point()
        for text, by_reader in zip(chunk_texts, chunk["paths"], strict=True):
            paths[text.key] = [np.array(path, dtype=np.int64) for path in by_reader]
    return paths


def _warnings(simulation: Simulation, texts: Sequence[Text], note: ModelNote) -> list[str]:
    warnings = []
    if simulation.seen_texts:
        warnings.append(
            f"The model learned from or was tuned on {len(simulation.seen_texts):,} of these "
            "texts, so it partly repeats people's gaze there. The trial variable seen_in_training "
            "marks them."
        )
    if longer := sum(len(text) > note["reach"] for text in texts):
        warnings.append(
            f"The model learned on texts of up to about {count(note['reach'], 'word')}, so it read "
            f"{count(longer, 'longer text')} a passage at a time, never looking back at another."
        )
    language = simulation.source.about.language
    if note["language"] != language:
        warnings.append(
            f"The model learned on the language {note['language']}, and these texts are in "
            f"{language}."
        )
    if not note["beats_baseline"]:
        warnings.append("On held-out texts, the model did not clearly beat saccade lengths alone.")
    if note["gaze_marks"]:
        warnings.append(f"The gaze that the model learned from is marked: {note['gaze_marks']}.")
    return warnings


def _tables(
    summary: SimulationSummary, realism: Mapping[str, RealismTables], warnings: Sequence[str]
) -> SimulationTables:
    findings = [simulation_finding(summary)]
    rates: list[ConditionRateRow] = []
    likeness: list[ConditionLikenessRow] = []
    for condition, tables in realism.items():
        findings += realism_findings(tables, condition)
        rates += [{"condition": condition, **row} for row in tables["rates"]]
        likeness += [{"condition": condition, **row} for row in tables["likeness"]]
    return {
        "findings": [{"finding": finding} for finding in findings],
        "rates": rates,
        "likeness": likeness,
        "summary": [summary],
        "warnings": [{"warning": warning} for warning in warnings],
    }
