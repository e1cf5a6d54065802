"""A person's decisions. Each changes a lesson file, which is what counts, and leaves a record of why."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Literal, final

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import TypedDict
from expcap.govern import candidates, lookup, staleness
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import Candidate, origin_records
from expcap.govern.standing import RULE_MARKER, ConcernView, LessonState, standing
from expcap.model import lessonfile
from expcap.model.events import Decision, Event, Ruling
from expcap.model.lesson import CANDIDATE_PREFIX, Kind, Lesson, Status
from expcap.store import background, files
from expcap.store.lessons.drafts import DraftFile
from expcap.store.lessons.index import Entry
from expcap.store.lessons.sources import blob_of
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, PROJECT_PROMPT, PROPOSALS
from expcap.text import frontmatter
from expcap.text.redact import redact, redact_all, redacted
from expcap.text.strings import digest, is_safe_name, printable, slug

_MOST_SOURCES = 5
_RULINGS: dict[Status, Ruling] = {"retired": "retire", "deprecated": "deprecate", "quarantined": "quarantine"}


class SavedLesson(TypedDict):
    asset_id: str
    path: str
    conflicts: list[str]


class Approval(SavedLesson):
    candidate_id: str


class Rejection(TypedDict):
    candidate_id: str
    title: str
    authority: Literal["rejected"]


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


def record(store: Store, subject: str, action: Ruling, reason: str = "", asset_id: str = "") -> None:
    """Add a decision to the evidence, in the name of the person who is acting."""
    decision = Decision(id=clock.new_id("dec"), at=clock.now(), subject=subject, action=action)
    store.ledger.append(decision.replace(reason=reason, asset_id=asset_id, by=person(store)))


# Deciding on a candidate


def approve_by_id(
    store: Store, prefix: str, *, kind: Kind | None = None, reason: str = "", even_if_personal: bool = False
) -> Approval:
    """Make a candidate a lesson of this project, unless it is one already."""
    require_person(store, "approve a lesson")
    candidate = candidates.require(store, prefix)
    if entry := store.lessons.get(candidate.id):
        lesson = entry.lesson
    else:
        edited = candidate.lesson.replace(kind=kind or candidate.lesson.kind)
        if even_if_personal:
            edited = edited.replace(level="project")
        lesson = approve(store, candidate.replace(lesson=edited), reason)
    return {"candidate_id": candidate.id, **outcome(store, lesson.id)}


def reject_by_id(store: Store, prefix: str, reason: str = "") -> Rejection:
    require_person(store, "reject a candidate")
    candidate = candidates.require(store, prefix)
    reject(store, candidate, reason)
    return {"candidate_id": candidate.id, "title": candidate.lesson.title, "authority": "rejected"}


def approve(store: Store, candidate: Candidate, reason: str = "") -> Lesson:
    """Write the candidate's lesson, as edited by the caller, into the project."""
    require_person(store, "approve a lesson")
    if candidate.lesson.level == "personal":
        raise ExpcapError(
            f"{candidate.id} was meant for your capsule, and approving it would publish it; keep it with "
            "`expcap save-prior --level personal`, or share it with `expcap promote --candidate ID --level project`"
        )
    sources = (candidate.id, *candidate.lesson.sources, *origin_records(candidate.proposals)[:_MOST_SOURCES])
    lesson = save(store, candidate.lesson.replace(id=_given_id(candidate), sources=tuple(dict.fromkeys(sources))))
    record(store, candidate.id, "approve", reason, lesson.id)
    _remove_proposal_file(store, candidate)
    return lesson


def reject(store: Store, candidate: Candidate, reason: str = "") -> None:
    """Turn a candidate down, so that it is never delivered or proposed again."""
    require_person(store, "reject a candidate")
    if candidate.status == "approved":
        raise ExpcapError(f"{candidate.id} is already approved; use `expcap retire` on its lesson")
    record(store, candidate.id, "reject", reason)
    _remove_proposal_file(store, candidate)


