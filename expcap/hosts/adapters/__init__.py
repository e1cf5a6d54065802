"""One small adapter for each host: how it names things, and how it reports a command."""

from __future__ import annotations

from expcap.hosts.adapters.base import Adapter, HookEvent
from expcap.hosts.adapters.claude import Claude
from expcap.hosts.adapters.codex import Codex
from expcap.hosts.adapters.gemini import Gemini

__all__ = ["ADAPTERS", "Adapter", "HookEvent"]

ADAPTERS: dict[str, Adapter] = {adapter.name: adapter for adapter in (Claude(), Codex(), Gemini())}
