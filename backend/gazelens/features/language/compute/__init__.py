"""The learners of Barrett (2018). They need no GPU, and no torch."""
