"""Approve a candidate, or raise a lesson's level."""

from __future__ import annotations

from argparse import Namespace

from expcap.base import clock
from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, option, repeated
from expcap.cli.views.outcomes import saved
from expcap.cli.views.terminal import bold
from expcap.govern import approval
from expcap.govern.authority import require_person
from expcap.govern.deciding.promote import PromotionTerms, promote_candidate, promote_lesson
from expcap.govern.deciding.undo import undoable
from expcap.model.lesson import KINDS, LEVELS, Level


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
    args = call.args
    if bool(args.candidate) == bool(args.asset_id):
        raise UsageError("give either --candidate ID or --asset-id ID")
    terms = _terms(args)
    store = call.store
    require_person(store, "promote a lesson")
    if args.asset_id:
        promotion = promote_lesson(store, args.asset_id, terms)
    elif terms.level != "project":
        promotion = promote_candidate(store, args.candidate, terms)
    else:
        # Only a level named outright takes a personal candidate into the project.
        with undoable(store, f"the approval of {args.candidate}"):
            (approved,) = approval.approve_by_id(
                store, [args.candidate], kind=terms.kind, even_if_personal=bool(args.level)
            )
        return saved(approved, "Approved")
    if terms.level == "project":
        return saved(promotion, "Promoted")
    if "://" in store.settings.shared_asset_store_uri:
        next_step = call.runnable("It is being sent to the library; `expcap sync` waits for that.")
    else:
        next_step = f"Commit {promotion['path']} to share it."
    return Result(
        data=promotion, text=f"Promoted {bold(promotion['asset_id'])} to the {terms.level} level. {next_step}"
    )


def _terms(args: Namespace) -> PromotionTerms:
    return PromotionTerms(
        level=_level(args.level, args.knowledge_scope),
        kind=args.knowledge_kind or None,
        owner=args.owner,
        version=args.version,
        valid_from=_day("--valid-from", args.valid_from),
        valid_until=_day("--valid-until", args.valid_until),
        deprecation_rule=args.deprecation_rule,
        approvers=tuple(args.approver),
    )


def _level(level: Level | None, knowledge_scope: str) -> Level:
    if not level:
        return "team" if knowledge_scope == "cross-project" else "project"
    fitting_scope = "project" if level == "project" else "cross-project"
    if knowledge_scope and knowledge_scope != fitting_scope:
        raise UsageError(f"--knowledge-scope {knowledge_scope} does not go with --level {level}; leave one out")
    return level


def _day(option_name: str, given: str) -> str:
    if not given:
        return ""
    try:
        return clock.parse_day(given)
    except ValueError as error:
        raise UsageError(f"{option_name} {error}; write YYYY-MM-DD") from None
