"""Small, reviewed, evidence-backed lessons for coding agents.

The names in `__all__` are the public API (docs/python-api.md). Every submodule is internal.
"""

from expcap.base.errors import ExpcapError, NeedsPerson, UsageError

__all__ = ["ExpcapError", "NeedsPerson", "Project", "UsageError"]
__version__ = "0.1.0"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.project import Project
else:

    def __getattr__(name):
        # Every hook imports this package, and most need only a small part of it.
        if name != "Project":
            raise AttributeError(f"module 'expcap' has no attribute {name!r}")
        from expcap.project import Project

        return Project
