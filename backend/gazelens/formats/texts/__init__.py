"""Texts, with or without questions."""
