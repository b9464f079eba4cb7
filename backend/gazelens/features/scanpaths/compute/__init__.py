"""Synthetic readers: Eyettention (Deng et al. 2023), which predicts the next fixated word."""
