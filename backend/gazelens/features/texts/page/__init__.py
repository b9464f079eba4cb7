"""What the templates need: for the list of texts, for one text, and for a word's inspector."""
