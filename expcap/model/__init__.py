"""Typed records and pure text rules. Nothing here touches a file, a database or the terminal."""
