"""A person's decisions. Each changes a lesson file, which is what counts, and leaves a record of why."""

from __future__ import annotations

import itertools
import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal, Union, final

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import TypedDict
from expcap.govern import candidates, lookup, staleness
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import REJECTED_FILES, Candidate, CandidateView, origin_records, proposal_path
from expcap.govern.standing import RULE_MARKER, ConcernView, LessonState, standing
from expcap.model import lessonfile
from expcap.model.events import Decision, Event, Ruling
from expcap.model.lesson import ROLES, Kind, Lesson, Status
from expcap.store import background, files
from expcap.store.lessons.drafts import DraftFile
from expcap.store.lessons.index import Entry
from expcap.store.lessons.sources import blob_of
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, PROJECT_PROMPT, PROPOSALS
from expcap.text import frontmatter
from expcap.text.redact import redact, redact_all, redacted
from expcap.text.strings import digest, printable

_MOST_SOURCES = 5
_RULINGS: dict[Status, Ruling] = {"retired": "retire", "deprecated": "deprecate", "quarantined": "quarantine"}

Applies = dict[str, Union[str, bool, list[str]]]  # The keys of `ROLES` that a lesson sets, with their values.


class Remainder(TypedDict):
    """All that a lesson's file says besides its title, hint and kind."""

    applies: Applies
    body: str
    other_keys: list[str]  # As lines of front matter, whether or not expcap knows the key.


class ReviewCommands(TypedDict):
    approve: str
    reject: str


class ReviewTerms(Remainder):
    digest: str
    commands: ReviewCommands


class Reviewable(CandidateView, ReviewTerms):
    pass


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


def record(store: Store, subject: str, action: Ruling, reason: str = "", asset_id: str = "", wording: str = "") -> None:
    """Add a decision to the evidence, in the name of the person who is acting."""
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
    )
    store.ledger.append(decision)


# What a reviewer is shown


def remainder(lesson: Lesson) -> Remainder:
    given = lesson.to_json(sparse=True)
    known = {key: given[key] for key in lessonfile.KEYS if key in given and key not in (*ROLES, "kind")}
    return {
        "applies": applies(lesson),
        "body": lesson.body,
        "other_keys": [*frontmatter.render(known), *lesson.other_keys],
    }


def for_review(candidate: Candidate) -> Reviewable:
    """Describe a candidate in full, with the command that approves exactly this wording."""
    rest = remainder(candidate.lesson)
    name = lookup.given_id(candidate)
    if name and name != candidate.id:
        rest["other_keys"].insert(0, f"id: {name}")  # Agents are given the id too.
    decide = "expcap review-candidates --action"
    return {
        **candidate.describe(),
        **rest,
        "digest": lookup.digest_of(candidate),
        "commands": {
            "approve": f"{decide} approve --candidate-id {shlex.quote(lookup.exact_name(candidate))}",
            "reject": f"{decide} reject --candidate-id {shlex.quote(candidate.id)}",
        },
    }


def applies(lesson: Lesson) -> Applies:
    """Return the keys of its file that say when it comes up and what it may do."""
    given = lesson.to_json(sparse=True)
    return {key: given[key] for key in ROLES if key in given}


# Deciding on a candidate


def approve_by_id(
    store: Store,
    names: Sequence[str],
    *,
    kind: Kind | None = None,
    reason: str = "",
    even_if_personal: bool = False,
    with_warning: bool = True,
) -> list[Approval]:
    """Make each candidate a lesson of this project, unless it is one already. If one is refused, none is approved."""
    require_person(store, "approve a lesson")
    chosen = {}
    for name in names:
        candidate = lookup.require_as_shown(store, name)
        edited = candidate.lesson.replace(kind=kind or candidate.lesson.kind)
        if not with_warning:
            edited = edited.without_warning()
        if even_if_personal:
            edited = edited.replace(level="project")
        chosen[candidate.id] = candidate.replace(lesson=edited)
        if not store.lessons.get(candidate.id):
            _require_shareable(chosen[candidate.id])
    asset_ids = {}
    for candidate in chosen.values():
        entry = store.lessons.get(candidate.id)
        asset_ids[candidate.id] = entry.lesson.id if entry else approve(store, candidate, reason).id
    return [{"candidate_id": name, **outcome(store, asset_id)} for name, asset_id in asset_ids.items()]


def reject_by_id(store: Store, names: Sequence[str], reason: str = "") -> list[Rejection]:
    """Turn each candidate down, so that it is never delivered or proposed again. If one cannot be, none is."""
    require_person(store, "reject a candidate")
    chosen = {}
    for name in names:
        prefix, _ = lookup.split_name(name)
        candidate = candidates.require(store, prefix)
        if candidate.status == "approved":
            raise ExpcapError(f"{candidate.id} is already approved; use `expcap retire` on its lesson")
        chosen[candidate.id] = candidate
    for candidate in chosen.values():
        record(store, candidate.id, "reject", reason)
        _set_file_aside(store, candidate)
    return [{"candidate_id": item.id, "title": item.lesson.title, "authority": "rejected"} for item in chosen.values()]


