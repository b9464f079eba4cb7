"""Give a corpus's texts their parts of speech, parses and discourse units."""

from gazelens.features.annotate import params
from gazelens.jobs.kind import JobKind
from gazelens.registry import Feature

FEATURE = Feature(
    jobs=[
        JobKind(
            "Tag parts of speech",
            "Tag a corpus with the best tagger that is installed. A corpus's own tags are kept.",
            params.Tag,
            run="tag_corpus",
        ),
        JobKind(
            "Find discourse units",
            "Cut each text into clause-like discourse units. Units from your own files are kept.",
            params.Segment,
            run="segment_corpus",
        ),
    ],
)
