"""Everything that trains. `recipes`, `examples` and `scoring` import no torch."""
