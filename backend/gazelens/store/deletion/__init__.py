"""Delete something with all that was made from it, and leave no copy."""
