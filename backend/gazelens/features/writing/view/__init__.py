"""The views of writing: `macro`, `micro`, `steps` and `writers`, and what they share.

A step is one written word. A matrix has a saliency map of the source text for each step.
"""
