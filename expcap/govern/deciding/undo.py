"""Every decision is recorded, with what it takes to undo it while it is still the last."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.record import Record
from expcap.govern.authority import person, require_person
from expcap.model.events import Decision, Ruling
from expcap.store import background, files
from expcap.store.evidence.rows import tombstone_name
from expcap.store.store import Store
from expcap.store.workspace import LocalStop
from expcap.text.redact import redact
from expcap.text.strings import digest


class ChangedFile(Record):
    path: str
    existed: bool
    before: str
    has_secret: bool  # Then `before` is not kept.
    after: str  # A digest.


class LastDecision(Record):
    what: str
    head: str
    decisions: tuple[str, ...]
    files: tuple[ChangedFile, ...]
    stops: tuple[LocalStop, ...]


def record(store: Store, subject: str, action: Ruling, reason: str = "", asset_id: str = "", wording: str = "") -> None:
    """Add a decision to the evidence, in the name of the person who is acting."""
    repository = store.workspace.repository
    decision = Decision(
        id=clock.new_id("dec"),
        at=clock.now(),
        subject=subject,
        action=action,
        reason=reason,
        by=person(store),
        asset_id=asset_id,
        wording=wording,
        checkout=store.workspace.checkout_id,
        branch=repository.branch() if repository and action == "approve" else "",
    )
    store.ledger.append(decision)
    store.decisions_made.append(decision.id)


@contextmanager
def undoable(store: Store, what: str) -> Iterator[None]:
    """Make whatever is decided inside this block the last decision. `what` names it: "the approval of X"."""
    store.files_replaced.clear()
    store.decisions_made.clear()
    stops = store.workspace.stops
    yield
    if not (store.files_replaced or store.decisions_made):
        return
    last = LastDecision(
        what=what,
        head=_head(store),
        decisions=tuple(store.decisions_made),
        files=tuple(_changed(path, before) for path, before in store.files_replaced.items()),
        stops=tuple(LocalStop(blob=blob, status=status) for blob, status in stops.items()),
    )
    with suppress(OSError):  # The decision stands all the same.
        files.write(_path(store), json.dumps(last.to_json()), durable=False)


def undo(store: Store) -> str:
    """Put things back as they were before the last decision in this checkout, and return what that was."""
    require_person(store, "undo a decision")
    try:
        last = LastDecision.from_json(json.loads(files.read_bytes(_path(store))))
    except (FormatError, OSError, ValueError):
        raise ExpcapError("there is no decision to undo; `restore` and `retire` change older ones") from None
    _require_undoable(store, last)
    repository = store.workspace.repository
    staged = repository.staged([file.path for file in last.files]) if repository else []
    for file in reversed(last.files):
        store.replace_file(file.path, file.before.encode(errors="surrogateescape") if file.existed else None)
    # Or the next commit would carry the decision all the same.
    if repository and staged and repository.run("update-index", "--add", "--remove", "--", *staged) is None:
        store.warn(f"git still has the decision staged; run `git add` on {', '.join(staged)} before you commit")
    stops = {stop.blob: stop.status for stop in last.stops}
    for blob in {*store.workspace.stops, *stops}:
        store.workspace.set_stop(blob, stops.get(blob, "active"))
    if last.decisions:  # Erased and not reversed, since a `restore` would also forgive the lesson's harm.
        subject = tombstone_name(last.decisions[0])
        store.ledger.append(
            Decision(id=clock.new_id("dec"), at=clock.now(), subject=subject, action="forget", erased=last.decisions)
        )
        background.sync_soon(store)
    files.remove(_path(store))
    return last.what


def _require_undoable(store: Store, last: LastDecision) -> None:
    cure = "change it with `restore`, `retire` or git"
    if last.head != _head(store):
        raise ExpcapError(f"{last.what} cannot be undone after a commit or a checkout; {cure}")
    for file in last.files:
        name = store.workspace.relative(file.path)
        if file.has_secret:
            raise ExpcapError(f"{last.what} cannot be undone, since {name} held a secret and was not copied; {cure}")
        if _state(file.path) != file.after:
            raise ExpcapError(f"{last.what} cannot be undone, since {name} has changed after it; {cure}")


def _changed(path: str, before: bytes | None) -> ChangedFile:
    text = (before or b"").decode(errors="surrogateescape")
    has_secret = redact(text) != text
    kept = "" if has_secret else text
    return ChangedFile(path=path, existed=before is not None, before=kept, has_secret=has_secret, after=_state(path))


def _state(path: str) -> str:
    return digest(files.read_bytes(path).decode("latin-1")) if os.path.exists(path) else ""


def _head(store: Store) -> str:
    repository = store.workspace.repository
    return repository.text("rev-parse", "HEAD", "--symbolic-full-name", "HEAD") if repository else ""


def _path(store: Store) -> str:
    return store.output_path("reviews", f"last-decision-{store.workspace.checkout_id}.json")
