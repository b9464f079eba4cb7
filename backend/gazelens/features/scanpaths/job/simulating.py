"""The work of a simulation: the texts are read in chunks, and the corpus is stored at once."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gazelens.arrays import Ints
from gazelens.attribution.models.devices import choose_device
from gazelens.attribution.models.hub import locate_model
from gazelens.attribution.models.loading import unload_models
from gazelens.errors import GazelensError
from gazelens.features.scanpaths.compute.examples import text_mark
from gazelens.features.scanpaths.compute.sampler import SyntheticReader
from gazelens.features.scanpaths.job.storing import Simulation
from gazelens.features.scanpaths.params.privacy import owner_of_copy
from gazelens.features.scanpaths.view import PLAN, realism_findings, simulation_finding
from gazelens.jobs.context import Context
from gazelens.saliency.maps import open_corpus
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.jobs.results import Result
from gazelens.store.packing import plain
from gazelens.store.schema import CheckpointRow
from gazelens.tables import Json
from gazelens.text.words import Text
from gazelens.wording import count

if TYPE_CHECKING:
    from gazelens.features.scanpaths.params import Simulate

_DONE = "done"
_CHUNK = 200  # texts; what a restart can lose
_READING = 0.6  # its share of the progress


def simulate(parameters: "Simulate", context: Context) -> Result:
    context.say("Loading the model")
    stored = context.checkpoints()
    done = stored.get(_DONE) or _simulate(parameters, context, stored)
    (summary,) = done["tables"]["summary"]
    message = f"{count(summary['readers'], 'simulated reader')} in {summary['new_corpus']}"
    return Result(done["tables"], done["inputs"], message=message)


def _read(
    parameters: "Simulate", context: Context, texts: Sequence[Text], stored: Json
) -> dict[str, list[Ints]]:
    """Each text's scanpaths, by its key."""
    settings = context.store.settings
    model = locate_model(parameters.model, models_folder=settings.models)
    words = repr([(text.key, text.words) for text in texts])
    plan = {"revision": model.revision, "digest": hashlib.sha256(words.encode()).hexdigest()}
    if stored.get(PLAN, plan) != plan:
        raise GazelensError(
            "The texts or the model have changed since this job began. Launch a new job."
        )
    context.checkpoint(PLAN, plan)
    unload_models()
    assert model.folder is not None
    reader = SyntheticReader.load(model.folder, choose_device(settings.device))
    paths: dict[str, list[Ints]] = {}
    for start in range(0, len(texts), _CHUNK):
        context.advance(_READING * start / len(texts), "Reading")
        some = texts[start : start + _CHUNK]
        if (chunk := stored.get(str(start))) is None:
            chunk = {"paths": reader.read(some, parameters.readers, parameters.seed)}
            context.checkpoint(str(start), chunk)
            context.pause_point()
        for text, own in zip(some, chunk["paths"], strict=True):
            paths[text.key] = [np.array(path, dtype=np.int64) for path in own]
    return paths


def _warnings(simulation: Simulation, note: Json) -> list[str]:
    texts = {item.text.key: item.text for item in simulation.items}
    language, warnings = simulation.source.about.language, []
    if simulation.met:
        warnings.append(
            f"The model learned from or was tuned on {len(simulation.met):,} of these texts, so it "
            "partly repeats people's gaze there. The trial variable seen_in_training marks them."
        )
    if longer := sum(len(text) > note["reach"] for text in texts.values()):
        warnings.append(
            f"The model learned on texts of up to about {count(note['reach'], 'word')}, so it read "
            f"{count(longer, 'longer text')} a passage at a time, never looking back at another."
        )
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


def _simulate(parameters: "Simulate", context: Context, stored: Json) -> Json:
    with context.store.read() as session:
        parameters.check(session)
        note, source = parameters.note(session), open_corpus(session, parameters.corpus)
        items = load_items(session, source.id)
    texts = list({item.text.key: item.text for item in items}.values())
    paths, marks = _read(parameters, context, texts, stored), set(note["met"])
    met = frozenset(text.key for text in texts if text_mark(text) in marks)
    simulation = Simulation(source, items, met, {})
    for number, item in enumerate(items):
        context.advance(_READING + 0.3 * number / len(items), "Measuring")
        simulation.add(item, paths[item.text.key])
    context.say("Storing")
    with context.store.read() as session:
        compared = plain(simulation.against_people(session))
    warnings = _warnings(simulation, note)
    trials = [trial for own in simulation.trials.values() for trial in own]
    with context.write() as session:
        name = parameters.new_name(session)
        owner = owner_of_copy(session, corpus_row(session, source.name, changing=False), note)
        copy = simulation.store(session, name, note, warnings)
        copy.owner_id = owner
        summary = {
            "new_corpus": name,
            "model": parameters.model,
            "learned_from": note["corpus"],
            "readers": parameters.readers,
            "items": len(items),
            "texts": len(texts),
            "texts_met": len(met),
            "trials": len(trials),
            "fixations": sum(len(trial.fixations or ()) for trial in trials),
        }
        found = [simulation_finding(summary), *realism_findings(compared)]
        tables = {"findings": [{"finding": each} for each in found], **compared}
        tables |= {"summary": [summary], "warnings": [{"warning": each} for each in warnings]}
        done = {"tables": tables, "inputs": {source.id: source.revision, copy.id: copy.revision}}
        # With the corpus, so that a restart never makes a second one.
        session.merge(CheckpointRow(job_id=context.job.id, key=_DONE, value=plain(done)))
    return done
