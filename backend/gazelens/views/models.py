"""The models that a user can run or has run, with their scores."""

from sqlalchemy.orm import Session

from gazelens.store.corpora import corpus_rows
from gazelens.store.models import offered_models
from gazelens.store.schema import Json
from gazelens.store.trained import may_delete, sees_job_of, trained_models, training_note
from gazelens.views.answers import outcome_counts
from gazelens.views.maps import Maps, open_corpus
from gazelens.wording import count


def overlap_warning(maps: Maps, model: str) -> str | None:
    """For a trained model, unless all of this corpus was kept out of its training."""
    note = training_note(maps.session.info["settings"], model)
    if note is None:
        return None
    if note.get("corpus_id") != maps.corpus.id:
        unchecked = "This model was trained for another corpus"
    elif newer := maps.description.items_newer_than(note["corpus_revision"]):
        unchecked = f"{count(newer, 'item')} came or changed after this model's training"
    else:
        return None
    return f"{unchecked}, so it may have seen texts of {maps.corpus.name}."


def list_models(session: Session) -> list[Json]:
    """`training` is null unless Gazelens trained it. A score on a corpus is of its newest run."""
    notes = trained_models(session)
    used: dict[str, dict[tuple[str, str], Json]] = {}
    tasks = {name: note["task"] for name, note in notes.items()}
    names = {row.id: row.name for row in corpus_rows(session)}

    def training(note: Json) -> Json:
        """Its job and its corpus as they are now; null if gone."""
        job = note["job"] if sees_job_of(session, note) else None
        shown = {key: value for key, value in note.items() if key != "owner"}
        return shown | {"job": job, "corpus": names.get(note.get("corpus_id", ""))}

    for row in corpus_rows(session):
        maps = Maps(session, open_corpus(session, row.name))
        for run in (run for run in maps.runs if run.has_model and not run.is_control):
            model, prompt = run.row.model, run.row.provenance.get("prompt", "")
            tasks[model], counts = run.row.provenance["task"], outcome_counts(maps, run)
            earlier = used.setdefault(model, {}).get((row.name, prompt), {"runs": 0})
            used[model][row.name, prompt] = {
                "corpus": row.name,
                "prompt": prompt or None,
                "runs": earlier["runs"] + 1,
                "newest_run": run.id,
                "right": counts["right"],
                "judged": counts["right"] + counts["wrong"],
            }
    return [
        {
            "name": name,
            "task": tasks.get(name),
            "training": note and training(note),
            "may_delete": note is not None and may_delete(session, note),
            "corpora": list(used.get(name, {}).values()),
        }
        for name in dict.fromkeys([*notes, *used, *offered_models(session, [])])
        for note in [notes.get(name)]
    ]
