"""What is known about texts and words: treebanks, chunks, units, dictionaries and vectors."""
