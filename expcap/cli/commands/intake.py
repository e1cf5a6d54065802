"""Judge a request before any work starts."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, option
from expcap.cli.views.terminal import bold, green, yellow
from expcap.intake.decision import intake as judge
from expcap.store.git import nearest
from expcap.store.workspace import CONTROL


@command(option("request", "what was asked, in English or Chinese", nargs="+", metavar="REQUEST"))
def intake(call: Call) -> Result:
    """It exits 0 whatever it decides. Inside a project it also names the approved constraints that apply."""
    in_project = nearest(call.start, CONTROL, ".git")
    data = judge(" ".join(call.args.request), call.store if in_project else None)
    return Result(data=data, text=_explained(data))


def _explained(data: Json) -> str:
    gates = [data[name]["reason"] for name in ("action_gate", "research_gate") if data[name]["required"]]
    sections = {
        "Why": gates,
        "Goal": data["goal_hypotheses"],
        "Find out": [gap["question"] for gap in data["missing_information"]],
        "Assuming": data["assumptions"],
        "Constraints": [f"{item['compact_hint']} [{item['asset_id']}]" for item in data["constraints"]],
        "Done when": data["acceptance_checks"],
    }
    lines = [(green if data["assumptions"] else yellow)(data["decision"])]
    for heading, items in sections.items():
        if items:
            lines += [bold(heading), *(f"  {item}" for item in items)]
    return "\n".join(lines)
