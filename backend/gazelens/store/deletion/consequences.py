"""What a deletion would take with it, and whose that is, for the user to read beforehand.

Of what is somebody else's, it gives the kind, the number and the owner, and never a title.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from gazelens.importing.deriving import Derived
from gazelens.store.accounts.access import access_of
from gazelens.store.accounts.users import user_names
from gazelens.store.corpora import links
from gazelens.store.corpora.corpus import corpus_row
from gazelens.store.corpora.items import load_items
from gazelens.store.deletion import deleting
from gazelens.store.deletion.deleting import Plan
from gazelens.store.imports.matching import match_items, scores_of_lost_questions
from gazelens.store.jobs.queue import ACTIVE, PIN
from gazelens.store.runs import trained_models
from gazelens.store.runs.trained_models import TrainingNote
from gazelens.store.schema import CorpusRow, ItemRow, JobRow, LinkRow, RunRow, ScoreRow
from gazelens.wording import count, first_few

Owned = tuple[str | None, str]  # an owner's id, and a noun
_BACKUPS = "Backups and downloads that were made earlier keep their copy."


@dataclass(frozen=True)
class Option:
    """Something more that could go. `name` is the deletion's parameter that says yes."""

    name: str
    question: str


@dataclass(frozen=True)
class Consequences:
    question: str
    consequences: list[str]
    option: Option | None = None


def _whose(session: Session, owner_id: str | None) -> str:
    """A phrase such as " of yours", to follow a noun. On a laptop, nothing has an owner."""
    names = user_names(session)
    if owner_id not in names:
        return " without an owner" if names else ""
    return " of yours" if owner_id == access_of(session).user_id else f" of {names[owner_id]}'s"


def _counted(numbers: dict[str, int]) -> str:
    return ", ".join(count(number, noun) for noun, number in numbers.items() if number)


def _by_owner(session: Session, things: Iterable[Owned]) -> list[str]:
    """A phrase for each owner, such as "2 pins, 1 result of ben's"."""
    owners: dict[str, Counter[str]] = {}
    for owner_id, noun in things:
        owners.setdefault(_whose(session, owner_id), Counter())[noun] += 1
    return [
        _counted(dict(sorted(nouns.items()))) + whose for whose, nouns in sorted(owners.items())
    ]


def _noun(session: Session, job: JobRow) -> str:
    if job.kind == PIN:
        return "pin"
    if job.status != "done":
        return "unfinished job"
    return "run" if session.get(RunRow, job.id) else "result"


def _models(session: Session, notes: Iterable[TrainingNote]) -> list[Owned]:
    return [(trained_models.owner_of(session, note), "trained model") for note in notes]


def _owned_work(session: Session, plan: Plan) -> list[Owned]:
    jobs = [job for job in plan.jobs if job.kind not in ("import", "add-corpus")]
    work = [(job.owner_id, _noun(session, job)) for job in jobs]
    return work + _models(session, plan.models.values())


def _deletion_lines(session: Session, data: dict[str, int], work: Iterable[Owned]) -> list[str]:
    lines = [f"This deletes {_counted(data)}."] if any(data.values()) else []
    return lines + [f"It also deletes {phrase}." for phrase in _by_owner(session, work)]


def _data_counts(plan: Plan) -> dict[str, int]:
    return {"trial": len(plan.trials), "original file": len(plan.files)}


def _models_that_stay(session: Session, plan: Plan) -> list[str]:
    notes = trained_models.models_from(session, plan.corpus.id)
    staying = [note for name, note in notes.items() if name not in plan.models]
    return [
        f"Trained with this corpus and not deleted: {phrase}. The Models page deletes models."
        for phrase in _by_owner(session, _models(session, staying))
    ]


def _corpus_phrase(session: Session, corpus: CorpusRow) -> str:
    if corpus.owner_id in (None, access_of(session).user_id):
        return corpus.name
    return f"{user_names(session).get(corpus.owner_id or '')}'s corpus {corpus.name}"


def of_corpus(session: Session, name: str) -> Consequences:
    """What deleting this corpus would delete, and which trained models would stay."""
    plan = deleting.plan_corpus(session, name)
    corpus = plan.corpus
    items = session.scalar(select(func.count(ItemRow.id)).filter_by(corpus_id=corpus.id)) or 0
    data = {"item": items, "reader": len(plan.readers), **_data_counts(plan)}
    unrevoked = [link for link in links.links_of(session, corpus.id) if not link.revoked]
    work = _owned_work(session, plan) + [(link.owner_id, "recording link") for link in unrevoked]
    lines = _deletion_lines(session, data, work) + _models_that_stay(session, plan)
    if any(job.parameters.get("corpus") not in (None, corpus.name) for job in plan.jobs):
        lines.append(
            "That includes work on other corpora that was made with this one or its models."
        )
    return Consequences(f"Delete {_corpus_phrase(session, corpus)} for good?", [*lines, _BACKUPS])


def _runs_on(session: Session, plan: Plan, keys: set[str], other_run_ids: set[str]) -> list[Owned]:
    """The runs that stay and have scores on these items, or are among `other_run_ids`."""
    scores = select(ScoreRow.run_id, ItemRow.key).join(ItemRow).filter_by(corpus_id=plan.corpus.id)
    runs = {run_id for run_id, key in session.execute(scores) if key in keys} if keys else set()
    jobs = session.scalars(select(JobRow).where(JobRow.id.in_(runs | other_run_ids)))
    return [(job.owner_id, "run") for job in jobs if job not in plan.jobs]


