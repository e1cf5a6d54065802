"""Find a person's corrections in a conversation."""
