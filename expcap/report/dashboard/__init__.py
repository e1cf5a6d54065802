"""One static page, and the same data as JSON."""