def _given_id(candidate: Candidate) -> str:
    """Return the id that the candidate brings with it, as a proposal file or an import does, or ""."""
    if name := candidate.file.removesuffix(".md"):
        return name
    if not candidate.proposals:
        return ""
    name = candidate.proposals[0].lesson.id
    return name if is_safe_name(name) and not name.startswith(CANDIDATE_PREFIX) else ""


def _remove_proposal_file(store: Store, candidate: Candidate) -> None:
    if candidate.file:
        files.remove(store.workspace.path(f"{PROPOSALS}/{candidate.file}"))


# Adding a lesson


def lesson_id(lesson: Lesson) -> str:
    """Make a readable id from the content, so that two branches that add different lessons never collide."""
    return f"{slug(lesson.title) or 'lesson'}-{digest(lesson.title, lesson.hint, length=6)}"


def save(store: Store, lesson: Lesson) -> Lesson:
    """Add a lesson file, never over a different lesson. Saving the same one again changes nothing."""
    require_person(store, "approve a lesson")
    workspace = store.workspace
    lesson = redacted(lesson)
    lesson = lesson.replace(
        level="project",
        fingerprints=staleness.fingerprints(workspace, lesson.cites),
        approved_by=tuple(dict.fromkeys((*lesson.approved_by, redact(person(store))))),
    )
    for message in lessonfile.misspellings(lesson).values():
        store.warn(message)
    text = lessonfile.render(lesson)
    if len(text.encode()) > lessonfile.MAX_BYTES:
        raise ExpcapError(f"the lesson is larger than the limit of {lessonfile.MAX_BYTES:,} bytes; shorten it")
    names = (lesson.id, lesson_id(lesson), f"{lesson_id(lesson)}-{digest(text, length=6)}")
    with store.lock("lessons"):
        workspace.ensure_config()
        for name in filter(None, names):
            file = f"{LESSONS}/{name}.md"
            existing = workspace.read(file)
            if not existing.strip():
                files.write(workspace.path(file), text)
                store.expire_lessons()
                return lesson.replace(id=name)
            if _says_the_same(existing, text):
                return lesson.replace(id=name)
    raise ExpcapError(f"{file} holds a different lesson; rename it or change this title")


def outcome(store: Store, asset_id: str) -> SavedLesson:
    """Say where a lesson that was just saved is, and which lessons it contradicts."""
    file = f"{asset_id}.md"
    conflicts = []  # Under a trusted ref, the catalog lacks the lesson until it is committed.
    for entry in store.lessons.index.with_id(asset_id):
        if entry.source == "project":
            file = entry.file
            conflicts = standing(store, entry).conflicts
            break
    return {"asset_id": asset_id, "path": store.workspace.path(f"{LESSONS}/{file}"), "conflicts": conflicts}


def _says_the_same(existing_text: str, new_text: str) -> bool:
    try:
        existing = lessonfile.parse("", printable(existing_text))
        new = lessonfile.parse("", printable(new_text))
    except FormatError:
        return False
    return existing.compact_hint == new.compact_hint and existing.kind == new.kind


# Changing a lesson


def path_of(store: Store, entry: Entry) -> str:
    """Return the file that a person may edit to change this lesson."""
    if entry.source == "project":
        return store.workspace.path(f"{LESSONS}/{entry.file}")
    if entry.source == "library":
        return os.path.join(store.library, entry.file)
    raise ExpcapError(f"{entry.lesson.id} is a note in your capsule; edit {entry.file} there")


def amend(store: Store, entry: Entry, changes: Mapping[str, str | Sequence[str]]) -> None:
    """Change keys of a lesson's front matter, keeping the rest of the file and its line endings."""
    require_person(store, "change a lesson")
    path = path_of(store, entry)
    with store.lock("lessons"):
        try:
            text = frontmatter.update(files.read_text(path), redact_all(dict(changes)))
            if b"\r\n" in files.read_bytes(path):
                text = text.replace("\n", "\r\n")
            files.write(path, text)
        except (FormatError, OSError) as error:
            raise files.located(path, error) from None
    store.expire_lessons()


