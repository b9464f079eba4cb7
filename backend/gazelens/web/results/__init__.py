"""The figures on jobs' pages, by kind."""

from gazelens.store.schema import Json
from gazelens.web.results import guided, language, misreadings, preference, synthetic, training
from gazelens.web.results.progress import Progress

_SHOWN = training.SHOWN | language.SHOWN | guided.SHOWN | synthetic.SHOWN | preference.SHOWN
_SHOWN |= misreadings.SHOWN


def shown_of(progress: Progress) -> Json:
    show = _SHOWN.get(progress.job.kind)
    return show(progress) if show else {}
