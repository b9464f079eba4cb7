"""What a view concludes: scores beside their baselines and ceiling, tests, and sensitivity."""
