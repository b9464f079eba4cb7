"""A study's job: it queues trainings and runs as its children, and then makes its tables."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import cast

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.errors import GazelensError
from gazelens.features.attribute.params import Attribute
from gazelens.features.study.params import Study
from gazelens.features.study.view.combinations import StudiedCorpus, StudyRun
from gazelens.features.study.view.plan import Cell, LeftOutRow, Plan, plan_study
from gazelens.features.study.view.tables import StudyTables, add_corpus_rows, empty_tables
from gazelens.features.train.params.data import add_missing
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, enqueue, require_children_done
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.jobs.results import Result
from gazelens.store.schema import CheckpointRow, JobRow
from gazelens.wording import count

_PLAN_KEY = "plan"
# Below that of single jobs, or one launched a minute later would wait for all of the study's.
_CHILD_PRIORITY = -1


class _PlanCheckpoint(TypedDict):
    runs: list[StudyRun]
    left_out: list[LeftOutRow]


def run_study(parameters: Study, context: Context) -> Result[StudyTables]:
    """It is run up to three times: to fetch training data, to queue its jobs, and to sum up."""
    require_children_done(context)
    if _PLAN_KEY not in context.checkpoints():
        delegate(context, lambda session, job: add_missing(session, job, parameters.data))
        context.say("Planning")
        with context.store.read() as session:
            plan = plan_study(session, parameters)
        delegate(context, partial(_queue_children, plan))
    return _sum_up(parameters, context, cast(_PlanCheckpoint, context.checkpoints()[_PLAN_KEY]))


def _queue_children(plan: Plan, session: Session, study: JobRow) -> list[JobRow]:
    """Queue the trainings and runs that do not exist yet, and store the plan's checkpoint."""
    add_child = partial(enqueue, session, parent=study, priority=_CHILD_PRIORITY)
    trainings: dict[str, JobRow] = {}
    new_runs: dict[int, JobRow] = {}  # by the cell's index
    for index in _order_by_model(plan.cells):
        cell = plan.cells[index]
        model, after = cell.card.name, []
        if cell.training:
            key = _model_key(cell)
            if key not in trainings:
                trainings[key] = add_child(cell.training)
            after = [trainings[key]]
            model = cell.training.model_name(trainings[key].id, cell.training.seed[0])
        if cell.run_id is None:
            options = cell.options.model_dump(include=set(cell.options.relevant()))
            run = Attribute(corpus=cell.corpus, model=model, label_map=cell.label_map, **options)
            new_runs[index] = add_child(run, after=after)
    runs = [
        StudyRun(
            family=cell.family,
            seed=cell.seed,
            run_id=cell.run_id or new_runs[index].id,
            reused=cell.run_id is not None,
        )
        for index, cell in enumerate(plan.cells)
    ]
    checkpoint: _PlanCheckpoint = {"runs": runs, "left_out": plan.left_out}
    # In the transaction that queues the children, so that neither is stored without the other.
    session.merge(CheckpointRow(job_id=study.id, key=_PLAN_KEY, value=checkpoint))
    return [*trainings.values(), *new_runs.values()]


def _model_key(cell: Cell) -> str:
    """Equal for the cells of one model, whether or not it is trained yet."""
    return cell.training.model_dump_json() if cell.training else cell.card.name


def _order_by_model(cells: Sequence[Cell]) -> list[int]:
    """The cells' indices. Those of one model follow each other, so that a worker loads it once."""
    by_model: dict[str, list[int]] = {}
    for index, cell in enumerate(cells):
        by_model.setdefault(_model_key(cell), []).append(index)
    return list(chain.from_iterable(by_model.values()))


def _sum_up(parameters: Study, context: Context, plan: _PlanCheckpoint) -> Result[StudyTables]:
    runs, tables = plan["runs"], empty_tables(plan["left_out"])
    revisions = {}
    missing_ids = {run["run_id"] for run in runs}
    context.say("Comparing with gaze")
    for number, name in enumerate(parameters.corpus):
        context.advance(number / len(parameters.corpus))
        with context.store.read() as session:
            maps = Maps(session, open_corpus(session, name))
            finished_ids = {run.id for run in maps.runs}
            missing_ids -= finished_ids
            corpus_runs = [run for run in runs if run["run_id"] in finished_ids]
            add_corpus_rows(tables, StudiedCorpus(name, maps, corpus_runs, parameters.model))
        revisions[maps.corpus.id] = maps.corpus.revision
    if missing_ids:
        raise GazelensError(
            f"{len(missing_ids):,} of its runs had been deleted. Launch the study again, which "
            "reuses the others."
        )
    reused = sum(run["reused"] for run in runs)
    message = f"{count(len(runs), 'run')}, {reused or 'none'} of them reused"
    return Result(tables, revisions, message=message)
