"""What a grid's columns mean, and their cells as typed values."""
