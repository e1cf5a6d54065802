"""Claude Code keeps the transcripts of each working folder in a folder named after it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from expcap.hosts.home import Home
from expcap.store import files

_MAX_FOLDER_NAME = 200  # Claude Code cuts a longer name here, and adds a hash.


class ClaudeHome(Home):
    def transcript_folders(self, checkouts: Sequence[str]) -> list[str]:
        # A folder's name only narrows the search: /a/b-c and /a/b/c share one.
        stems = tuple(_dashed(checkout)[:_MAX_FOLDER_NAME] for checkout in checkouts)
        (projects,) = self.log_folders()
        return [os.path.join(projects, name) for name in files.names(projects) if _dashed(name).startswith(stems)]


def _dashed(path: str) -> str:
    return re.sub(r"[^a-z0-9]", "-", path.lower())


HOME = ClaudeHome
