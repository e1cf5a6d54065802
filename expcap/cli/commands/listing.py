"""List the lessons and their health."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, option
from expcap.cli.views.layout import rows
from expcap.cli.views.reports import record
from expcap.cli.views.terminal import cyan, dim, yellow
from expcap.govern.summary import LessonSummary
from expcap.model.lesson import KINDS


@command(
    option("--state", "only lessons in this state", choices=("active", "cooling", "retired", "quarantined")),
    option("--knowledge-kind", "only lessons of this kind", choices=KINDS, metavar="KIND"),
)
def list_(call: Call) -> Result:
    args = call.args
    lessons = call.project.lessons()
    if args.state:
        lessons = [lesson for lesson in lessons if lesson["state"] == args.state]
    if args.knowledge_kind:
        lessons = [lesson for lesson in lessons if lesson["knowledge_kind"] == args.knowledge_kind]

    if lessons:
        harm_first = sorted(lessons, key=_by_harm)
        text = "\n".join(map(_as_text, harm_first))
    elif args.state or args.knowledge_kind:
        text = "No lesson matches."
    else:
        text = f"No lessons yet. To see what is waiting:\n{cyan(call.store.command('review-candidates'))}"
    return Result(data={"assets": lessons, "count": len(lessons)}, text=text)


def _by_harm(lesson: LessonSummary) -> tuple[bool, int]:
    """Harm that still counts goes before what was forgiven or outweighed."""
    return lesson["review_status"] not in ("watch", "needs_review"), -lesson["harmed_count"]


def _as_text(lesson: LessonSummary) -> str:
    health = "{asset_id}  {quality_band}, {temperature}, harmed {harmed_count}, helped {helped_count}".format(**lesson)
    concerns = "".join(f"  {yellow(concern['reason'])}" for concern in lesson["concerns"])
    harm = record.harm_row(lesson["harm_reports"][:1], lesson["harmed_count"])
    return rows(lesson["title"], f"  {dim(health)}{concerns}", harm)
