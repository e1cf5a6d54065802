"""Raise a lesson's level: personal, project, team, organization. Each step above the project has a gate."""

from __future__ import annotations

import os
from contextlib import closing
from typing import NamedTuple

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.govern import approval, lookup
from expcap.govern.approval import SavedLesson
from expcap.govern.authority import person, require_person
from expcap.govern.deciding import rulings, undo
from expcap.govern.health import feedback_on, verdicts
from expcap.govern.standing import standing
from expcap.model.events import Feedback
from expcap.model.lesson import Kind, Lesson, Level
from expcap.store import background, files, team
from expcap.store.evidence.inbox import Evidence
from expcap.store.evidence.ledger import Ledger
from expcap.store.lessons.index import Entry
from expcap.store.lessons.sources import parse_lesson
from expcap.store.store import Store
from expcap.store.team import sync
from expcap.text import frontmatter
from expcap.text.redact import redact, redact_all

PROJECTS_HELPED = 2
APPROVERS = 2
_GOVERNANCE_KEYS = ("kind", "level", "owner", "version", "valid_from", "valid_until", "deprecation_rule", "approved_by")
# Another project has none of the cited files, and never runs a command that it did not review.
_LOCAL_KEYS = ("cites", "fingerprints", "check")


class PromotionTerms(NamedTuple):
    """What a person asks for. An empty value leaves the lesson's own."""

    level: Level
    kind: Kind | None = None
    owner: str = ""
    version: str = ""
    valid_from: str = ""
    valid_until: str = ""
    deprecation_rule: str = ""
    approvers: tuple[str, ...] = ()

    def applied_to(self, lesson: Lesson) -> Lesson:
        changes = {key: value for key, value in self._asdict().items() if value and key != "approvers"}
        return lesson.replace(approved_by=(*lesson.approved_by, *self.approvers), **changes)


class Promotion(SavedLesson):
    level: Level


def promote_lesson(store: Store, prefix: str, terms: PromotionTerms) -> Promotion:
    """Take a lesson or a personal note to the level of `terms`, or raise an error that names all that it lacks."""
    require_person(store, "promote a lesson")
    entry = store.lessons.require(prefix)
    wanted = terms.applied_to(entry.lesson)
    if terms.level == "project":
        return {**_promote_to_project(store, entry, wanted), "level": terms.level}
    return {**_promote_to_library(store, entry, wanted), "level": terms.level}


def promote_candidate(store: Store, prefix: str, terms: PromotionTerms) -> Promotion:
    """Promote the lesson that a candidate has become. No candidate may skip approval in its own project."""
    if store.lessons.find(prefix):
        return promote_lesson(store, prefix, terms)
    candidate = lookup.require_as_shown(store, prefix)
    wanted = _with_defaults(store, terms.applied_to(candidate.lesson))
    needs = ["approval in this project first (promote it without --level)", *_unmet_needs(store, wanted)]
    raise _refusal(candidate.id, terms.level, needs)


def helped_subjects(ledger: Ledger) -> list[str]:
    """Return the ids of the lessons and candidates that have helped in a ledger's project."""
    return [subject for subject in ledger.revisions() if _has_helped(ledger.about(Feedback, subject))]


def _promote_to_project(store: Store, entry: Entry, wanted: Lesson) -> SavedLesson:
    """Take a personal note or a library lesson into the project, or change the kind of one of its own."""
    if entry.source == "project":
        if wanted.kind == entry.lesson.kind:
            raise UsageError(f"{wanted.id} is already a lesson of this project; add --level team to raise it")
        rulings.amend(store, entry, {"kind": wanted.kind})
        undo.record(store, wanted.id, "promote", f"to the kind {wanted.kind}")
        return approval.outcome(store, wanted.id)
    if entry.source == "personal":
        wanted = wanted.replace(sources=(), reason="")
    lesson = approval.save(store, wanted)
    undo.record(store, lesson.id, "promote", f"from the {entry.lesson.level} level")
    return approval.outcome(store, lesson.id)


def _promote_to_library(store: Store, entry: Entry, wanted: Lesson) -> SavedLesson:
    """Copy a lesson into the library, with the level and governance keys of `wanted`."""
    if entry.source == "personal":
        raise ExpcapError(f"{wanted.id} is a personal note; promote it to --level project first")
    wanted = _with_defaults(store, wanted)
    needs = _unmet_needs(store, wanted)
    needs += [f"good standing ({concern.reason})" for concern in standing(store, entry).serious_concerns]
    if needs:
        raise _refusal(wanted.id, wanted.level, needs)
    given = wanted.to_json()
    changes = redact_all({key: given[key] for key in _GOVERNANCE_KEYS if given[key]})
    path = _copy_to_library(store, entry, wanted, changes)
    if entry.source == "project":
        rulings.amend(store, entry, changes)
    undo.record(store, wanted.id, "promote", f"to the {wanted.level} level")
    background.sync_soon(store)
    return {"asset_id": wanted.id, "path": path, "conflicts": []}