def rewrite(store: Store, entry: Entry, draft: DraftFile) -> None:
    """Replace a lesson's file with a person's draft of it."""
    require_person(store, "change a lesson")
    draft.lesson()  # This raises on a slip, which must never leave the project with a lesson that cannot be read.
    with store.lock("lessons"):
        files.write(path_of(store, entry), files.read_bytes(draft.path))
    store.expire_lessons()
    draft.discard()


def keep(store: Store, entry: Entry, reason: str = "") -> list[str]:
    """Restore a lesson, and stop citing the files that are gone. Return those citations."""
    gone, _ = staleness.compare(store.workspace, entry.lesson)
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


# Taking a lesson out of use, and putting it back


def set_status_by_id(store: Store, prefix: str, status: Status, reason: str = "") -> StatusChange:
    """Retire, deprecate or quarantine a lesson, and warn of whatever still delivers it."""
    require_person(store, f"{_RULINGS[status]} a lesson")
    entry = store.lessons.require(prefix)
    set_status(store, entry, status, reason)
    if RULE_MARKER.format(entry.lesson.id) in store.workspace.read(PROJECT_PROMPT):
        store.warn(f"it is still a rule in {PROJECT_PROMPT}; run `expcap project-prompt archive --sync-after`")
    return _announce_change(store, entry)


def restore_by_id(store: Store, prefix: str, reason: str = "") -> StatusChange | RestoredCandidate:
    """Put a lesson back in use, or a rejected candidate back in the review queue."""
    require_person(store, "restore a lesson")
    target = lookup.find(store, prefix)
    if isinstance(target, Event):
        raise ExpcapError(f"{target.id} is a record, not a lesson or a candidate; `expcap list` shows the lessons")
    if isinstance(target, Candidate):
        record(store, target.id, "restore", reason)
        return RestoredCandidate(id=target.id, state="candidate")
    restore(store, target, reason)
    return _announce_change(store, target)


def set_status(store: Store, entry: Entry, status: Status, reason: str) -> None:
    """Retire, deprecate or quarantine a lesson for everyone who has the file."""
    action = _RULINGS[status]
    require_person(store, f"{action} a lesson")
    _amend_status(store, entry, status, {"status": status, "reason": reason})
    record(store, entry.lesson.id, action, reason)


def restore(store: Store, entry: Entry, reason: str) -> None:
    """Vouch for a lesson as things stand: clear its status, forgive its harm, and accept its cited files."""
    require_person(store, "restore a lesson")
    lesson = entry.lesson
    current = staleness.fingerprints(store.workspace, lesson.cites)
    if lesson.status != "active" or (lesson.fingerprints and current != lesson.fingerprints):
        _amend_status(store, entry, "active", {"status": "", "reason": "", "fingerprints": current})
    record(store, lesson.id, "restore", reason)


def stop_here(store: Store, entry: Entry, status: Status) -> bool:
    """Give a lesson of the trusted ref a status at once, in this repository. Return False for any other lesson.

    It can only take away: `active` ends an earlier stop, and never overrules the ref.
    """
    if not (store.workspace.trusted_ref and entry.source == "project"):
        return False
    store.workspace.set_stop(blob_of(entry.stamp), status)
    store.expire_lessons()
    return True


def _amend_status(store: Store, entry: Entry, status: Status, changes: Mapping[str, str | Sequence[str]]) -> None:
    is_committed = stop_here(store, entry, status)
    if is_committed and not os.path.exists(path_of(store, entry)):
        return  # This branch does not have its file.
    amend(store, entry, changes)


def _announce_change(store: Store, entry: Entry) -> StatusChange:
    """Share a change of status with the team, and say where the lesson now stands."""
    background.sync_soon(store)
    path = path_of(store, entry)
    if store.workspace.trusted_ref and entry.source == "project":
        store.warn(f"the change to {entry.file} reaches the team once it is committed on {store.workspace.trusted_ref}")
    now = standing(store, store.lessons.get(entry.lesson.id) or entry)
    concerns = [concern.describe() for concern in now.concerns]
    return {"id": entry.lesson.id, "state": now.state, "path": path, "concerns": concerns}
