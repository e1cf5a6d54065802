"""A person's rulings on a lesson that is already approved."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal, final

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import TypedDict
from expcap.govern import lookup, staleness
from expcap.govern.authority import require_person
from expcap.govern.candidates import Candidate
from expcap.govern.deciding import rejection
from expcap.govern.deciding.undo import record
from expcap.govern.standing import RULE_MARKER, ConcernView, LessonState, standing, twins
from expcap.model.events import Event, Ruling
from expcap.model.lesson import Status
from expcap.store import background, files
from expcap.store.lessons.drafts import DraftFile
from expcap.store.lessons.index import Entry
from expcap.store.lessons.removed import TurnedDown
from expcap.store.lessons.sources import blob_of
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, PROJECT_PROMPT
from expcap.text import frontmatter
from expcap.text.redact import redact_all

_RULINGS: dict[Status, Ruling] = {"retired": "retire", "deprecated": "deprecate", "quarantined": "quarantine"}


@final
class RestoredCandidate(TypedDict):
    id: str
    state: Literal["candidate"]


@final
class StatusChange(TypedDict):
    id: str
    state: LessonState
    path: str
    concerns: list[ConcernView]


def path_of(store: Store, entry: Entry) -> str:
    """Return the file that a person may edit to change this lesson."""
    if entry.source == "project":
        return store.workspace.path(f"{LESSONS}/{entry.file}")
    if entry.source == "library":
        return os.path.join(store.library, entry.file)
    raise ExpcapError(f"{entry.lesson.id} is a note in your capsule; edit {entry.file} there")


def amend(store: Store, entry: Entry, changes: Mapping[str, str | Sequence[str]], appendix: str = "") -> None:
    """Change keys of a lesson's front matter, keeping the rest of the file and its line endings."""
    require_person(store, "change a lesson")
    path = path_of(store, entry)
    with store.lock("lessons"):
        try:
            text = frontmatter.update(files.read_text(path), redact_all(dict(changes)))
            if appendix:
                text = text.rstrip("\n") + f"\n{appendix}"
            if b"\r\n" in files.read_bytes(path):
                text = text.replace("\n", "\r\n")
            store.replace_file(path, text)
        except (FormatError, OSError) as error:
            raise files.located(path, error) from None


def rewrite(store: Store, entry: Entry, draft: DraftFile) -> None:
    """Replace a lesson's file with a person's draft of it."""
    require_person(store, "change a lesson")
    draft.lesson()  # This raises on a slip, which must never leave the project with a lesson that cannot be read.
    with store.lock("lessons"):
        store.replace_file(path_of(store, entry), files.read_bytes(draft.path))
    draft.discard()
    share_change(store, entry)


def keep(store: Store, entry: Entry, reason: str = "") -> list[str]:
    """Restore a lesson, and stop citing the files that are gone. Return those citations."""
    gone = list(staleness.compare(store.workspace, entry.lesson).gone)
    if gone:
        cites = tuple(cite for cite in entry.lesson.cites if cite not in gone)
        amend(store, entry, {"cites": cites})
        entry = entry.replace(lesson=entry.lesson.replace(cites=cites))
    restore(store, entry, reason or "kept at review")
    return gone


def prefer(store: Store, entry: Entry, rival: Entry, reason: str = "") -> None:
    """Settle a conflict by retiring the rival."""
    set_status(store, rival, "retired", reason or f"replaced by {entry.lesson.id}")


def reconcile(store: Store, entry: Entry, rival_ids: Sequence[str]) -> None:
    """Settle a conflict by recording that both sides hold."""
    amend(store, entry, {"compatible_with": (*entry.lesson.compatible_with, *rival_ids)})
    share_change(store, entry)


# Taking a lesson out of use, and putting it back


def set_status_by_id(store: Store, prefix: str, status: Status, reason: str = "") -> StatusChange:
    require_person(store, f"{_RULINGS[status]} a lesson")
    entry = store.lessons.require(prefix)
    set_status(store, entry, status, reason)
    return _describe_change(store, entry)


