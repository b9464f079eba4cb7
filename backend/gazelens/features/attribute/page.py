"""The form that launches a run."""

from gazelens.attribution.models.defaults import SUMMARY_MODEL
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.writings import has_writers, writing_runs
from gazelens.store.runs.outputs import has_references


def attribute_form(form: LaunchForm) -> None:
    """Where texts were written on the corpus, a model that writes comes first."""
    maps = form.maps
    has_written_texts = has_writers(maps) or has_references(maps.session, maps.corpus.id)
    if has_written_texts or form.given.get("decoding"):
        form.offer_models(writing_runs(maps), SUMMARY_MODEL)
