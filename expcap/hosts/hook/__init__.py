"""One short process for each event of a conversation."""
