"""Shortlist, rank, gate, policy, plan, render."""
