"""OpenCode's transcripts."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.hosts.opencode import ADAPTER
from expcap.hosts.reader import Reader


class OpenCodeReader(Reader):
    host = ADAPTER.host

    @staticmethod
    def recognizes(record: Json) -> bool:
        return False


READER = OpenCodeReader
