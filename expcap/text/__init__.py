"""Pure functions on text: Markdown, front matter, redaction, error signatures and words."""
