"""The models that a user can run or has run, with their scores."""

from collections import Counter

from sqlalchemy.orm import Session

from gazelens.attribution.models.hub import ModelCard
from gazelens.attribution.models.labels import LabelMap, is_unmapped
from gazelens.attribution.scores import left_out_sentences
from gazelens.saliency.answers import outcome_counts
from gazelens.saliency.maps import Maps, open_corpus
from gazelens.store.accounts.allowed_models import offered_models
from gazelens.store.corpora.corpus import corpus_rows
from gazelens.store.runs.exposure import left_out_items
from gazelens.store.runs.trained_models import may_delete, sees_job_of, trained_models
from gazelens.tables import Json
from gazelens.wording import count


def left_out_warning(maps: Maps, card: ModelCard, label_map: LabelMap) -> str | None:
    """Before a launch. Some of these items may have no label that the model could give anyway."""
    if card.kind in ("masked", "causal", "writing") or is_unmapped(label_map):
        return None

    def count_reasons() -> Counter[str]:
        found = left_out_items(maps.session, maps.corpus.id, card.name, card.revision, label_map)
        return Counter(found.values())

    key = ("left out", maps.corpus.revision, card.name, card.revision)
    sentences = [
        f"No answer will count on {items:,} of {count(maps.corpus.items, 'item')}: {why}."
        for why, items in maps.shared(key, count_reasons).items()
    ]
    return " ".join(sentences) or None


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
                "left_out": " ".join(left_out_sentences(counts["left_out_because"])) or None,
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
