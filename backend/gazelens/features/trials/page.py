"""The form that cleans a corpus."""

from gazelens.features.trials.params import common_messages
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.maps import Maps
from gazelens.wording import count


def _period_messages(maps: Maps) -> dict[str, dict[str, str]]:
    """By field, the values to offer, each with a remark."""
    found = common_messages(maps.session, maps.corpus.id)
    offered = {message: f"in {count(trials, 'trial')}" for message, trials in found.items()}
    return {"period_start": offered, "period_end": offered}


def cleaning_form(form: LaunchForm) -> None:
    """Starts from the corpus's present recipe."""
    form.start = form.maps.corpus.recipe | form.start
    form.suggestions = _period_messages(form.maps)
