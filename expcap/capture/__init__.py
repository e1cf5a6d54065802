"""From a trace to an episode to a candidate."""
