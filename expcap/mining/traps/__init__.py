"""Traps: causes of failure that lie outside the code being written."""
