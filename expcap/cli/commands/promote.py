"""Move a lesson up the ladder: candidate, project, team, organization."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import ExpcapError, UsageError
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.commands.agent import saved
from expcap.cli.views.terminal import bold
from expcap.govern import approval, candidates, ladder
from expcap.govern.authority import require_person
from expcap.govern.standing import standing
from expcap.model.lesson import KINDS, LEVELS, Lesson
from expcap.store import background
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry


@command(
    option("--candidate", "a candidate to approve", metavar="ID"),
    option("--asset-id", "a lesson or personal note to raise", metavar="ID"),
    option("--level", "default: project", choices=LEVELS[1:]),
    option("--knowledge-kind", "give it this kind", choices=KINDS, metavar="KIND"),
    option("--knowledge-scope", "cross-project means --level team", choices=("project", "cross-project")),
    option("--owner", "who answers for it (team and above)"),
    option("--version", "its version (organization)"),
    option("--valid-from", "default: today (organization)", metavar="DATE"),
    option("--valid-until", "the last day it holds (organization)", metavar="DATE"),
    option("--deprecation-rule", "when it must be withdrawn (organization)", metavar="TEXT"),
    repeated("--approver", "another person who has approved it (organization)", metavar="NAME"),
)
def promote(call: Call) -> Result:
    """A team lesson needs an owner and help shown in two projects. A refusal names what is missing."""
    args, store = call.args, call.store
    if bool(args.candidate) == bool(args.asset_id):
        raise UsageError("give either --candidate ID or --asset-id ID")
    level = args.level or ("team" if args.knowledge_scope == "cross-project" else "project")
    if args.knowledge_scope not in ("", "project" if level == "project" else "cross-project"):
        raise UsageError(f"--knowledge-scope {args.knowledge_scope} does not go with --level {level}; leave one out")
    require_person(store, "promote a lesson")
    if args.candidate and args.level == "project":
        _make_public(call)
    if args.candidate and level == "project":
        return saved(call.project.approve(args.candidate, knowledge_kind=args.knowledge_kind), "Approved")
    catalog = store.lessons
    if args.candidate and not catalog.find(args.candidate):
        raise _too_early(call, catalog, level)
    entry = catalog.require(args.asset_id or args.candidate)
    wanted = _wanted(call, entry.lesson, level)
    if entry.source == "personal" and level != "project":
        raise ExpcapError(f"{entry.lesson.id} is a personal note; promote it to --level project first")
    if level == "project":
        asset_id = _within_project(call, entry, wanted)
        return saved({**approval.outcome(store, asset_id), "level": level}, "Promoted")
    path = ladder.promote(store, entry, wanted, standing(store, entry))
    background.sync_soon(store)
    remote = "://" in store.settings.shared_asset_store_uri
    then = "It is being sent to the library; `expcap sync` waits for that." if remote else f"Commit {path} to share it."
    return Result(
        data={"asset_id": wanted.id, "path": path, "conflicts": [], "level": level},
        text=f"Promoted {bold(wanted.id)} to the {level} level. {then}",
    )


def _make_public(call: Call) -> None:
    """Only a level named outright takes a personal candidate into the project."""
    candidate = candidates.require(call.store, call.args.candidate)
    if candidate.lesson.level == "personal" and candidate.status != "approved":
        lesson = candidate.lesson.replace(level="project", kind=call.args.knowledge_kind or candidate.lesson.kind)
        approval.approve(call.store, candidate.replace(lesson=lesson))


def _wanted(call: Call, lesson: Lesson, level: str) -> Lesson:
    args = call.args
    given = {
        "kind": args.knowledge_kind,
        "owner": args.owner,
        "version": args.version,
        "deprecation_rule": args.deprecation_rule,
    }
    for key in ("valid_from", "valid_until"):
        try:
            given[key] = getattr(args, key) and clock.parse_day(getattr(args, key))
        except ValueError as error:
            raise UsageError(f"--{key.replace('_', '-')} {error}; write YYYY-MM-DD") from None
    changes = {key: value for key, value in given.items() if value}
    return lesson.replace(level=level, approved_by=(*lesson.approved_by, *args.approver), **changes)


def _within_project(call: Call, entry: Entry, wanted: Lesson) -> str:
    """Take a personal note or a library lesson into the project, or change the kind of its own. Gives its id."""
    store = call.store
    if entry.source != "project":
        lesson = approval.save(store, wanted.replace(sources=wanted.sources if entry.source == "library" else ()))
        approval.record(store, lesson.id, "promote", f"from the {entry.lesson.level} level")
        return lesson.id
    if wanted.kind == entry.lesson.kind:
        raise UsageError(f"{wanted.id} is already a lesson of this project; add --level team to raise it")
    approval.amend(store, entry, {"kind": wanted.kind})
    approval.record(store, wanted.id, "promote", f"to the kind {wanted.kind}")
    return wanted.id


def _too_early(call: Call, catalog: Catalog, level: str) -> ExpcapError:
    store = call.store
    candidate = candidates.require(store, call.args.candidate)
    wanted = ladder.completed(store, _wanted(call, candidate.lesson, level))
    needs = ladder.missing(wanted, ladder.projects_helped(store, wanted), bool(store.library))
    needs.insert(0, "approval in this project first (promote it without --level)")
    return ExpcapError(f"{candidate.id} cannot reach the {level} level yet; it needs {'; '.join(needs)}")
