"""Putting expcap into a project and its hosts, and taking it out without a trace."""
