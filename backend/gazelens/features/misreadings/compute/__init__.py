"""The features, ensembles and cross-validation that find misreadings (Barrett 2018, chapter 10)."""
