"""Uploads, imports and their statements, and the rows that follow from them."""
