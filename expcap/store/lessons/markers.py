"""What warnings remember, as empty files beside the compiled patterns. No settings, lock or database is needed."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.store import files
from expcap.store.lessons import patterns
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.workspace import Checkout

EVERY_LESSON = "*"
_GIVEN = "given-"
_DAYS_TO_RESUME = 90


class Markers:
    def __init__(self, checkout: Checkout, environ: Mapping[str, str]) -> None:
        stem = patterns.path(checkout, environ).removesuffix(".json")
        self._folder = f"{stem}-warnings"
        # Every worktree shares these. In git's own folder, the guard protects a name that starts like this.
        shared = checkout.repository.common if checkout.repository else os.path.dirname(stem)
        self._muted = os.path.join(shared, f"{os.path.basename(stem)}-muted-")

    def claim_warning(self, conversation: str, agent: str, lesson_id: str) -> bool:
        """Return True only once for each lesson and agent, even among parallel calls."""
        os.makedirs(self._folder, exist_ok=True)
        try:
            open(self._given(conversation, agent, lesson_id), "x").close()
        except FileExistsError:
            return False
        return True

    def release_warning(self, conversation: str, agent: str, lesson_id: str) -> None:
        files.remove(self._given(conversation, agent, lesson_id))

    def has_passed(self, pattern: str) -> bool:
        return os.path.exists(self._passed(pattern))

    def note_passed(self, pattern: str) -> None:
        if not self.has_passed(pattern):
            files.write(self._passed(pattern), "", durable=False)

    def is_muted(self, lesson_id: str) -> bool:
        return any(os.path.exists(self._muted + digest(name)) for name in (lesson_id, EVERY_LESSON))

    def mute(self, lesson_id: str) -> None:
        files.write(self._muted + digest(lesson_id), "")

    def unmute(self, lesson_id: str) -> None:
        folder, prefix = os.path.split(self._muted)
        wanted = prefix if lesson_id == EVERY_LESSON else prefix + digest(lesson_id)
        for name in files.names(folder):
            if name.startswith(wanted):
                files.remove(os.path.join(folder, name))

    def sweep(self) -> None:
        """Forget the warnings of conversations that nobody will resume."""
        for name in files.names(self._folder):
            path = os.path.join(self._folder, name)
            if name.startswith(_GIVEN) and files.age(path) > _DAYS_TO_RESUME * clock.DAY:
                files.remove(path)

    def _given(self, conversation: str, agent: str, lesson_id: str) -> str:
        return os.path.join(self._folder, _GIVEN + digest(conversation, agent, lesson_id))

    def _passed(self, pattern: str) -> str:
        return os.path.join(self._folder, f"passed-{digest(pattern)}")
