"""Who may approve, and how a lesson earns and loses its place."""
