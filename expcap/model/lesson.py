"""A lesson: the content of an approved asset, or of a candidate that may become one."""

from __future__ import annotations

from expcap.model.record import Json, Record

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

KINDS = (
    "pattern",
    "anti_pattern",
    "rule",
    "context",
    "checklist",
    "past_win",
    "preference",
    "constraint",
    "decision_memory",
    "dont_repeat",
    "codemap",
)
LEVELS = ("personal", "project", "team", "organization")
PRIORITIES = ("low", "normal", "high")
STATUSES = ("active", "quarantined", "deprecated", "retired")


class Lesson(Record):
    """`hint` is the first paragraph and `body` the Markdown after it. The rest is front matter."""

    id: str = ""
    title: str
    hint: str = ""
    body: str = ""
    kind: str = "pattern"
    priority: str = "normal"
    errors: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    frameworks: tuple[str, ...] = ()
    task_types: tuple[str, ...] = ()
    applies_when: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    counterexamples: tuple[str, ...] = ()
    cites: tuple[str, ...] = ()
    fingerprints: tuple[str, ...] = ()
    check: str = ""
    deny: tuple[str, ...] = ()
    conflicts_with: tuple[str, ...] = ()
    compatible_with: tuple[str, ...] = ()
    supersedes: tuple[str, ...] = ()
    status: str = "active"
    reason: str = ""
    valid_from: str = ""
    valid_until: str = ""
    level: str = "project"
    owner: str = ""
    version: str = ""
    deprecation_rule: str = ""
    approved_by: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    other_keys: tuple[str, ...] = ()  # The lines of keys that expcap does not know, as they were typed.

    @property
    def compact_hint(self) -> str:
        if self.hint.startswith(self.title.rstrip("….")):
            return self.hint
        stop = "" if self.title.endswith((*".!?:…。！？",)) else "."
        return f"{self.title}{stop} {self.hint}" if self.hint else self.title

    @property
    def is_protected(self) -> bool:
        """Whether only a person may take it out of use."""
        return self.kind in ("rule", "constraint") or self.priority == "high" or bool(self.deny)

    @property
    def knowledge_scope(self) -> str:
        return "project" if self.level == "project" else "cross-project"

    @property
    def subjects(self) -> tuple[str, ...]:
        """The ids under which evidence about it is kept: its own, and those of the candidates it came from."""
        return (self.id, *(source for source in self.sources if source.startswith("cand-")))

    def section(self, name: str) -> list[str]:
        """The list items or paragraphs under a heading of the body."""
        from expcap.model import markdown

        bodies = [part.body for part in markdown.sections(self.body) if part.heading.lower().rstrip(":") == name]
        return markdown.items("\n\n".join(bodies))

    def describe(self) -> Json:
        """The keys that a candidate and an asset share in JSON output."""
        return {
            "title": self.title,
            "compact_hint": self.compact_hint,
            "trigger_pattern": "; ".join((*self.errors, *self.commands, *self.paths, *self.applies_when)) or self.title,
            "goal": " ".join(self.section("goal")),
            "recommended_steps": self.section("steps"),
            "avoid_steps": self.section("avoid"),
            "success_signal": " ".join(self.section("success")),
            "evidence_summary": " ".join(self.section("evidence")),
            "knowledge_kind": self.kind,
            "knowledge_scope": self.knowledge_scope,
            "level": self.level,
            "priority": self.priority,
        }


def compose_body(
    *, goal: str = "", steps: Sequence[str] = (), avoid: Sequence[str] = (), success: str = "", evidence: str = ""
) -> str:
    """The standard sections, leaving out those with nothing to say."""
    parts = {
        "Goal": " ".join(goal.split()),
        "Steps": "\n".join(f"{number}. {' '.join(step.split())}" for number, step in enumerate(steps, 1)),
        "Avoid": "\n".join(f"- {' '.join(step.split())}" for step in avoid),
        "Success": " ".join(success.split()),
        "Evidence": " ".join(evidence.split()),
    }
    return "\n\n".join(f"## {heading}\n\n{text}" for heading, text in parts.items() if text)
