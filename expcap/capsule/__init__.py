"""The private capsule, and the audits."""
