"""EyeLink's ASC and interest-area files."""
