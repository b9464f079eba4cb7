"""What people and models read for each word that they write (Ikhwantri 2024, chapter 4)."""

from gazelens.features.writing import page, params
from gazelens.features.writing.view import macro, micro, steps, writers
from gazelens.registry import Feature
from gazelens.saliency.choices import Choices
from gazelens.saliency.defaults import no_defaults
from gazelens.saliency.needs import GAZE, RECORD, Need, Step, has_written_texts, launch
from gazelens.saliency.runs import Run
from gazelens.saliency.view_kinds import ViewKind
from gazelens.saliency.writings import WritingChoices, writing_runs


def _is_writing_run(run: Run | None) -> bool:
    return bool(run and run.decoding)


_WRITERS = Need(
    "texts that people wrote, with their keystrokes",
    has_written_texts,
    [Step("Upload Translog logs", "/upload"), RECORD],
    missing="writing",
)
_WRITTEN = Need(
    "a run of a model that writes",
    lambda maps: bool(writing_runs(maps)) or has_written_texts(maps),  # people will do as well
    [launch("Run a model that writes", "attribute", "decoding=free")],
    missing="steps",
)
FEATURE = Feature(
    views=[
        ViewKind(
            "steps",
            "Writing, word by word",
            params.StepsChoices,
            steps.steps_view,
            page.steps_page,
            asks="What was read for each written word?",
            needs=[_WRITTEN],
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
            asks="Does a summariser draw on the parts that people read?",
            needs=[GAZE, _WRITTEN],
            runs="all",
            takes_run=_is_writing_run,
        ),
        ViewKind(
            "micro",
            "Writing: each word",
            WritingChoices,
            micro.micro_view,
            page.micro_page,
            asks="Do a model and a writer read the same for each word that they write?",
            needs=[_WRITERS, GAZE],
            runs="all",
            takes_run=_is_writing_run,
        ),
        ViewKind(
            "writers",
            "Writers",
            Choices,
            writers.writers_view,
            page.writers_page,
            asks="How long did each writer read and type?",
            needs=[_WRITERS],
            runs="none",
            question="Look",
            follows_gaze=False,
            defaults=no_defaults,
        ),
    ],
)
