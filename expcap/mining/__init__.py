"""Find what recurs in the stored conversations: the project's traps, and the person's rules."""
