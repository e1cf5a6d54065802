"""Results as text for people, and the interactive review."""
