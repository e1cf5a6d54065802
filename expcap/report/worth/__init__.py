"""Is a lesson worth having? How often its trap was met before it was approved, and since."""
