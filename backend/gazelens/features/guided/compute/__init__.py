"""The networks, training and scores of attention that gaze guides (Barrett 2018, chapter 9)."""
