"""How alike readers are."""
