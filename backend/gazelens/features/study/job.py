"""A study: corpora by models by methods by seeds, as jobs of its own, and then its tables."""

from functools import partial

from sqlalchemy.orm import Session

from gazelens.errors import GazelensError
from gazelens.features.attribute.params import Attribute
from gazelens.features.study.params import Study
from gazelens.features.study.view.plan import Plan, plan_study
from gazelens.features.study.view.tables import StudyRun, study_tables
from gazelens.features.train.params.data import add_missing
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, enqueue, require_children_done
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.jobs.results import Result
from gazelens.store.schema import CheckpointRow, JobRow
from gazelens.tables import Json
from gazelens.wording import count

_PLAN = "plan"
_BELOW_SINGLE_JOBS = -1  # or a job launched a minute later would wait for all of the study's


def _queue(plan: Plan, session: Session, study: JobRow) -> list[JobRow]:
    """Those of one model follow each other, so that a worker loads it once."""
    add = partial(enqueue, session, parent=study, priority=_BELOW_SINGLE_JOBS)
    trainings: dict[str, JobRow] = {}
    jobs: dict[int, JobRow] = {}
    keys = [c.training.model_dump_json() if c.training else c.card.name for c in plan.cells]
    for index in sorted(range(len(keys)), key=lambda index: keys.index(keys[index])):
        cell, key = plan.cells[index], keys[index]
        model, after = cell.card.name, []
        if cell.training:
            trainings[key] = trainings.get(key) or add(cell.training)
            after = [trainings[key]]
            model = cell.training.model_name(trainings[key].id, cell.training.seed[0])
        if cell.run_id is None:
            options = cell.options.model_dump(include=set(cell.options.relevant()))
            own = Attribute(corpus=cell.corpus, model=model, label_map=cell.label_map, **options)
            jobs[index] = add(own, after=after)
    runs = [
        vars(StudyRun(cell.family, cell.seed, cell.run_id or jobs[index].id, bool(cell.run_id)))
        for index, cell in enumerate(plan.cells)
    ]
    value = {"runs": runs, "left_out": plan.left_out}
    session.merge(CheckpointRow(job_id=study.id, key=_PLAN, value=value))
    return [*trainings.values(), *jobs.values()]


def run(parameters: Study, context: Context) -> Result:
    """It is run up to three times: to fetch training data, to queue its jobs, and to sum up."""
    require_children_done(context)
    if _PLAN not in context.checkpoints():
        delegate(context, lambda session, job: add_missing(session, job, parameters.data))
        context.say("Planning")
        with context.store.read() as session:
            plan = plan_study(session, parameters)
        delegate(context, partial(_queue, plan))
    stored = context.checkpoints()[_PLAN]
    runs = [StudyRun(**each) for each in stored["runs"]]
    tables: dict[str, list[Json]] = {}
    revisions, unseen = {}, {each.run_id for each in runs}
    context.say("Comparing with gaze")
    for number, name in enumerate(parameters.corpus):
        context.advance(number / len(parameters.corpus))
        with context.store.read() as session:
            maps = Maps(session, open_corpus(session, name))
            here = {run.id for run in maps.runs}
            own = [each for each in runs if each.run_id in here]
            unseen -= here
            for table, rows in study_tables(maps, own, parameters.model).items():
                tables.setdefault(table, []).extend({"corpus": name, **row} for row in rows)
        revisions[maps.corpus.id] = maps.corpus.revision
    if unseen:
        raise GazelensError(
            f"{len(unseen):,} of its runs had been deleted. Launch the study again, which reuses "
            "the others."
        )
    reused = sum(each.reused for each in runs)
    return Result(
        {**tables, "left_out": stored["left_out"]},
        revisions,
        message=f"{count(len(runs), 'run')}, {reused or 'none'} of them reused",
    )
