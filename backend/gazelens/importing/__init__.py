"""From what files say to a corpus: linking, placing and versions. It knows no database."""
