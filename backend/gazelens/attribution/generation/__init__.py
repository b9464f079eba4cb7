"""Models that write a text: decoding, a matrix of scores for an output, and ablation.

`options` imports no torch, so that the web process can use it.
"""
