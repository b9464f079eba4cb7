"""The tables of ranking and of tuning, and what they say."""
