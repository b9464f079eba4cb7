"""The two kinds of worker, and the checks of a machine."""
