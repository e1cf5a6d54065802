"""Save something that every task should consider."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.capture import priors
from expcap.cli.command import Call, Result, command, option
from expcap.cli.commands.capsule import save_personal_prior
from expcap.cli.views.outcomes import saved
from expcap.model.lesson import KINDS, LEVELS


@command(
    option("--content", "what every task should consider", required=True, metavar="TEXT"),
    option("--title", "default: the content's first sentence"),
    option("--knowledge-kind", "default: preference", choices=KINDS, default="preference", metavar="KIND"),
    option("--level", "personal writes to your capsule (default: project)", choices=LEVELS, default="project"),
)
def save_prior(call: Call) -> Result:
    """From an agent's shell it is filed as a candidate instead."""
    args = call.args
    if args.level == "personal":
        return save_personal_prior(call)
    if args.level != "project":
        raise NeedsPerson(
            f"the {args.level} level is earned; save it for this project, and promote it once it has helped in two"
        )
    outcome = priors.save_prior(call.store, priors.prior(args.title, args.content, args.knowledge_kind))
    if "asset_id" in outcome:
        return saved(outcome, "Saved")
    return Result(data=outcome, text=f"{outcome['candidate_id']}: {call.runnable(outcome['reason'])}")
