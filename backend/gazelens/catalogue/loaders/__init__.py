"""One loader for each public corpus: from its pinned files to a dataset."""
