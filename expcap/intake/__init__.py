"""The gate before any work: clarify, research, ask, or go ahead."""
