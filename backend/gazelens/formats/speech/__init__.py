"""Speech with the times of its words."""