def _copy_to_library(store: Store, entry: Entry, wanted: Lesson, changes: dict[str, str | list[str]]) -> str:
    """Write the lesson's file there with these changes to its front matter, and return the path."""
    source = rulings.path_of(store, entry)
    target = os.path.join(store.library, entry.file)
    try:
        text = files.read_text(source)
        if entry.source == "project" and parse_lesson(entry.file, text) != entry.lesson:
            raise ExpcapError(f"{source} differs from the version that has authority; merge or undo that edit first")
        if os.path.exists(target):
            _require_replaceable(target, parse_lesson(entry.file, files.read_text(target)), wanted)
        files.write(target, redact(frontmatter.update(text, {**changes, **dict.fromkeys(_LOCAL_KEYS, "")})))
    except (FormatError, OSError) as error:
        raise files.located(target, error) from None
    store.expire_lessons()
    return target


def _require_replaceable(path: str, existing: Lesson, wanted: Lesson) -> None:
    """Refuse a promotion by which one project would undo what was decided for all of them."""
    if existing.title != wanted.title:
        raise ExpcapError(f"{path} holds a different lesson; rename one of the two")
    if existing.status != "active":
        raise ExpcapError(f"{path} is {existing.status}; restore it there first")
    if existing.level == "organization" and wanted.level != "organization":
        raise ExpcapError(f"{path} is already an organization lesson; use --level organization to replace it")


def _with_defaults(store: Store, wanted: Lesson) -> Lesson:
    """Fill in what goes without saying: the user's team, the user's own approval, and today."""
    if wanted.level == "organization" and not wanted.valid_from:
        wanted = wanted.replace(valid_from=clock.today())
    earlier = approval.approvers(store, wanted)
    approvers = [name.strip() for name in (*earlier, redact(person(store))) if name.strip()]
    owner = wanted.owner.strip() or store.settings.owning_team
    return wanted.replace(owner=owner, approved_by=tuple(dict.fromkeys(approvers)))


def _unmet_needs(store: Store, lesson: Lesson) -> list[str]:
    """Return what stands between a lesson and the level that it names."""
    helped = len(_projects_helped(store, lesson))
    needs = {
        "a library (set EXPCAP_SHARED_ASSET_STORE_URI)": bool(store.library),
        "an owner (--owner or EXPCAP_OWNING_TEAM)": bool(lesson.owner),
        f"help shown in {PROJECTS_HELPED} projects (it has {helped})": helped >= PROJECTS_HELPED,
    }
    if lesson.level == "organization":
        approvers = len({name.lower() for name in lesson.approved_by})
        needs |= {
            "a version (--version)": bool(lesson.version),
            "a validity window (--valid-until)": lesson.valid_until >= max(lesson.valid_from, clock.today()),
            "a deprecation rule (--deprecation-rule)": bool(lesson.deprecation_rule),
            f"{APPROVERS} approvers (it has {approvers}; add --approver)": approvers >= APPROVERS,
        }
    return [need for need, is_met in needs.items() if not is_met]


def _refusal(name: str, level: Level, needs: list[str]) -> ExpcapError:
    return ExpcapError(f"{name} cannot reach the {level} level yet; it needs {'; '.join(needs)}")


def _projects_helped(store: Store, lesson: Lesson) -> set[str]:
    """Return the projects in which this lesson has helped: the user's own and, if too few, the team's."""
    found = set()
    if _has_helped(feedback_on(store.ledger, lesson)):
        found.add(store.workspace.project_id)
    projects = os.path.join(store.settings.home, "projects")
    for name in set(files.names(projects)) - {store.workspace.project_id}:
        runtime = os.path.join(projects, name)
        ledger = Ledger(runtime, Evidence(runtime, lambda create: ""), store.warn, None)
        with closing(ledger.database):
            if _has_helped(feedback_on(ledger, lesson)):
                found.add(name)
    if len(found) < PROJECTS_HELPED and team.is_configured(store):
        found |= sync.projects_helped(store, lesson.subjects)
    return found


def _has_helped(feedback: list[Feedback]) -> bool:
    return any(item.signal != "harmed" for item in verdicts(feedback))
