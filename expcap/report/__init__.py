"""What people read about a project: status, inspect, the review queue, check, doctor and the dashboard."""