def of_import(session: Session, name: str, import_id: str) -> Consequences:
    """What deleting this import would delete, and how the rest of its corpus would change."""
    plan = deleting.plan_import(session, name, import_id)
    assert plan.derived is not None
    stored = load_items(session, plan.corpus.id)
    staying = match_items(plan.derived.items, stored)
    deleted = [item for item in set(stored) - set(staying.values()) if len(item.text)]
    staying_ids = {item.id for item in staying.values()}
    counts = {
        "item": len({item.id for item in deleted} - staying_ids),
        "item version": sum(item.id in staying_ids for item in deleted),
        **_data_counts(plan),
    }
    lines = _deletion_lines(session, counts, _owned_work(session, plan))
    if plan.readers:
        lines.append(
            f"These readers have no other trial, and go too: {first_few(plan.readers, 12)}."
        )
    lines += _changes_to_trials(plan.derived)
    losing_scores = {item.key for item in deleted}
    for item in plan.derived.items:
        if (old := staying.get(item.key)) and old.text.wording != item.text.wording:
            losing_scores.add(old.key)
    on_questions = scores_of_lost_questions(session, plan.corpus.id, plan.derived.items, staying)
    runs = _runs_on(session, plan, losing_scores, set(on_questions.values()))
    lines += [f"Scores of items go from {phrase}." for phrase in _by_owner(session, runs)]
    if (link := session.get(LinkRow, import_id)) and link.is_open:
        lines.append("Its recording link stays open.")
    question = f"Delete this import of {_corpus_phrase(session, plan.corpus)} for good?"
    return Consequences(question, [*lines, _BACKUPS])


def _changes_to_trials(derived: Derived) -> list[str]:
    lines = []
    trials = [trial for trial in derived.trials if trial.stored]
    if waiting := sum(trial.stored[0].has_words and not trial.has_words for trial in trials):
        lines.append(
            f"Other imports have {count(waiting, 'trial')} whose words or boxes are from this one. "
            "They stay, and wait for words again."
        )
    if changing := sum(trial.is_changed and trial.has_words for trial in trials):
        lines.append(f"{count(changing, 'trial')} will have only what other imports say of them.")
    return lines


def of_reader(
    session: Session, name: str, key: str, with_shared_files: bool = False
) -> Consequences:
    """What deleting this reader would delete. Files that hold other readers too are an option."""
    plan = deleting.plan_reader(session, name, key, with_shared_files)
    lines = _deletion_lines(session, _data_counts(plan), [])
    lines += [
        f"It also deletes what shows or lists this reader: {phrase}."
        for phrase in _by_owner(session, _owned_work(session, plan))
    ]
    lines.append("Other results and pins stay, marked as out of date and without the name.")
    lines += _models_that_stay(session, plan)
    option = None
    if plan.shared_files:
        names = first_few([file["name"] for file in plan.shared_files])
        lines.append(f"These original files hold other readers too, and can stay: {names}.")
        option = Option(
            "with_shared_files",
            f"The data of {key} is also in these original files: {names}. Delete them too? "
            "The other readers' trials stay either way.",
        )
    question = f"Delete the reader {key} from {_corpus_phrase(session, plan.corpus)} for good?"
    return Consequences(question, [*lines, _BACKUPS], option)


def of_run(session: Session, name: str, run_id: str) -> Consequences:
    """What deleting this run of the corpus `name` would delete."""
    run, job = deleting.run_to_delete(session, name, run_id), session.get(JobRow, run_id)
    items = session.scalar(select(func.count(ScoreRow.item_id.distinct())).filter_by(run_id=run.id))
    whose = _whose(session, job.owner_id if job else None)
    lines = [
        f"This deletes 1 run{whose}, with its log and its scores on {count(items or 0, 'item')}.",
        "Pins and results that were made from it stay. Its model stays.",
    ]
    return Consequences("Delete this run for good?", lines)


def of_model(session: Session, name: str) -> Consequences:
    """What deleting this trained model would delete, and whose jobs would then fail."""
    note = deleting.model_to_delete(session, name)
    lines = [f"This deletes the weights of {_by_owner(session, _models(session, [note]))[0]}."]
    active = session.scalars(select(JobRow).where(JobRow.status.in_(ACTIVE)))
    waiting = [job for job in active if name in trained_models.models_named_in(job.parameters)]
    failing = _by_owner(session, [(job.owner_id, "unfinished job") for job in waiting])
    lines += [f"Without it, {phrase} will fail." for phrase in failing]
    lines.append("Its runs and results stay, but cannot be repeated.")
    return Consequences(f"Delete {name} for good?", lines)


def of_link(session: Session, name: str, link_id: str) -> Consequences:
    """What revoking this link of the corpus `name` would do."""
    access_of(session).require_manager(corpus := corpus_row(session, name))
    link = links.link_row(session, link_id, corpus.id)
    lines = [
        f"This closes 1 recording link{_whose(session, link.owner_id)}. A participant who is "
        "reading now loses that text.",
        f"What it has collected stays: {count(links.recordings_of(session, link), 'recording')}.",
    ]
    return Consequences("Revoke this link for good?", lines)
