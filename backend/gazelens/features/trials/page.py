"""The form that cleans a corpus."""

from gazelens.features.trials.params import common_messages
from gazelens.jobs.forms import LaunchForm
from gazelens.saliency.maps import Maps
from gazelens.wording import count


def _period_messages(maps: Maps) -> dict[str, dict[str, str]]:
    """For the two ends of the interest period, the messages to suggest and how common each is."""
    trials_by_message = common_messages(maps.session, maps.corpus.id)
    offered = {
        message: f"in {count(trials, 'trial')}" for message, trials in trials_by_message.items()
    }
    return {"period_start": offered, "period_end": offered}


def cleaning_form(form: LaunchForm) -> None:
    """Fill the form with the corpus's present recipe, and suggest its trials' messages."""
    form.start = form.maps.corpus.recipe | form.start
    form.suggestions = _period_messages(form.maps)
