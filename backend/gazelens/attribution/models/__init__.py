"""Find, describe, load and cache models.

`cache`, `declared`, `defaults`, `fit`, `hub`, `labels` and `provenance` import no torch.
"""
