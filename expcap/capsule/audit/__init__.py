"""The privacy and cache audits."""
