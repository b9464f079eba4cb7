"""The segmenter of discourse units, and its weights."""
