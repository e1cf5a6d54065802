"""Evidence on disk: one immutable JSON file for each event.

Writers drop files into an inbox, which needs no lock and no database. The ledger files them under their kind.
"""

from __future__ import annotations

import json
import os

from expcap.model.errors import ExpcapError
from expcap.model.events import Activation, Event, read_event
from expcap.model.redact import redact_all
from expcap.model.versions import parse_json
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Evidence:
    def __init__(self, runtime: str, spool: Callable[[bool], str]) -> None:
        """`spool(create)` names the inbox to use while `runtime` cannot be written, or nothing if there is none."""
        self.root = os.path.join(runtime, "evidence")
        self.inbox = os.path.join(self.root, "inbox")
        self._spool = spool

    def append(self, event: Event) -> None:
        """Redact and store. An event whose id is already filed is dropped later, so a retry counts once."""
        text = json.dumps(redact_all(event.document()), ensure_ascii=False) + "\n"
        durable = not isinstance(event, Activation)  # Every prompt makes one, and hooks cannot wait for the disk.
        try:
            files.write(os.path.join(self.inbox, f"{event.id}.json"), text, durable=durable)
        except OSError as error:
            try:
                files.write(os.path.join(self._spool(True), f"{event.id}.json"), text, durable=durable)
            except OSError:
                cause = (error.strerror or str(error)).lower()
                raise ExpcapError(f"cannot write to {self.root} ({cause}); free space or set EXPCAP_HOME") from None

    def waiting(self) -> list[str]:
        inboxes = filter(None, (self.inbox, self._spool(False)))
        return [os.path.join(inbox, name) for inbox in inboxes for name in files.names(inbox, ".json")]

    def folder(self, kind: type[Event]) -> str:
        return os.path.join(self.root, kind.FOLDER)

    def path(self, kind: type[Event], event_id: str) -> str:
        return os.path.join(self.root, kind.FOLDER, f"{event_id}.json")

    def file(self, source: str, event: Event) -> None:
        """Move a waiting event to its place, never over one that is already there."""
        target = self.path(type(event), event.id)
        if not os.path.exists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            if os.path.dirname(source) == self.inbox:
                os.replace(source, target)
            else:
                files.write_json(target, redact_all(event.document()))
        files.remove(source)

    def adopt(self, runtime: str) -> None:
        """Take over another runtime root's events, and remove what was derived from them."""
        import shutil

        other = os.path.join(runtime, "evidence")
        os.makedirs(self.inbox, exist_ok=True)
        for folder in files.names(other):
            for name in files.names(os.path.join(other, folder), ".json"):
                shutil.move(os.path.join(other, folder, name), os.path.join(self.inbox, name))
        shutil.rmtree(runtime, ignore_errors=True)

    def set_aside(self, source: str) -> None:
        """Keep an unreadable file where it no longer slows every run."""
        import shutil

        os.makedirs(os.path.join(self.root, "unreadable"), exist_ok=True)
        shutil.move(source, os.path.join(self.root, "unreadable", os.path.basename(source)))


def read_file(path: str) -> Event:
    return read_event(parse_json(files.read_text(path)))
