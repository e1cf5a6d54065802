"""Rank lessons by their words, and decide which are worth delivering."""
