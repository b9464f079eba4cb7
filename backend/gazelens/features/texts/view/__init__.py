"""The list of texts, one text under any number of maps, its versions, and one word of it."""
