"""Other programs' databases, which expcap only reads."""
