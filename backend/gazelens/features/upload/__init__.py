"""The user's own files: a preview of what they hold, and their import."""

from gazelens.features.upload import params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature
from gazelens.ui.import_controls import naming_controls

FEATURE = Feature(
    jobs=[
        JobKind(
            "Import files",
            "Add gaze recordings or texts to a corpus.",
            params.Import,
            run="import_files",
            offered=False,
            reword=naming_controls,
        ),
    ],
)
