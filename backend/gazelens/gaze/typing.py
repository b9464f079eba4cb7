"""Moved to `keystrokes.py`."""

from gazelens.gaze.keystrokes import TYPING_FEATURES, typing_features

__all__ = ["TYPING_FEATURES", "typing_features"]
