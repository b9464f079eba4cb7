"""Moved to `keystrokes.py`."""

from gazelens.gaze.keystrokes import word_times

__all__ = ["word_times"]
