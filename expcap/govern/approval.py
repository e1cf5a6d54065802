"""Approving: what a reviewer is shown of a candidate, and the lesson file that it becomes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Union

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import TypedDict
from expcap.govern import lookup, staleness
from expcap.govern.authority import require_person
from expcap.govern.candidates import Candidate, CandidateView, proposal_path
from expcap.govern.deciding import rejection
from expcap.govern.deciding.undo import record
from expcap.govern.standing import standing
from expcap.model import lessonfile
from expcap.model.events import Decision
from expcap.model.lesson import ROLES, Kind, Lesson
from expcap.store.lessons.sources import parse_lesson
from expcap.store.store import Store
from expcap.store.workspace import LESSONS
from expcap.text import frontmatter
from expcap.text.redact import redacted
from expcap.text.strings import digest, printable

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


# What a reviewer is shown


def remainder(lesson: Lesson) -> Remainder:
    given = lesson.to_json(sparse=True)
    known = {key: given[key] for key in lessonfile.KEYS if key in given and key not in (*ROLES, "kind")}
    return {
        "applies": applies(lesson),
        "body": lesson.body,
        "other_keys": [*frontmatter.render(known), *lesson.other_keys],
    }


def for_review(store: Store, candidate: Candidate) -> Reviewable:
    """Describe a candidate in full, with the command that approves exactly this wording."""
    rest = remainder(candidate.lesson)
    name = lookup.given_id(candidate)
    if name and name != candidate.id:
        rest["other_keys"].insert(0, f"id: {name}")  # Agents are given the id too.
    return {
        **candidate.describe(),
        **rest,
        "digest": lookup.digest_of(candidate),
        "commands": commands(store, candidate),
    }


def commands(store: Store, candidate: Candidate, *, any_shell: bool = False) -> ReviewCommands:
    def deciding(action: str, name: str) -> str:
        return store.command("review-candidates", any_shell=any_shell, action=action, candidate_id=name)

    return {"approve": deciding("approve", lookup.exact_name(candidate)), "reject": deciding("reject", candidate.id)}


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
        entry = store.lessons.get(candidate.id) or store.proposed_lessons.get(candidate.id)
        asset_ids[candidate.id] = entry.lesson.id if entry else approve(store, candidate, reason).id
    return [{"candidate_id": name, **outcome(store, asset_id)} for name, asset_id in asset_ids.items()]


def approve(store: Store, candidate: Candidate, reason: str = "") -> Lesson:
    """Write the candidate's lesson, as edited by the caller, into the project."""
    require_person(store, "approve a lesson")
    _require_shareable(candidate)
    # Evidence is found again by the candidate's id. Nothing that differs between two people goes in the file.
    sources = tuple(dict.fromkeys((candidate.id, *candidate.lesson.sources)))
    lesson = save(store, candidate.lesson.replace(id=lookup.given_id(candidate), sources=sources))
    record(store, candidate.id, "approve", reason, lesson.id)
    rejection.withdraw(store, candidate)
    if candidate.file:
        store.replace_file(proposal_path(store, candidate.file), None)
    return lesson


def _require_shareable(candidate: Candidate) -> None:
    if candidate.lesson.level == "personal":
        raise ExpcapError(
            f"{candidate.id} was meant for your capsule, and approving it would publish it; keep it with "
            "`expcap save-prior --level personal`, or share it with `expcap promote --candidate ID --level project`"
        )


# Adding a lesson


def save(store: Store, lesson: Lesson) -> Lesson:
    """Add a lesson file, never over a different lesson. Saving the same one again changes nothing."""
    require_person(store, "approve a lesson")
    workspace = store.workspace
    lesson = redacted(lesson)
    marks = () if workspace.repository else staleness.fingerprints(workspace, lesson.cites)  # Git has its own record.
    lesson = lesson.replace(level="project", fingerprints=marks)
    for message in lessonfile.misspellings(lesson).values():
        store.warn(message)
    text = lessonfile.render(lesson)
    if len(text.encode()) > lessonfile.MAX_BYTES:
        raise ExpcapError(f"the lesson is larger than the limit of {lessonfile.MAX_BYTES:,} bytes; shorten it")
    made_up = lookup.lesson_id(lesson)
    names = (lesson.id, made_up, f"{made_up}-{digest(text, length=6)}")
    with store.lock("lessons"):
        workspace.prepare_for_decision()
        for name in filter(None, names):
            file = f"{LESSONS}/{name}.md"
            existing = workspace.read(file)
            if not existing.strip():
                store.replace_file(workspace.path(file), text)
                if lesson.cites:
                    staleness.note_approved(workspace, parse_lesson(f"{name}.md", text))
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


def approvers(store: Store, lesson: Lesson) -> list[str]:
    """Return those whom the file names, and those whose approval is in the evidence. Git knows who committed it."""
    decisions = store.ledger.about(Decision, lesson.id)
    decided = [decision.by for decision in decisions if decision.action == "approve" and decision.by]
    return list(dict.fromkeys((*lesson.approved_by, *decided)))


def _says_the_same(existing_text: str, new_text: str) -> bool:
    try:
        existing = lessonfile.parse("", printable(existing_text))
        new = lessonfile.parse("", printable(new_text))
    except FormatError:
        return False
    return existing.compact_hint == new.compact_hint and existing.kind == new.kind
