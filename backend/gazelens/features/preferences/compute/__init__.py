"""The method of Kiegeland et al. (2024), with no database or request.

In the order of a job:

- `recipes`: what each preset trains, and for how long
- `criteria`: the ways to call a text positive or negative
- `scorers`, `judge`: the criteria that need a model
- `pairs`: from verdicts on texts to pairs of a chosen and a rejected one
- `policy`, `tuning`: the language model, and its fine-tuning and DPO
- `measures`: how good its texts are

`scorers`, `judge`, `policy` and `tuning` import torch, so only a job may import them.
"""
