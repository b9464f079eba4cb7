"""Tag and parse a corpus's texts, or cut them into discourse units."""

from gazelens.features.annotate.job.segmenting import segment_corpus
from gazelens.features.annotate.job.tagging import tag_corpus

__all__ = ["segment_corpus", "tag_corpus"]
