"""What several reports show in detail: harm, a failure with its fix, open traps, and what tooling could enforce."""
