"""A person's decisions. Each changes a lesson file, which is what counts, and leaves a record of why."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.govern import staleness
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import Candidate, origin_records
from expcap.govern.standing import standing
from expcap.model import lessonfile
from expcap.model.events import Decision, Ruling
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson, Status
from expcap.store import files
from expcap.store.workspace import LESSONS, PROPOSALS
from expcap.text import frontmatter
from expcap.text.redact import redact, redact_all, redacted
from expcap.text.strings import digest, is_safe_name, printable, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

_MOST_SOURCES = 5
_RULINGS: dict[Status, Ruling] = {"retired": "retire", "deprecated": "deprecate", "quarantined": "quarantine"}


def lesson_id(lesson: Lesson) -> str:
    """Readable, and set by the content, so two branches that add different lessons never collide."""
    return f"{slug(lesson.title) or 'lesson'}-{digest(lesson.title, lesson.hint, length=6)}"


def record(store: Store, subject: str, action: Ruling, reason: str = "", asset_id: str = "") -> None:
    decision = Decision(id=clock.new_id("dec"), at=clock.now(), subject=subject, action=action)
    store.ledger.append(decision.replace(reason=reason, asset_id=asset_id, by=person(store)))


def approve(store: Store, candidate: Candidate, reason: str = "") -> Lesson:
    """Write the candidate's lesson, as edited by the caller, into the project."""
    require_person(store, "approve a lesson")
    if candidate.lesson.level == "personal":
        raise ExpcapError(
            f"{candidate.id} was meant for your capsule, and approving it would publish it; keep it with "
            "`expcap save-prior --level personal`, or share it with `expcap promote --candidate ID --level project`"
        )
    given = candidate.proposals[0].lesson.id if candidate.proposals else ""  # An import keeps its id.
    sources = (*candidate.lesson.sources, *origin_records(candidate.proposals)[:_MOST_SOURCES])
    lesson = candidate.lesson.replace(
        id=candidate.file[:-3] or (given if is_safe_name(given) and not given.startswith(CANDIDATE_PREFIX) else ""),
        sources=tuple(dict.fromkeys((candidate.id, *sources))),
    )
    lesson = save(store, lesson)
    record(store, candidate.id, "approve", reason, lesson.id)
    _remove_proposal_file(store, candidate)
    return lesson


def reject(store: Store, candidate: Candidate, reason: str = "") -> None:
    require_person(store, "reject a candidate")
    if candidate.status == "approved":
        raise ExpcapError(f"{candidate.id} is already approved; use `expcap retire` on its lesson")
    record(store, candidate.id, "reject", reason)
    _remove_proposal_file(store, candidate)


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
    with store.lock("lessons"):
        workspace.ensure_config()
        for name in filter(None, (lesson.id, lesson_id(lesson), f"{lesson_id(lesson)}-{digest(text, length=6)}")):
            existing = workspace.read(f"{LESSONS}/{name}.md")
            if not existing.strip():
                files.write(workspace.path(f"{LESSONS}/{name}.md"), text)
                store.expire_lessons()
            if not existing.strip() or _says_the_same(existing, lesson):
                return lesson.replace(id=name)
    raise ExpcapError(f"{LESSONS}/{name}.md holds a different lesson; rename it or change this title")


def outcome(store: Store, asset_id: str) -> Json:
    """Where a lesson that was just written stands."""
    workspace = store.workspace
    entry = next((entry for entry in store.lessons.index.with_id(asset_id) if entry.source == "project"), None)
    concerns = standing(store, entry).concerns if entry else ()
    return {
        "asset_id": asset_id,
        "path": workspace.path(f"{LESSONS}/{entry.file if entry else asset_id + '.md'}"),
        "conflicts": [other for concern in concerns if concern.code == "conflict" for other in concern.others],
    }


def path_of(store: Store, entry: Entry) -> str:
    """The file that a person may edit to change this lesson."""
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
            files.write(path, text.replace("\n", "\r\n") if b"\r\n" in files.read_bytes(path) else text)
        except (FormatError, OSError) as error:
            raise files.located(path, error) from None
    store.expire_lessons()


def set_status(store: Store, entry: Entry, status: Status, reason: str) -> None:
    """Retire, deprecate or quarantine a lesson for everyone who has the file."""
    action = _RULINGS[status]
    require_person(store, f"{action} a lesson")
    amend(store, entry, {"status": status, "reason": reason})
    record(store, entry.lesson.id, action, reason)


def restore(store: Store, entry: Entry, reason: str) -> None:
    """Vouch for a lesson as things stand: clear its status, forgive its harm, and accept its cited files."""
    require_person(store, "restore a lesson")
    lesson = entry.lesson
    current = staleness.fingerprints(store.workspace, lesson.cites)
    if lesson.status != "active" or (lesson.fingerprints and current != lesson.fingerprints):
        amend(store, entry, {"status": "", "reason": "", "fingerprints": current})
    record(store, lesson.id, "restore", reason)


def _says_the_same(text: str, lesson: Lesson) -> bool:
    try:
        existing, new = (lessonfile.parse("", printable(form)) for form in (text, lessonfile.render(lesson)))
    except FormatError:
        return False
    return (existing.compact_hint, existing.kind) == (new.compact_hint, new.kind)


def _remove_proposal_file(store: Store, candidate: Candidate) -> None:
    if candidate.file:
        files.remove(store.workspace.path(f"{PROPOSALS}/{candidate.file}"))
