"""Living inside an agent: hooks, transcripts, the installer and MCP."""
