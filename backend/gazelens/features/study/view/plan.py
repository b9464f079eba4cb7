"""The trainings and runs of a study, and which of them exist already."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from gazelens.attribution.methods import METHODS
from gazelens.attribution.models.fit import describe_kind, offered_methods
from gazelens.attribution.models.hub import (
    ModelCard,
    describe_model,
    files_digest,
    locate_model,
    short_name,
)
from gazelens.attribution.models.labels import LabelMap
from gazelens.attribution.options import MethodOptions
from gazelens.errors import GazelensError
from gazelens.features.study.params import Encoder, Study
from gazelens.features.train.params import Train, TrainingOptions
from gazelens.features.train.params.data import data_for_each, task_of
from gazelens.jobs.models import ModelOnCorpus, fit_model
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.accounts.allowed_models import permitted_model, vectors_path
from gazelens.store.corpora.corpus import find_corpus
from gazelens.store.runs.trained_models import trained_models
from gazelens.store.schema import ResultInputRow, ResultRow
from gazelens.tables import Json
from gazelens.training.recipes import ARCHITECTURE_TITLES, LearnedTask

_QUICK = {"steps": 24, "samples": 100, "draws": 10}


@dataclass(frozen=True)
class Cell:
    """One run of a study."""

    corpus: str
    family: str  # the row that its seeds share
    seed: int | None
    options: MethodOptions
    card: ModelCard  # of a model that is still to be trained, with no name
    training: Train | None = None  # only then
    label_map: LabelMap | None = None  # one for all runs of a model that exists
    run_id: str | None = None  # of a finished run that serves


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    left_out: list[Json]

    @property
    def trainings(self) -> list[Train]:
        found = {c.training.model_dump_json(): c.training for c in self.cells if c.training}
        return list(found.values())


def plan_study(session: Session, study: Study) -> Plan:
    data = data_for_each(session, study.corpus, study.data) if study.architecture else {}
    shelf, notes = session.info["settings"].models, trained_models(session)
    ready = [describe_model(permitted_model(session, name), None, shelf) for name in study.model]
    cells, left_out = [], []
    for corpus in study.corpus:
        maps = Maps(session, open_corpus(session, corpus), [])
        task = task_of(session, [*data.get(corpus, ()), corpus])
        own: list[Cell] = []
        for method in study.method:
            for encoder in study.architecture:
                own += _trained_cells(maps, study, encoder, method, task, data[corpus], notes)
            own += [cell for card in ready for cell in _ready_cells(corpus, study, card, method)]
        for cell in own:
            if why := _unsuited(maps, study, cell):
                who = {"corpus": corpus, "model": cell.family, "method": cell.options.method}
                left_out += [row for row in [who | {"because": why}] if row not in left_out]
            else:
                cell = replace(cell, label_map=_label_map(maps, cell.card))
                cells.append(replace(cell, run_id=_finished_run(maps, cell)))
    if not cells:
        raise GazelensError(
            f"None of these methods suits these models and corpora: {left_out[0]['because']}. "
            "Choose others."
        )
    return Plan(cells, left_out)


def _options(study: Study, method: str, task: str, seed: int | None) -> MethodOptions:
    wanted: Json = {"seed": seed or 0} | (_QUICK if study.preset == "quick" else {})
    if study.settings == "thesis":
        removal = "auto" if task == "span" else "delete"
        wanted |= {"variant": "thesis", "baseline": "zero", "removal": removal}
    own = {name: value for name, value in wanted.items() if name in METHODS[method].options}
    return MethodOptions(method=method, **own)


def _ready_cells(corpus: str, study: Study, card: ModelCard, method: str) -> Iterator[Cell]:
    """Seeds matter to it only where the method draws lots."""
    names = [short_name(name) for name in study.model]
    family = card.name if names.count(short_name(card.name)) > 1 else short_name(card.name)
    for seed in study.seed if "seed" in METHODS[method].options else [None]:
        yield Cell(corpus, family, seed, _options(study, method, card.task, seed), card)


def _trained_cells(
    maps: Maps,
    study: Study,
    encoder: Encoder,
    method: str,
    task: LearnedTask | None,
    data: list[str],
    notes: dict[str, Json],
) -> Iterator[Cell]:
    task, is_lstm_or_cnn = task or "classification", encoder != "transformer"
    attends = is_lstm_or_cnn and (task != "classification" or method == "attention")
    shared = study.model_dump(include=set(TrainingOptions.model_fields))
    shared |= {"corpus": maps.corpus.name, "data": data, "task": task}
    shared |= {"architecture": encoder + "-attention" * attends}
    shared |= {"vectors": None} if not is_lstm_or_cnn else {"base": None} if study.vectors else {}
    card = ModelCard("", "", task, (), attention="layers" if not is_lstm_or_cnn else "pooled")
    for seed in study.seed:
        training = Train(**shared | {"seed": [seed]})
        options = _options(study, method, task, seed)
        cell = Cell(maps.corpus.name, ARCHITECTURE_TITLES[encoder], seed, options, card, training)
        if name := _trained_model(maps, training, notes):
            found = describe_model(name, None, maps.session.info["settings"].models)
            cell = replace(cell, card=found, training=None)
        yield cell


def _unsuited(maps: Maps, study: Study, cell: Cell) -> str | None:
    card, method = cell.card, cell.options.method
    asks = card.task in ("span", "choice")
    if card.writes:
        return "a study is of reading tasks, and this model writes"
    if method not in offered_methods(card):
        return f"the method does not apply to {describe_kind(card)}"
    if asks and not maps.corpus.has_questions:
        return "the corpus has no questions"
    if card.task == "choice" and task_of(maps.session, [cell.corpus]) != "choice":
        return "the corpus has no options with a right one"
    if asks and method == "lime" and study.settings == "thesis":
        return "the thesis runs no LIME on questions"
    return None


def _trained_model(maps: Maps, training: Train, notes: dict[str, Json]) -> str | None:
    """One with the same settings, start and data, which has met no text of the corpus."""
    session = maps.session
    wanted = training.model_dump(mode="json", exclude={"seed", "task"})
    data = [find_corpus(session, name, changing=False) for name in training.data]
    for name, note in notes.items():
        if ([note.get("seed")], note.get("task")) != (training.seed, training.task):
            continue
        used = session.scalar(select(ResultRow.parameters).filter_by(id=note["job"]))
        if used is None or any(used.get(key) != value for key, value in wanted.items()):
            continue
        inputs = session.scalars(select(ResultInputRow).filter_by(result_id=note["job"]))
        then = {row.corpus_id: row.revision for row in inputs}
        if (
            all(row and then.get(row.id) == row.revision for row in data)
            and not maps.description.items_newer_than(then.get(maps.corpus.id, -1))
            and note["recipe"] == vars(training.recipe(note["task"], training.architecture))
            and note["started_from_revision"] == _start_revision(session, training)
        ):
            return name
    return None


def _start_revision(session: Session, training: Train) -> str:
    if training.vectors:
        return files_digest([vectors_path(session, training.vectors)])
    known = session.info.setdefault("revisions of models", {})  # asking the hub takes a while
    if (name := permitted_model(session, training.base_name)) not in known:
        known[name] = locate_model(name, None, session.info["settings"].models).revision
    return str(known[name])


def _label_map(maps: Maps, card: ModelCard) -> LabelMap | None:
    if not card.labels:
        return None
    asked = ModelOnCorpus(corpus=maps.corpus.name, model=card.name)
    return fit_model(asked, maps, card.revision)[1]


def _finished_run(maps: Maps, cell: Cell) -> str | None:
    for run in reversed(maps.runs):
        made = run.row.provenance
        if (
            (run.row.model, made["revision"]) == (cell.card.name, cell.card.revision)
            and (run.options, run.row.label_map) == (cell.options, cell.label_map or {})
            and not made.keys() & {"random_weights", "prompt"}
            and not maps.description.items_newer_than(run.row.corpus_revision)
        ):
            return run.id
    return None
