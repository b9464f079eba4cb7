"""From a file of any table format to a grid of text."""
