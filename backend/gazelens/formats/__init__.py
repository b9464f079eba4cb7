"""Parsers, one for each file format. Nothing outside this package knows a format."""
