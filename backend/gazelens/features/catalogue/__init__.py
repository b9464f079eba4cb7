"""Add a public corpus."""

from gazelens.features.catalogue import params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Add a corpus",
            "Fetch a corpus from the catalogue.",
            params.AddCorpus,
            run="add_corpus",
            offered=False,
        ),
    ],
)
