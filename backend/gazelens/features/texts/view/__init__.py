"""The table of texts, and one text under any number of maps."""
