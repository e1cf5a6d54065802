"""From a project's lesson to a team's or an organization's. Each step up has a gate."""

from __future__ import annotations

import os

from expcap.base import clock
from expcap.base.errors import ExpcapError, FormatError
from expcap.govern import approval
from expcap.govern.authority import person, require_person
from expcap.govern.health import verdicts
from expcap.govern.standing import Standing
from expcap.model.events import Feedback
from expcap.model.lesson import Lesson
from expcap.store import files, team
from expcap.store.evidence.inbox import Evidence
from expcap.store.evidence.ledger import Ledger
from expcap.store.lessons.sources import parse_lesson
from expcap.text import frontmatter
from expcap.text.redact import redact, redact_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

PROJECTS_HELPED = 2
APPROVERS = 2
_GOVERNANCE_KEYS = ("kind", "level", "owner", "version", "valid_from", "valid_until", "deprecation_rule", "approved_by")


def missing(lesson: Lesson, projects_helped: Collection[str], has_library: bool) -> list[str]:
    """What stands between a lesson and the level it names."""
    helped = len(projects_helped)
    needs = {
        "a library (set EXPCAP_SHARED_ASSET_STORE_URI)": has_library,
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
    return [need for need, met in needs.items() if not met]


def projects_helped(store: Store, lesson: Lesson) -> set[str]:
    """The projects in which a lesson of this id has helped: the user's own and, if those are too few, the team's."""
    found = {store.workspace.project_id} if _has_helped(store.ledger, *lesson.subjects) else set()
    projects = os.path.join(store.settings.home, "projects")
    for name in set(files.names(projects)) - {store.workspace.project_id}:
        runtime = os.path.join(projects, name)
        ledger = Ledger(runtime, Evidence(runtime, lambda create: ""), store.warn, None)
        try:
            found |= {name} if _has_helped(ledger, *lesson.subjects) else set()
        finally:
            ledger.database.close()
    if len(found) < PROJECTS_HELPED and team.is_configured(store):
        from expcap.store.team import sync

        found |= sync.projects_helped(store, lesson.subjects)
    return found


def helped_subjects(ledger: Ledger) -> list[str]:
    """The lessons and candidates that have helped in a ledger's project."""
    return [subject for subject in ledger.revisions() if _has_helped(ledger, subject)]


def completed(store: Store, wanted: Lesson) -> Lesson:
    """With what goes without saying: the user's team, the user's own approval, and today."""
    approvers = (name.strip() for name in (*wanted.approved_by, redact(person(store))))
    return wanted.replace(
        owner=wanted.owner.strip() or store.settings.owning_team,
        approved_by=tuple(dict.fromkeys(filter(None, approvers))),
        valid_from=wanted.valid_from or (clock.today() if wanted.level == "organization" else ""),
    )


def promote(store: Store, entry: Entry, wanted: Lesson, state: Standing) -> str:
    """Copy a lesson into the library, with the level and governance keys of `wanted`. Gives the new file's path."""
    require_person(store, "promote a lesson")
    wanted = completed(store, wanted)
    lacks = missing(wanted, projects_helped(store, wanted), bool(store.library))
    lacks += [
        f"good standing ({concern.reason})"
        for concern in state.concerns
        if concern.withholds or concern.code == "cooling"
    ]
    if lacks:
        raise ExpcapError(f"{wanted.id} cannot reach the {wanted.level} level yet; it needs {'; '.join(lacks)}")
    given = wanted.to_json()
    changes = redact_all({key: given[key] for key in _GOVERNANCE_KEYS if given[key]})
    source, target = approval.path_of(store, entry), os.path.join(store.library, entry.file)
    try:
        text = files.read_text(source)
        if entry.source == "project" and parse_lesson(entry.file, text) != entry.lesson:
            raise ExpcapError(f"{source} differs from the version that has authority; merge or undo that edit first")
        if os.path.exists(target):
            _require_replaceable(target, parse_lesson(entry.file, files.read_text(target)), wanted)
        # Another project has none of the cited files, and never runs a command that it did not review.
        local_only = dict.fromkeys(("cites", "fingerprints", "check"), "")
        files.write(target, redact(frontmatter.update(text, {**changes, **local_only})))
    except (FormatError, OSError) as error:
        raise files.located(target, error) from None
    if entry.source == "project":
        approval.amend(store, entry, changes)
    store.expire_lessons()
    approval.record(store, wanted.id, "promote", f"to the {wanted.level} level")
    return target


def _require_replaceable(path: str, existing: Lesson, wanted: Lesson) -> None:
    """One project's promotion must not undo what was decided for all of them."""
    if existing.title != wanted.title:
        raise ExpcapError(f"{path} holds a different lesson; rename one of the two")
    if existing.status != "active":
        raise ExpcapError(f"{path} is {existing.status}; restore it there first")
    if existing.level == "organization" and wanted.level != "organization":
        raise ExpcapError(f"{path} is already an organization lesson; use --level organization to replace it")


def _has_helped(ledger: Ledger, *subjects: str) -> bool:
    return any(item.signal != "harmed" for item in verdicts(ledger.about(Feedback, *subjects)))
