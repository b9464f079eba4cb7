"""The exact public files of each corpus in the catalogue, by kind of corpus."""
