"""Living inside an agent: hooks, transcripts, the installer and MCP. Each host has a folder here."""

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
