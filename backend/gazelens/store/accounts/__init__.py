"""Users, how they sign in, and what they may see, change and load."""
