"""`status`, and the words that the reports share."""