def approve(store: Store, candidate: Candidate, reason: str = "") -> Lesson:
    """Write the candidate's lesson, as edited by the caller, into the project."""
    require_person(store, "approve a lesson")
    _require_shareable(candidate)
    # What was mined is found again by the candidate's id, and differs between two people who approve it.
    stated = [proposal for proposal in candidate.proposals if not proposal.is_mined]
    sources = (candidate.id, *candidate.lesson.sources, *origin_records(stated)[:_MOST_SOURCES])
    lesson = candidate.lesson.replace(id=lookup.given_id(candidate), sources=tuple(dict.fromkeys(sources)))
    lesson = save(store, lesson)
    record(store, candidate.id, "approve", reason, lesson.id)
    if candidate.file:
        files.remove(proposal_path(store, candidate.file))
    return lesson


def _require_shareable(candidate: Candidate) -> None:
    if candidate.lesson.level == "personal":
        raise ExpcapError(
            f"{candidate.id} was meant for your capsule, and approving it would publish it; keep it with "
            "`expcap save-prior --level personal`, or share it with `expcap promote --candidate ID --level project`"
        )


def _set_file_aside(store: Store, candidate: Candidate) -> None:
    """Move a proposal file to where git ignores it. It may be the only copy of what a person wrote."""
    if not candidate.file or candidate.file != candidate.file_name:
        return
    files.make_private(proposal_path(store, REJECTED_FILES), ignored=True)
    for number in itertools.count(1):
        target = proposal_path(store, f"{REJECTED_FILES}/{number}/{candidate.file}")
        if not os.path.lexists(target):
            os.makedirs(os.path.dirname(target), exist_ok=True)
            os.rename(proposal_path(store, candidate.file), target)
            return


def _bring_file_back(store: Store, candidate: Candidate) -> None:
    if candidate.file == candidate.file_name:
        return
    target = proposal_path(store, candidate.file_name)
    if os.path.lexists(target):
        raise ExpcapError(f"{PROPOSALS}/{candidate.file_name} now holds another proposal; rename that one first")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    os.rename(proposal_path(store, candidate.file), target)


# Adding a lesson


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
    made_up = lookup.lesson_id(lesson)
    names = (lesson.id, made_up, f"{made_up}-{digest(text, length=6)}")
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
    _share_change(store, entry)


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
    _share_change(store, entry)


# Taking a lesson out of use, and putting it back


def set_status_by_id(store: Store, prefix: str, status: Status, reason: str = "") -> StatusChange:
    require_person(store, f"{_RULINGS[status]} a lesson")
    entry = store.lessons.require(prefix)
    set_status(store, entry, status, reason)
    return _describe_change(store, entry)


def restore_by_id(store: Store, prefix: str, reason: str = "") -> StatusChange | RestoredCandidate:
    """Put a lesson back in use, or a rejected candidate back in the review queue."""
    require_person(store, "restore a lesson")
    target = lookup.find(store, prefix)
    if isinstance(target, Event):
        raise ExpcapError(f"{target.id} is a record, not a lesson or a candidate; `expcap list` shows the lessons")
    if isinstance(target, Candidate):
        _bring_file_back(store, target)
        record(store, target.id, "restore", reason)
        return RestoredCandidate(id=target.id, state="candidate")
    restore(store, target, reason)
    return _describe_change(store, target)


def set_status(store: Store, entry: Entry, status: Status, reason: str) -> None:
    """Take a lesson out of use for everyone who has the file, and warn of whatever still delivers it."""
    action = _RULINGS[status]
    require_person(store, f"{action} a lesson")
    _amend_status(store, entry, status, {"status": status, "reason": reason})
    record(store, entry.lesson.id, action, reason)
    if RULE_MARKER.format(entry.lesson.id) in store.workspace.read(PROJECT_PROMPT):
        store.warn(f"it is still a rule in {PROJECT_PROMPT}; run `expcap project-prompt archive --sync-after`")
    _share_change(store, entry)


def restore(store: Store, entry: Entry, reason: str) -> None:
    """Vouch for a lesson as things stand: clear its status, forgive its harm, and accept its cited files."""
    require_person(store, "restore a lesson")
    lesson = entry.lesson
    current = staleness.fingerprints(store.workspace, lesson.cites)
    if lesson.status != "active" or (lesson.fingerprints and current != lesson.fingerprints):
        _amend_status(store, entry, "active", {"status": "", "reason": "", "fingerprints": current})
    record(store, lesson.id, "restore", reason, wording=lesson.wording_digest)
    _share_change(store, entry)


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


def _share_change(store: Store, entry: Entry) -> None:
    """Send a decision to the team, and warn if it waits for a commit."""
    background.sync_soon(store)
    if store.workspace.trusted_ref and entry.source == "project":
        store.warn(f"the change to {entry.file} reaches the team once it is committed on {store.workspace.trusted_ref}")


def _describe_change(store: Store, entry: Entry) -> StatusChange:
    path = path_of(store, entry)
    now = standing(store, store.lessons.get(entry.lesson.id) or entry)
    concerns = [concern.describe() for concern in now.concerns]
    return {"id": entry.lesson.id, "state": now.state, "path": path, "concerns": concerns}
