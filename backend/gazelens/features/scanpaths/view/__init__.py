"""The types of both jobs' `tables` and checkpoints, and the `findings` that those give."""
