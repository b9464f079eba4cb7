"""The training loop and what it needs.

`curve`, `examples`, `fields`, `passages`, `recipes`, `schedules` and `scoring` import no torch.
"""
