"""Turn notes, instruction files and archives into candidates."""
