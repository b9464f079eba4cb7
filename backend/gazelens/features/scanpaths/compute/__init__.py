"""Eyettention (Deng et al. 2023), which predicts the next fixated word, and how it is tested.

A scanpath, or `path`, is the indices of the fixated words in order. `examples` takes people's from
trials, and `moves` turns them into what is predicted. `encoder`, `network`, `fitting` and `sampler`
are the model, and import torch. `baselines` and `realism` are what it is measured by.
"""
