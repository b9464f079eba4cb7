"""Recordings of reading, typing and speech, and the measures that follow from them."""
