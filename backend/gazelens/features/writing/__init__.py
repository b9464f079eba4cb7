"""What people and models read for each word that they write (Ikhwantri 2024, chapter 4)."""

from gazelens.features.writing import page, params
from gazelens.features.writing.view import macro, micro, steps, writers
from gazelens.registry import Feature
from gazelens.saliency.choices import Choices
from gazelens.saliency.defaults import no_defaults
from gazelens.saliency.runs import Run
from gazelens.saliency.view_kinds import ViewKind
from gazelens.saliency.writings import WritingChoices


def _is_writing_run(run: Run | None) -> bool:
    return bool(run and run.decoding)


FEATURE = Feature(
    views=[
        ViewKind(
            "steps",
            "Writing, word by word",
            params.StepsChoices,
            steps.steps_view,
            page.steps_page,
            question="Look",
            follows_gaze=False,
            defaults=steps.steps_defaults,
            takes_run=_is_writing_run,
        ),
        ViewKind(
            "macro",
            "Writing: whole text",
            WritingChoices,
            macro.macro_view,
            page.macro_page,
            runs="all",
            takes_run=_is_writing_run,
        ),
        ViewKind(
            "micro",
            "Writing: each word",
            WritingChoices,
            micro.micro_view,
            page.micro_page,
            runs="all",
            takes_run=_is_writing_run,
        ),
        ViewKind(
            "writers",
            "Writers",
            Choices,
            writers.writers_view,
            page.writers_page,
            runs="none",
            question="Look",
            follows_gaze=False,
            defaults=no_defaults,
        ),
    ],
)
