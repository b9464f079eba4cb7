"""The training loop and what it needs. `recipes`, `examples` and `scoring` import no torch."""
