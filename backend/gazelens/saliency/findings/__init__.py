"""What a view concludes, beside its yardsticks and under other choices."""
