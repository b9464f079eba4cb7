"""The SDPC of a run: its measures of performance, its tests, and the view that joins them."""
