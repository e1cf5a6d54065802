"""List the lessons and their health."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, option
from expcap.cli.views.terminal import dim, yellow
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
        text = "\n".join(map(_as_text, lessons))
    elif args.state or args.knowledge_kind:
        text = "No lesson matches."
    else:
        text = "No lessons yet. `expcap review-candidates` shows what is waiting."
    return Result(data={"assets": lessons, "count": len(lessons)}, text=text)


def _as_text(lesson: LessonSummary) -> str:
    health = "{asset_id}  {quality_band}, {temperature}, helped {helped_count}, harmed {harmed_count}".format(**lesson)
    concerns = "".join(f"  {yellow(concern['reason'])}" for concern in lesson["concerns"])
    return f"{lesson['title']}\n  {dim(health)}{concerns}"
