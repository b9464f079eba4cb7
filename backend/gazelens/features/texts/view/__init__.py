"""The table of texts, one text under any number of maps, and an experiment's versions of it."""
