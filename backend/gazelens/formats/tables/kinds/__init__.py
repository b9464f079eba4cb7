"""One parser for each thing that a table's rows can be."""
