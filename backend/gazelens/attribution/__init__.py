"""Attribution: which tokens of its input a model's output depends on.

`explain.explain` joins a task adapter (`tasks`) with a method (`methods`), and `generation` does
the same for models that generate text. `models` finds and loads models, and `networks` defines the
LSTMs and CNNs that Gazelens trains.

The web process may import these, which load no torch: `options`, `scores`, `windows`, the table in
`methods`, and those modules of `models` and `generation` that their `__init__.py` names.
"""
