"""From a project's lesson to a team's or an organization's. Each step up has a gate."""

from __future__ import annotations

import os

from expcap.govern import approval
from expcap.govern.authority import person, require_person
from expcap.govern.health import verdicts
from expcap.govern.standing import Standing
from expcap.model import clock, frontmatter, lessonfile
from expcap.model.errors import ExpcapError, FormatError
from expcap.model.events import Feedback
from expcap.model.lesson import Lesson
from expcap.model.redact import redact, redact_all
from expcap.store import files
from expcap.store.evidence import Evidence
from expcap.store.ledger import Ledger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from expcap.store.index import Entry
    from expcap.store.store import Store

PROJECTS_HELPED = 2
APPROVERS = 2
_GOVERNANCE_KEYS = ("kind", "level", "owner", "version", "valid_from", "valid_until", "deprecation_rule", "approved_by")


def missing(lesson: Lesson, projects_helped: Collection[str], has_library: bool) -> list[str]:
    """What stands between a lesson and the level it names."""
    needs = {
        "a library (set EXPCAP_SHARED_ASSET_STORE_URI)": has_library,
        "an owner (--owner or EXPCAP_OWNING_TEAM)": bool(lesson.owner),
        f"help shown in {PROJECTS_HELPED} projects (it has {len(projects_helped)})": len(projects_helped)
        >= PROJECTS_HELPED,
    }
    if lesson.level == "organization":
        approvers = len({name.lower() for name in lesson.approved_by})
        needs |= {
            "a version (--version)": bool(lesson.version),
            "a validity window (--valid-until)": lesson.valid_until >= max(lesson.valid_from, clock.now()[:10]),
            "a deprecation rule (--deprecation-rule)": bool(lesson.deprecation_rule),
            f"{APPROVERS} approvers (it has {approvers}; add --approver)": approvers >= APPROVERS,
        }
    return [need for need, met in needs.items() if not met]


def projects_helped(store: Store, lesson: Lesson) -> set[str]:
    """The user's projects in which a lesson of this id has helped."""
    found = {store.workspace.project_id} if _has_helped(store.ledger, lesson) else set()
    projects = os.path.join(store.settings.home, "projects")
    for name in set(files.names(projects)) - {store.workspace.project_id}:
        runtime = os.path.join(projects, name)
        ledger = Ledger(runtime, Evidence(runtime, lambda create: ""), store.warn, None)
        try:
            found |= {name} if _has_helped(ledger, lesson) else set()
        finally:
            ledger.database.close()
    return found


def promote(store: Store, entry: Entry, wanted: Lesson, state: Standing) -> str:
    """Copy a lesson into the library, with the level and governance keys of `wanted`. Gives the new file's path."""
    require_person(store, "promote a lesson")
    wanted = wanted.replace(
        owner=wanted.owner or store.settings.owning_team,
        approved_by=tuple(dict.fromkeys((*wanted.approved_by, redact(person(store))))),
        valid_from=wanted.valid_from or (clock.now()[:10] if wanted.level == "organization" else ""),
    )
    lacks = missing(wanted, projects_helped(store, wanted), bool(store.library))
    lacks += [
        f"good standing ({concern.reason})"
        for concern in state.concerns
        if concern.withholds or concern.code == "cooling"
    ]
    if lacks:
        raise ExpcapError(f"{wanted.id} cannot reach the {wanted.level} level yet; it needs {'; '.join(lacks)}")
    changes = redact_all({key: value for key, value in wanted.to_json(sparse=True).items() if key in _GOVERNANCE_KEYS})
    source, target = approval.path_of(store, entry), os.path.join(store.library, entry.file)
    try:
        if os.path.exists(target) and lessonfile.parse("", files.read_text(target)).title != entry.lesson.title:
            raise ExpcapError(f"{target} holds a different lesson; rename one of the two")
        # Another project has none of the cited files, and never runs a command that it did not review.
        local_only = dict.fromkeys(("cites", "fingerprints", "check"), "")
        files.write(target, redact(frontmatter.update(files.read_text(source), {**changes, **local_only})))
    except (FormatError, OSError) as error:
        raise files.located(target, error) from None
    if entry.source == "project":
        approval.amend(store, entry, changes)
    approval.record(store, wanted.id, "promote", f"to the {wanted.level} level")
    return target


def _has_helped(ledger: Ledger, lesson: Lesson) -> bool:
    return any(item.signal != "harmed" for item in verdicts(ledger.about(Feedback, *lesson.subjects)))
