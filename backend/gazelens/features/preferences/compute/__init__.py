"""Gaze as preference feedback, after Kiegeland et al. (2024): rank texts, pair them, and tune."""
