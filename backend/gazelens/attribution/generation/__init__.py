"""Models that generate a text: decoding, and a matrix of scores from an output to its source.

`capacity` and `options` import no torch, so that the web process can use them.
"""
