"""The launch form."""

from gazelens.jobs.forms import LaunchForm, Offer
from gazelens.saliency.maps import Maps
from gazelens.saliency.sources import baseline
from gazelens.text.baselines import BASELINES


def _predictors(maps: Maps) -> Offer:
    sources = [
        *maps.run_sources(),
        *(baseline(n) for n in BASELINES if n in ("position", "random")),
    ]
    return {str(source): maps.get(source).title for source in sources}


def reading_times_form(form: LaunchForm) -> None:
    """Offers the runs and baselines that may predict reading times."""
    form.offer("predictors", _predictors)
