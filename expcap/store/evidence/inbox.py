"""Evidence on disk: one immutable JSON file for each event.

Writers drop files into an inbox, which needs no lock and no database. The ledger files them under their kind.
"""

from __future__ import annotations

import json
import os
import time

from expcap.base.errors import ExpcapError
from expcap.base.versions import parse_json
from expcap.model.events import Activation, Event, read_event
from expcap.store import files
from expcap.text.redact import redact_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import TypeVar

    from expcap.base.record import Record
    from expcap.store.evidence.forgotten import Forgotten

    R = TypeVar("R", bound=Record)

_COARSEST_TICK_SECONDS = 3
RECEIPTS = "sent"  # The folder that lists what a project has sent to a team's store.
_KEPT_FOLDERS = ("reviews/drafts", "noted-here", "sessions", "exports")  # They cannot be made again.
_LONGEST_WRITE_SECONDS = 60


class Evidence:
    def __init__(self, runtime: str, spool: Callable[[bool], str]) -> None:
        """`spool(create)` names the inbox to use while `runtime` cannot be written, or nothing if there is none."""
        self.root = os.path.join(runtime, "evidence")
        self.inbox = os.path.join(self.root, "inbox")
        self._expired = os.path.join(self.root, "expired.txt")
        self._forgotten = os.path.join(self.root, "forgotten.json")
        self._spool = spool

    def append(self, event: Event) -> None:
        """Redact and store. An event whose id is already filed is dropped later, so a retry counts once."""
        text = _text(redact_all(event.document()))
        durable = not isinstance(event, Activation)  # Every prompt makes one, and hooks cannot wait for the disk.
        try:
            files.write(os.path.join(self.inbox, f"{event.id}.json"), text, durable=durable)
        except OSError as error:
            try:
                files.write(os.path.join(self._spool(True), f"{event.id}.json"), text, durable=durable)
            except OSError:
                cause = (error.strerror or str(error)).lower()
                raise ExpcapError(f"cannot write to {self.root} ({cause}); free space or set EXPCAP_HOME") from None

    def place(self, event: Event, *, durable: bool = False) -> None:
        """File a redacted event. One that has a copy elsewhere need not wait for the disk."""
        files.write(self.path(type(event), event.id), _text(event.document()), durable=durable)

    def backdate(self, kind: type[Event]) -> None:
        """Set a folder's time back. File times are coarse, and after this any change alters its stamp."""
        try:
            os.utime(self.folder(kind), (time.time() - _COARSEST_TICK_SECONDS,) * 2)
        except OSError:
            pass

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

    def keep_out(self, texts: Forgotten) -> None:
        """Have `scrubbed` remove these texts from now on. Their digests never leave this machine."""
        texts.add_to(self._forgotten)

    def scrubbed(self, records: Sequence[R], conversation: str = "") -> Sequence[R]:
        """Return the records without the texts that a person had forgotten, everywhere or in this conversation."""
        if not os.path.exists(self._forgotten):
            return records
        from expcap.store.evidence.forgotten import Forgotten

        return list(map(Forgotten.load(self._forgotten).within(conversation).scrub_record, records))

    def expired_ids(self) -> set[str]:
        """Return the ids of the traces that retention has dropped."""
        try:
            return set(files.read_text(self._expired).split())
        except (FileNotFoundError, NotADirectoryError):
            return set()

    def note_expired(self, ids: set[str]) -> None:
        files.write(self._expired, "".join(f"{event_id}\n" for event_id in sorted(self.expired_ids() | ids)))

    def adopt(self, runtime: str) -> None:
        """Take over another runtime root's events and drafts, and remove what was derived."""
        import shutil

        other = os.path.join(runtime, "evidence")
        os.makedirs(self.inbox, exist_ok=True)
        if os.path.exists(theirs := os.path.join(other, os.path.basename(self._forgotten))):
            from expcap.store.evidence.forgotten import Forgotten

            self.keep_out(Forgotten.load(theirs))
        for folder in files.names(other):
            for name in files.names(os.path.join(other, folder), ".json"):
                try:
                    shutil.move(os.path.join(other, folder, name), os.path.join(self.inbox, name))
                except FileNotFoundError:
                    pass  # Another process is adopting them too.
        for folder in _KEPT_FOLDERS:
            if os.path.isdir(os.path.join(runtime, folder)):
                target = os.path.join(os.path.dirname(self.root), folder)
                shutil.copytree(os.path.join(runtime, folder), target, dirs_exist_ok=True)
        if os.path.isdir(os.path.join(runtime, RECEIPTS)):  # Without them, what was sent could not be taken back.
            for name in set(files.names(runtime)) - {RECEIPTS}:
                shutil.rmtree(os.path.join(runtime, name), ignore_errors=True)
        else:
            shutil.rmtree(runtime, ignore_errors=True)

    def set_aside(self, source: str) -> str:
        """Keep an unreadable file where it no longer slows every run, and return that path."""
        import shutil

        os.makedirs(os.path.join(self.root, "unreadable"), exist_ok=True)
        return shutil.move(source, os.path.join(self.root, "unreadable", os.path.basename(source)))


def sweep(folder: str) -> None:
    """Remove the temporary files that killed writers left, which may hold text that is being erased."""
    for parent, _, names in os.walk(folder):
        for path in (os.path.join(parent, name) for name in names):
            if path.endswith(".tmp") and files.age(path) > _LONGEST_WRITE_SECONDS:
                files.remove(path)


def _text(document: object) -> str:
    return json.dumps(document, ensure_ascii=False) + "\n"


def read_file(path: str) -> Event:
    return read_event(parse_json(files.read_text(path)))
