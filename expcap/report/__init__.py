"""Status, doctor and the dashboard."""
