"""Immutable events, one file each, and the ledger that indexes them."""
