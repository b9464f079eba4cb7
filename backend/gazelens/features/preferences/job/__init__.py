"""Gaze as preference feedback."""

from gazelens.features.preferences.params import (
    PreferencePairs,
    PreferencePrompt,
    PreferenceTuning,
    RankingOptions,
)
from gazelens.features.train.params.data import add_missing
from gazelens.jobs.context import Context
from gazelens.jobs.kind import delegate, require_children_done
from gazelens.store.jobs.results import Result


def _fetch(options: RankingOptions, context: Context) -> None:
    require_children_done(context)
    delegate(context, lambda session, job: add_missing(session, job, options.data))
    context.say("Preparing the texts")


def rank(options: PreferencePairs, context: Context) -> Result:
    _fetch(options, context)

    from gazelens.features.preferences.job.pairing import make_pairs

    return make_pairs(options, context)


def tune_models(options: PreferenceTuning, context: Context) -> Result:
    options.require_trl()  # a worker may lack what the web server has
    _fetch(options, context)

    from gazelens.features.preferences.job.tuning import tune

    return tune(options, context)


def continue_prompt(options: PreferencePrompt, context: Context) -> Result:
    context.say("Loading the model")

    from gazelens.features.preferences.job.prompt import try_prompt

    return try_prompt(options, context)
