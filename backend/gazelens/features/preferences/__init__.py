"""Gaze as preference feedback for tuning a language model (Kiegeland et al. 2024).

This feature is the pattern for new ones. Read it in this order; a part imports only earlier ones:

1. `compute`: the method, on plain values
2. `params`: what the user chooses, and the checks before a launch
3. `view`: the types of checkpoints and tables, and the findings
4. `job` and `page`: what a worker runs, and what frontend/features/preferences/ shows
5. `routes`: the one address that does not follow from a job kind
"""

from gazelens.features.preferences import page, params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature, Offer
from gazelens.ui.navigation import GAZE_AS_TEACHER

_PAPER = "Kiegeland et al. 2024"
FEATURE = Feature(
    jobs=[
        JobKind(
            "Make preference pairs",
            "Call each text positive or negative by gaze, judgements or a scorer, see how often "
            "that is right, and pair the texts for preference tuning.",
            params.PreferencePairs,
            run="make_pairs",
            paper=_PAPER,
            form=page.ranking_form,
            page=page.pairs_page,
        ),
        JobKind(
            "Tune on preferences",
            "Fine-tune a language model, teach it the tags [positive] and [negative] by direct "
            "preference optimisation (DPO) on each criterion's pairs, and judge what it writes.",
            params.PreferenceTuning,
            run="tune_models",
            paper=_PAPER,
            form=page.ranking_form,
            page=page.tuning_page,
        ),
        JobKind(
            "Try a prompt",
            "A tuned model continues a few words under either tag.",
            params.PreferencePrompt,
            run="continue_prompt",
            paper=_PAPER,
            form=page.prompt_form,
        ),
    ],
    offers=[Offer("train", GAZE_AS_TEACHER, [params.PreferencePairs, params.PreferenceTuning])],
)
