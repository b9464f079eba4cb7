"""One scale for the words of all texts, slices of them, and the search among the slices."""
