"""The private capsule, the intake gate and the audits."""
