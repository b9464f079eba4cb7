"""How alike maps are, vectorised over whole corpora. Plain arrays go in and out."""
