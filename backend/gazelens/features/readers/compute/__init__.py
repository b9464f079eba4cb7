"""How alike readers are: Kendall's tau within texts, and split-half reliability over all words."""
