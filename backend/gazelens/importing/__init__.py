"""From what files say to a corpus: linking, placing and versions. It knows no database.

An import goes through three steps:

- `preparing` turns its parsed files into `statements`, which are stored.
- `deriving` makes the corpus anew from the statements of all its imports and the user's edits. So
  the order of the imports does not matter, and any of them can be deleted.
- `assembly` compares that with the corpus as it was: what is new, and what to warn of or to ask.
"""
