"""One archive of an installation, and the way back into an empty or a used one.

`saving` writes it. `restoring` reads it into a database of its own (`staging`), validates it
(`checks`), decides what becomes of each corpus (`planning`) and stores that (`merging`).
"""
