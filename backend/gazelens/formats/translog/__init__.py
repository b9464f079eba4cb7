"""Translog-II's logs of gaze and keys."""
