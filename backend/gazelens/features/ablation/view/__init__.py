"""The two views of an ablation's result: its `curves`, and `faithfulness` against likeness."""
