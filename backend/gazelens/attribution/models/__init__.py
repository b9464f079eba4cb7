"""Find, describe, load and keep models."""
