"""The review queue on a terminal."""
