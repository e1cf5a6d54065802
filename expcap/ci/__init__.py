"""What CI asks of a branch: `check`, `check-conflicts` and `verify`."""
