"""What an ablation's result says."""
