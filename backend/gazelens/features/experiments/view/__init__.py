"""A controlled experiment's factors, regions and contrasts."""
