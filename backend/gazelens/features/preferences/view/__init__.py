"""The jobs' tidy tables and findings. A row is a `TypedDict` beside the code that fills it.

- `checkpoints`: what a running job stores, and the tables that its page can show at any time
- `agreement`: how often each criterion is right, which both jobs report
- `pairs`: the result of making pairs
- `tuning`: the result of tuning

The order of a table's columns is that of the literal that makes its rows.
"""
