"""Gaze as preference feedback."""

from gazelens.jobs.context import Context
from gazelens.jobs.kind import JobKind, delegate, require_children_done
from gazelens.jobs.kinds.preference.parameters import (
    PreferencePairs,
    PreferencePrompt,
    PreferenceTuning,
    RankingOptions,
)
from gazelens.jobs.kinds.train.data import add_missing
from gazelens.store.results import Result


def _fetch(options: RankingOptions, context: Context) -> None:
    require_children_done(context)
    delegate(context, lambda session, job: add_missing(session, job, options.data))
    context.say("Preparing the texts")


def _pairs(options: PreferencePairs, context: Context) -> Result:
    _fetch(options, context)

    from gazelens.jobs.kinds.preference.work import make_pairs

    return make_pairs(options, context)


def _tuning(options: PreferenceTuning, context: Context) -> Result:
    options.require_trl()  # a worker may lack what the web server has
    _fetch(options, context)

    from gazelens.jobs.kinds.preference.work import tune

    return tune(options, context)


def _prompt(options: PreferencePrompt, context: Context) -> Result:
    context.say("Loading the model")

    from gazelens.jobs.kinds.preference.work import try_prompt

    return try_prompt(options, context)


KINDS: tuple[JobKind, ...] = (
    JobKind(
        "Make preference pairs",
        "Call each text positive or negative by gaze, judgements or a scorer, see how often that "
        "is right, and pair the texts for preference tuning.",
        PreferencePairs,
        _pairs,
    ),
    JobKind(
        "Tune on preferences",
        "Fine-tune a language model, teach it the tags [positive] and [negative] by direct "
        "preference optimisation (DPO) on each criterion's pairs, and judge what it writes.",
        PreferenceTuning,
        _tuning,
    ),
    JobKind(
        "Try a prompt",
        "A tuned model continues a few words under either tag.",
        PreferencePrompt,
        _prompt,
    ),
)
