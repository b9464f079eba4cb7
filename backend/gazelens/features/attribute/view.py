"""The models that a user can run or has run, with their accuracy on each corpus."""

from collections import Counter
from collections.abc import Iterator, Mapping

from sqlalchemy.orm import Session
from typing_extensions import TypedDict

from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.labels import LabelMap, is_unmapped
from gazelens.attribution.scores import left_out_sentences
from gazelens.saliency.answers import outcome_counts
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.saliency.runs import Run
from gazelens.store.accounts.allowed_models import is_deleted, offered_models
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.runs.exposure import left_out_items
from gazelens.store.runs.trained_models import TrainingNote, may_delete, sees_job_of, trained_models
from gazelens.tables import Json
from gazelens.wording import count


class CorpusScoreRow(TypedDict):
    """A model's runs on one corpus with one prompt. The answers are those of the newest."""

    corpus: str
    prompt: str | None
    runs: int
    newest_run: str
    right: int
    judged: int  # right or wrong
    left_out: str | None  # sentences on the answers that do not count


class ModelRow(TypedDict):
    """A model in the list of models."""

    name: str
    task: str | None  # None if it was neither trained nor run here
    training: Json | None  # its `TrainingNote`, if Gazelens trained it
    may_delete: bool
    corpora: list[CorpusScoreRow]


def list_models(session: Session) -> list[ModelRow]:
    """Those that the user sees: first the trained ones, then those that were run, then the rest."""
    notes = trained_models(session)
    tasks = {name: note["task"] for name, note in notes.items()}
    corpus_names = {corpus.id: corpus.name for corpus in corpus_rows(session)}

    scores: dict[str, dict[tuple[str, str], CorpusScoreRow]] = {}  # by model, corpus and prompt
    for maps, run in _model_runs(session):
        tasks[run.row.model] = run.row.provenance["task"]
        model_scores = scores.setdefault(run.row.model, {})
        key = (maps.corpus.name, run.row.provenance.get("prompt", ""))
        earlier_runs = model_scores[key]["runs"] if key in model_scores else 0
        model_scores[key] = _corpus_score(maps, run, earlier_runs + 1)

    models: list[ModelRow] = []
    for name in dict.fromkeys([*notes, *scores, *offered_models(session, [])]):
        if is_deleted(session.info["settings"], name):
            continue  # its runs stay with their corpora
        note = notes.get(name)
        models.append(
            {
                "name": name,
                "task": tasks.get(name),
                "training": _shown_note(session, note, corpus_names) if note else None,
                "may_delete": note is not None and may_delete(session, note),
                "corpora": list(scores.get(name, {}).values()),
            }
        )
    return models


def _model_runs(session: Session) -> Iterator[tuple[Maps, Run]]:
    """Each corpus's runs, oldest first, without controls and runs whose model cannot be loaded."""
    for corpus in corpus_rows(session):
        maps = Maps(session, open_corpus(session, corpus.name))
        for run in maps.runs:
            if run.has_model and not run.is_control:
                yield maps, run


def _corpus_score(maps: Maps, newest: Run, runs: int) -> CorpusScoreRow:
    counts = outcome_counts(maps, newest)
    return {
        "corpus": maps.corpus.name,
        "prompt": newest.row.provenance.get("prompt") or None,
        "runs": runs,
        "newest_run": newest.id,
        "right": counts["right"],
        "judged": counts["right"] + counts["wrong"],
        "left_out": " ".join(left_out_sentences(counts["left_out_because"])) or None,
    }


def _shown_note(session: Session, note: TrainingNote, corpus_names: Mapping[str, str]) -> Json:
    """Without its owner. Its job and its corpus are None if they are gone or private."""
    shown: Json = {key: value for key, value in note.items() if key != "owner"}
    shown["job"] = note["job"] if sees_job_of(session, note) else None
    shown["corpus"] = corpus_names.get(note.get("corpus_id", ""))
    return shown


def left_out_warning(maps: Maps, card: ModelCard, label_map: LabelMap) -> str | None:
    """Before a launch: on how many items the model's answer will not count, and why.

    Some of these items may have no label that the model could give anyway.
    """
    if card.kind in ("masked", "causal", "writing") or is_unmapped(label_map):
        return None

    def count_reasons() -> Counter[str]:
        reasons = left_out_items(maps.session, maps.corpus.id, card.name, card.revision, label_map)
        return Counter(reasons.values())

    key = ("left out", maps.corpus.revision, card.name, card.revision)
    sentences = [
        f"No answer will count on {items:,} of {count(maps.corpus.items, 'item')}: {reason}."
        for reason, items in maps.shared(key, count_reasons).items()
    ]
    return " ".join(sentences) or None
