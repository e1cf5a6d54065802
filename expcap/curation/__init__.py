"""Show what the history holds: to a person, and to their own model, whose lessons are checked and only proposed."""
