"""Everything that is read from or written to disk or a server."""
