"""A study's plan, its cost and its tables."""