def restore_by_id(store: Store, prefix: str, reason: str = "") -> StatusChange | RestoredCandidate:
    """Put a lesson back in use, even one whose file was removed, or a rejected candidate back in the review queue."""
    require_person(store, "restore a lesson")
    target = _brought_back(store, prefix) or lookup.find(store, prefix)
    if isinstance(target, Event):
        raise ExpcapError(f"{target.id} is a record, not a lesson or a candidate; `expcap list` shows the lessons")
    if isinstance(target, Candidate):
        rejection.restore(store, target, reason)
        return RestoredCandidate(id=target.id, state="candidate")
    restore(store, target, reason)
    return _describe_change(store, target)


def _brought_back(store: Store, lesson_id: str) -> Entry | None:
    """Write a removed lesson's file again, as git last had it."""
    repository = store.workspace.repository
    if not repository or store.lessons.get(lesson_id):
        return None
    for removed in TurnedDown(store).lessons:
        path = store.workspace.path(f"{LESSONS}/{removed.file}")
        if removed.lesson.id == lesson_id and not os.path.lexists(path):
            store.replace_file(path, repository.blobs([removed.blob])[0])
            return store.proposed_lessons.get(lesson_id)
    return None


def set_status(store: Store, entry: Entry, status: Status, reason: str) -> None:
    """Take a lesson out of use for everyone who has the file, and warn of whatever still delivers it."""
    action = _RULINGS[status]
    require_person(store, f"{action} a lesson")
    for each in (entry, *twins(store.lessons.index, entry)):
        _amend_status(store, each, status, {"status": status, "reason": reason})
    record(store, entry.lesson.id, action, reason)
    if RULE_MARKER.format(entry.lesson.id) in store.workspace.read(PROJECT_PROMPT):
        store.warn(f"it is still a rule in {PROJECT_PROMPT}; run `{store.command('project-prompt', 'archive')}`")
    share_change(store, entry)


def restore(store: Store, entry: Entry, reason: str) -> None:
    """Vouch for a lesson as things stand: clear its status, forgive its harm, and accept its cited files."""
    require_person(store, "restore a lesson")
    lesson = entry.lesson
    changes: dict[str, str | Sequence[str]] = {"status": "", "reason": ""}
    drift = staleness.compare(store.workspace, lesson)
    if drift.changed or drift.moved:
        cites = [drift.moved.get(cite, cite) for cite in lesson.cites]
        changes |= {"cites": cites, "fingerprints": staleness.fingerprints(store.workspace, cites)}
    if lesson.status != "active" or drift.changed or drift.moved:
        _amend_status(store, entry, "active", changes)
    for twin in twins(store.lessons.index, entry):
        if twin.lesson.status != "active":
            _amend_status(store, twin, "active", {"status": "", "reason": ""})
    rejection.withdraw(store, Candidate(id=lesson.candidate_id, lesson=lesson))
    record(store, lesson.id, "restore", reason, wording=lesson.wording_digest)
    share_change(store, entry)


def stop_here(store: Store, entry: Entry, status: Status) -> bool:
    """Give a lesson of the trusted ref a status at once, in this repository. Return False for any other lesson.

    It can only take away: `active` ends an earlier stop, and never overrules the ref.
    """
    if not (store.workspace.trusted_ref and entry.source == "project" and store.lessons.get(entry.lesson.id)):
        return False
    store.workspace.set_stop(blob_of(entry.stamp), status)
    store.expire_lessons()
    return True


def _amend_status(store: Store, entry: Entry, status: Status, changes: Mapping[str, str | Sequence[str]]) -> None:
    is_committed = stop_here(store, entry, status)
    if is_committed and not os.path.exists(path_of(store, entry)):
        return  # This branch does not have its file.
    amend(store, entry, changes)


def share_change(store: Store, entry: Entry) -> None:
    """Send a decision to the team, and warn if it waits for a commit."""
    background.sync_soon(store)
    if store.workspace.trusted_ref and entry.source == "project":
        store.warn(f"the change to {entry.file} reaches the team once it is committed on {store.workspace.trusted_ref}")


def _describe_change(store: Store, entry: Entry) -> StatusChange:
    path = path_of(store, entry)
    now = standing(store, store.lessons.get(entry.lesson.id) or entry)
    concerns = [concern.describe() for concern in now.concerns]
    return {"id": entry.lesson.id, "state": now.state, "path": path, "concerns": concerns}
