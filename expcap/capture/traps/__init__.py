"""Find failures and their fixes in a conversation."""
