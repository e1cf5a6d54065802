"""Priors: what a person wants every task to consider."""

from __future__ import annotations

from typing import TypedDict, final

from expcap.base import clock
from expcap.base.errors import UsageError
from expcap.capture.propose import Draft, Proposer
from expcap.govern import approval
from expcap.govern.candidates import Authority
from expcap.govern.deciding import undo
from expcap.model import lessonfile
from expcap.model.lesson import Kind, Lesson
from expcap.store.store import Store
from expcap.text.redact import redact
from expcap.text.strings import one_line, printable

_REASONS = {
    "unreviewed": "Filed as a candidate; ask a person to approve it with `expcap review-candidates`.",
    "approved": "This is already an approved lesson.",
    "rejected": "A person rejected this before, so it is not proposed again.",
}


@final
class ProposedPrior(TypedDict):
    candidate_id: str
    authority: Authority
    reason: str


def prior(title: str, content: str, kind: Kind) -> Lesson:
    """Build the lesson, of high priority, that states a prior."""
    if len(title) + len(content) > lessonfile.MAX_BYTES:
        raise UsageError(f"the prior is larger than the limit of {lessonfile.MAX_BYTES:,} bytes; shorten it")
    hint = _as_one_paragraph(redact(printable(content)))  # Only a lesson's first paragraph is delivered.
    title = one_line(redact(printable(title))) or lessonfile.title_of(hint.lstrip("\\"))
    if not title:
        raise UsageError("the prior has no words; give --content some text")
    return Lesson(title=title, hint=hint, kind=kind, priority="high")


def save_prior(store: Store, lesson: Lesson) -> approval.SavedLesson | ProposedPrior:
    """Save a person's prior as a lesson, or file an agent's as a candidate."""
    if store.caller.agent:
        return propose_prior(store, lesson)
    saved = approval.save(store, lesson)
    undo.record(store, saved.id, "approve", "saved as a prior")
    return approval.outcome(store, saved.id)


def propose_prior(store: Store, lesson: Lesson) -> ProposedPrior:
    occasion = store.caller.conversation or clock.new_id("said")
    # However often an agent says so, that is one task's word, which is never enough to deliver it unreviewed.
    candidate = Proposer(store).propose(Draft(lesson=lesson, origin="prior"), occasion=occasion, task="prior")
    return ProposedPrior(candidate_id=candidate.id, authority=candidate.status, reason=_REASONS[candidate.status])


def _as_one_paragraph(text: str) -> str:
    """Drop blank lines and underlines, and escape each line that would start a heading."""
    lines = []
    for line in text.split("\n"):
        stripped = line.strip()
        if stripped.startswith("#"):
            lines.append(f"\\{stripped}")
        elif stripped.strip("-="):
            lines.append(line.rstrip())
    return "\n".join(lines).strip()
