"""Exports with a row for each sample or event: Tobii, SMI, Gazepoint and BIDS."""
