"""Living inside an agent: hooks, transcripts, the installer and MCP.

Each host has a row in `model/hosts.py`, and a folder of the same name here:

    __init__.py    ADAPTER, a `base.Adapter`: its hooks and its tools. Every hook loads this.
    transcript.py  READER, a subclass of `reader.Reader`: its transcripts.
    home.py        HOME, a subclass of `home.Home`: its user's folder. Optional.
"""

from __future__ import annotations

from expcap.model.hosts import HOSTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.hosts.base import Adapter


def load_adapter(name: str) -> Adapter:
    """Import one host's folder, so that a hook pays only for its own host."""
    adapter: Adapter = __import__(f"expcap.hosts.{name}", fromlist=["ADAPTER"]).ADAPTER
    return adapter


def all_adapters() -> list[Adapter]:
    return [load_adapter(name) for name in HOSTS]


def either(names: list[str]) -> str:
    """Join two or more hosts' names as "a, b or c"."""
    return f"{', '.join(names[:-1])} or {names[-1]}"
