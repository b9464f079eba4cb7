"""Which words a reader misread, from gaze (Barrett 2018, chapter 10)."""
