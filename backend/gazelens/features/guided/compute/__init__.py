"""Attention that gaze guides (Barrett 2018, chapter 9)."""
