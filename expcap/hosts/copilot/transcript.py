"""Copilot's transcripts."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.copilot import ADAPTER
from expcap.hosts.reader import Reader


class CopilotReader(Reader):
    host = ADAPTER.host

    @staticmethod
    def recognizes(record: Json) -> bool:
        return False


READER = CopilotReader
