"""Priors: what a person wants every task to consider."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.model import lessonfile
from expcap.model.lesson import Kind, Lesson
from expcap.text.redact import redact
from expcap.text.strings import one_line, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store


def prior(title: str, content: str, kind: Kind) -> Lesson:
    if len(title) + len(content) > lessonfile.MAX_BYTES:
        raise UsageError(f"the prior is larger than the limit of {lessonfile.MAX_BYTES:,} bytes; shorten it")
    # Only the first paragraph is delivered, so the whole prior becomes one, with no line that could start a heading.
    lines = [line.rstrip() for line in redact(printable(content)).split("\n") if line.strip().strip("-=")]
    hint = "\n".join(f"\\{line.lstrip()}" if line.lstrip().startswith("#") else line for line in lines).strip()
    title = one_line(redact(printable(title))) or lessonfile.title_of(hint.lstrip("\\"))
    if not title:
        raise UsageError("the prior has no words; give --content some text")
    return Lesson(title=title, hint=hint, kind=kind, priority="high")


def propose_prior(store: Store, lesson: Lesson) -> Json:
    from expcap.capture.propose import Draft, Proposer

    # However often an agent says so, that is one task's word, which is never enough to deliver it unreviewed.
    occasion = store.caller.conversation or clock.new_id("said")
    candidate = Proposer(store).propose(Draft(lesson=lesson, origin="prior"), occasion=occasion, task="prior")
    reasons = {
        "unreviewed": "Filed as a candidate; ask a person to approve it with `expcap review-candidates`.",
        "approved": "This is already an approved lesson.",
        "rejected": "A person rejected this before, so it is not proposed again.",
    }
    return {"candidate_id": candidate.id, "authority": candidate.status, "reason": reasons[candidate.status]}
